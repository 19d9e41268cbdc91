"""`python -m harness ui`: MLflow's web pages for a study."""

import signal
import time
from contextlib import closing, suppress
from functools import partial

from rich.console import Console

from harness.errors import InputError
from harness.execution.child import ChildDiedError, in_thread
from harness.runs.study import Study
from harness.tracking import Tracker, server
from harness.tracking.browser import links
from harness.tracking.location import mlflow_process


def serve(study: Study, port: int | None, console: Console) -> int:
    """Log what MLflow is missing, print links to the study's pages, and serve until stopped."""
    if not study.runs.names():
        raise InputError(f"There are no runs in {study.folder}. Check study= and output=.")
    say = partial(console.print, soft_wrap=True, markup=False, highlight=False)
    with Tracker(study, note=say, thorough=True) as tracker:
        if problem := tracker.finish():
            raise InputError(problem)

    def announce(address: str, hint: str = "Ctrl-C stops the server.") -> None:
        workspace, has_report = tracker.location.workspace, study.report_path.exists()
        for title, link in links(address, workspace, tracker.receipt, has_report).items():
            say(f"{title}:\n{link}")
        say(hint)

    if tracker.location.is_server:
        announce(str(tracker.location), "That is the server which MLFLOW_TRACKING_URI names.")
        return 0
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with suppress(KeyboardInterrupt), closing(mlflow_process()) as child:
            serving = in_thread(
                lambda: child.call(server.serve, tracker.location, port, listen=announce)
            )
            while not serving.done():
                time.sleep(0.2)
            serving.result()
    except ChildDiedError as death:
        raise InputError(f"MLflow's server stopped ({death}).") from death
    finally:
        signal.signal(signal.SIGTERM, previous)
    return 0
