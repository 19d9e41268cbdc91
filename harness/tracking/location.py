"""Which MLflow store a study goes to, and how a process that talks to it is set up."""

import os
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from harness.errors import InputError
from harness.execution.child import Child

DATABASE, ARTIFACTS = "mlflow.db", "mlflow-artifacts"
_DATABASE_SERVERS = ("postgresql", "mysql", "mssql")
_OFFLINE = {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_MODEL_CATALOG_URI": ""}
# By default MLflow retries a dead server for about four minutes.
_IMPATIENT = {
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2",
    "MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": "1",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "20",
}


@dataclass(frozen=True)
class Location:
    """The store that the user has named, or else mlflow.db in the output folder."""

    output: Path
    named: str = ""  # MLFLOW_TRACKING_URI
    has_workspaces: bool = False  # MLFLOW_ENABLE_WORKSPACES, without which a database has none

    @property
    def database(self) -> Path | None:
        return None if self.named else self.output / DATABASE

    @property
    def uri(self) -> str:
        return self.named or sqlite_uri(self.output / DATABASE)

    @property
    def is_server(self) -> bool:
        return self.named.startswith(("http://", "https://"))

    @property
    def workspace(self) -> str:
        applies = self.is_server or self.has_workspaces
        return os.environ.get("MLFLOW_WORKSPACE", "") if applies else ""

    @property
    def artifact_root(self) -> str | None:
        """Where a new experiment keeps its files; None where the store itself decides."""
        if self.named.startswith("sqlite:///"):
            from sqlalchemy import make_url

            return Path(make_url(self.named).database or "").resolve().with_name(ARTIFACTS).as_uri()
        if self.named and not self.named.startswith(_DATABASE_SERVERS):
            return None
        return (self.output / ARTIFACTS).as_uri()

    def __str__(self) -> str:
        """For messages, so without any password."""
        return str(self.database or self.hide_password(self.named))

    def hide_password(self, text: str) -> str:
        login = urlsplit(self.named).netloc.rpartition("@")[0] if "@" in self.named else ""
        return text.replace(f"{login}@", "") if login else text


def locate(output: Path) -> Location:
    named = os.environ.get("MLFLOW_TRACKING_URI", "")
    has_workspaces = os.environ.get("MLFLOW_ENABLE_WORKSPACES", "").lower() in ("true", "1")
    return Location(output, named, has_workspaces)


def sqlite_uri(database: Path) -> str:
    # SQLAlchemy 2.1 decodes a percent-encoded path and 2.0 does not, so it writes its own address.
    from sqlalchemy import URL, make_url

    uri = URL.create("sqlite", database=database.as_posix()).render_as_string()
    if make_url(uri).database != database.as_posix():  # 2.0 ends the path at a question mark
        raise InputError(f"This SQLAlchemy cannot open {database}. Upgrade it to 2.1 or later.")
    return uri


def mlflow_process() -> Child:
    """A process in which MLflow may be imported: it logs to no terminal and phones nobody."""
    return Child({**_IMPATIENT, **os.environ, **_OFFLINE}, background=True)
