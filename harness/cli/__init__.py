"""The command line. It only wires things together, and imports a command's code when it runs."""

import atexit
import gc
import io
import os
import sys
from collections.abc import Sequence

from harness.errors import InputError
from harness.version import __version__

_ALLOCATIONS_PER_COLLECTION = 500_000


def main(arguments: Sequence[str] | None = None) -> int:
    """Exit status: 0 done, 1 a run or a check failed, 2 bad input, 130 interrupted."""
    words = list(sys.argv[1:] if arguments is None else arguments)
    if arguments is None:  # the process is ours, and its imports would set off many collections
        gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
        atexit.register(gc.freeze)  # and at the end there is nothing worth collecting
    if isinstance(sys.stdout, io.TextIOWrapper):  # a column's name may not fit the terminal's code
        sys.stdout.reconfigure(errors="replace")
    if "--version" in words:
        print(f"optimizer-harness {__version__}")
        return 0
    try:
        from harness.cli.commands import dispatch

        return dispatch(words)
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        return 2
    except BrokenPipeError:  # as in `harness list | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except OSError as error:
        place = f" {error.filename}" if error.filename else ""
        print(f"Error: cannot use{place or ' a file'}: {error.strerror or error}.", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print(
            "\nStopped. Finished runs are kept; the same command goes on from them.",
            file=sys.stderr,
        )
        return 130
