"""Turn Vega-Lite charts into PNG and PDF, in a helper process. Imports nothing heavy.

The renderer takes a third of a second to start and holds the interpreter's lock while it works.
In a process of its own it does both while the command trains, tests or writes tables.
"""

import atexit
import json
import logging
import re
import threading
from contextlib import closing, suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from harness.execution.child import Child, ChildDiedError, in_thread

Spec = dict[str, Any]  # a chart in Vega-Lite's JSON
PIXELS_PER_POINT = 2
# Drawing it loads the fonts, and compiles most of the renderer's code that real charts will run.
_REHEARSAL = {
    "title": "Rehearsal",
    "data": {"sequence": {"start": 1, "stop": 200, "as": "step"}},
    "transform": [{"filter": "datum.step > 0"}, {"calculate": "datum.step % 2", "as": "line"}],
    "layer": [{"mark": "line"}, {"mark": "rule"}],
    "encoding": {
        "x": {"field": "step", "type": "temporal"},
        "y": {"field": "step", "type": "quantitative", "scale": {"type": "log"}},
        "color": {"field": "line"},
    },
}
# XML cannot hold control characters. The first branch steps over escaped backslashes.
_CONTROL_IN_JSON = re.compile(r"(\\\\)|\\u00[01][0-9a-f]|\\[bf]")

_helper: Child | None = None
_starting = threading.Lock()


def warm_up() -> None:
    """Start the renderer, so that it is ready when the first picture is due. Returns at once."""
    _renderer()


def render(spec: Spec, suffixes: list[str]) -> list[bytes]:
    """The content of a chart's file for each suffix, which is ".png" or ".pdf".

    If the renderer dies there is a warning and no content: no result is worth losing for a picture.
    """
    text = _CONTROL_IN_JSON.sub(lambda found: found[1] or " ", json.dumps(spec))
    try:
        return _renderer().call(_convert, text, suffixes)
    except ChildDiedError:
        _warn_once()
        return []


def script_bundle() -> str:
    """Vega and its companions as one script. It takes a second to make, so it is kept on disk."""
    import platformdirs

    from harness.runs.files import replacing

    folder = Path(platformdirs.user_cache_dir("optimizer-harness"))
    kept = folder / f"vega-embed-{version('vl-convert-python')}.js"
    with suppress(OSError):
        return kept.read_text(encoding="utf-8")
    with closing(
        Child({}, background=True)
    ) as maker:  # not the renderer, which may be unable to run
        bundle = maker.call(_bundle)
    with suppress(OSError):  # without a cache folder, each report makes its own
        folder.mkdir(parents=True, exist_ok=True)
        with replacing(kept) as draft:
            draft.write_text(bundle, encoding="utf-8")
    return bundle


@cache
def _warn_once() -> None:
    logging.getLogger("harness").warning(
        "No PNG or PDF figure was written, because the renderer stopped. It reserves much address "
        "space, so the usual cause is a limit on virtual memory: lift it with ulimit -v unlimited."
    )


def _renderer() -> Child:
    global _helper
    with _starting:
        if _helper is None or not _helper.alive:
            _helper = Child({}, background=True)
            atexit.register(_helper.close)
            in_thread(_helper.call, _convert, json.dumps(_REHEARSAL), [".png"])
        return _helper


def _convert(spec: str, suffixes: list[str]) -> list[bytes]:
    import vl_convert

    svg = vl_convert.vegalite_to_svg(spec, allowed_base_urls=[])
    return [
        vl_convert.svg_to_pdf(svg)
        if suffix == ".pdf"
        else vl_convert.svg_to_png(svg, scale=PIXELS_PER_POINT)
        for suffix in suffixes
    ]


def _bundle() -> str:
    import vl_convert

    bundle = vl_convert.javascript_bundle("window.vegaEmbed = vegaEmbed;")
    return f"(() => {{{bundle}\n}})();"  # keeps its thousands of names to itself
