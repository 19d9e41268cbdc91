"""MLflow's web application in a single process, on the loopback interface only."""

import os
import socket
from pathlib import Path
from typing import Any

from harness.errors import InputError
from harness.execution.child import tell
from harness.tracking.browser import presets_script
from harness.tracking.location import Location

HOST, DEFAULT_PORT = "127.0.0.1", 5000


def serve(location: Location, port: int | None) -> None:
    """In a child process: tell the parent the server's address, then serve until killed."""
    listener = listen(port)
    # What `mlflow server` passes to each of the processes that it starts.
    os.environ.update(
        _MLFLOW_SERVER_FILE_STORE=location.uri,
        _MLFLOW_SERVER_ARTIFACT_ROOT=location.artifact_root or location.uri,
        MLFLOW_SERVER_ENABLE_JOB_EXECUTION="false",
        MLFLOW_ENABLE_AI_GATEWAY="false",
    )
    try:
        import uvicorn
        from mlflow import MlflowClient
        from mlflow.server.fastapi_app import app

        client = MlflowClient(location.uri)
        client.search_experiments(max_results=1)
    except Exception as error:
        reason = location.hide_password(" ".join(str(error).split()))
        raise InputError(f"MLflow cannot open {location}: {reason}") from None
    _preset_the_browser(client)
    tell(f"http://{HOST}:{listener.getsockname()[1]}")
    config = uvicorn.Config(_without_assistant(app), log_level="critical", lifespan="off")
    uvicorn.Server(config).run([listener])


def _preset_the_browser(client: Any) -> None:
    """Add the presets' script to MLflow's page, ahead of the page's own."""
    from flask import request
    from mlflow.server import app

    @app.before_request
    def front_page() -> str | None:
        page = Path(app.static_folder or "", "index.html")
        if request.path != "/" or not page.exists():
            return None
        experiments = {each.experiment_id: each.tags for each in client.search_experiments()}
        script = f"<script>{presets_script(experiments)}</script></head>"
        return page.read_text(encoding="utf-8").replace("</head>", script, 1)


def _without_assistant(app: Any) -> Any:
    """MLflow's chat panel looks for language models and runs commands; no setting turns it off."""
    from starlette.responses import Response

    async def filtered(scope: dict[str, Any], receive: Any, send: Any) -> None:
        handler = Response(status_code=404) if "/mlflow/assistant" in scope["path"] else app
        await handler(scope, receive, send)

    return filtered


def listen(port: int | None) -> socket.socket:
    try:
        return socket.create_server((HOST, DEFAULT_PORT if port is None else port))
    except (OSError, OverflowError):
        if port is None:
            return socket.create_server((HOST, 0))
        raise InputError(
            f"Port {port} is taken or not allowed. Name another, or none to get a free one."
        ) from None
