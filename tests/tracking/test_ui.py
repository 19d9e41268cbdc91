"""`python -m harness ui`, in a real browser.

HARNESS_SCREENSHOTS=docs/images renews the picture in the docs.
"""

import os
import re
import shutil
import socket
import urllib.request
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import pytest
from rich.console import Console
from sweep_support import (
    LOOPBACK,
    PATIENCE,
    all_ended,
    children,
    eventually,
    finish,
    mlflow_runs,
    running,
    sweep,
)

from harness.cli.ui import serve
from harness.errors import InputError
from harness.runs.study import Study
from harness.tracking import server

OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """A folder that was moved after its sweep, the link to it, and the server's process."""
    folder = tmp_path_factory.mktemp("ui")
    sweep(folder / "before", "optimizer=hs,rcga", "seeds=2")
    output = (folder / "before").rename(folder / "after 100%")
    with running("harness", "ui", f"output={output}") as process:
        link = next(line.strip() for line in process.stdout if line.startswith("http"))
        yield output, link, process
        family = children(process)
        process.terminate()
        assert "Traceback" not in finish(process)
        eventually(lambda: all_ended(family))


def test_the_server_is_one_local_process_that_serves_a_moved_folder(served):
    output, link, process = served
    sockets = [
        (member.pid, connection.laddr.ip)
        for member in children(process)
        for connection in member.net_connections()
        if connection.status == psutil.CONN_LISTEN
    ]
    assert [address for _, address in sockets] == [LOOPBACK]
    run = mlflow_runs(output)[0][0]
    address = f"http://{urlsplit(link).netloc}/get-artifact?run_id={run.info.run_id}&path=run.json"
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(address) as answer:
        assert run.data.tags["run"] in answer.read().decode()


def test_chromium_finds_the_runs_and_compares_two(served):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium and not os.environ.get("CI"):
        pytest.skip("needs chromium on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=OFFLINE)
        page = browser.new_page(viewport={"width": 1400, "height": 900})
        page.set_default_timeout(PATIENCE * 1000)
        outside = []
        foreign = re.compile(rf"^https?://(?!{re.escape(LOOPBACK)}:)")
        page.route(foreign, lambda route: (outside.append(route.request.url), route.abort()))
        page.goto(served[1])
        page.add_locator_handler(  # the panel of MLflow's assistant opens on a first visit
            page.get_by_text("Welcome to MLflow Assistant"),
            lambda: page.get_by_role("button", name="Close", exact=True).click(),
        )

        def row(name):
            return page.get_by_role("row").filter(has=page.get_by_role("link", name=name))

        row("sweep optimizer=hs,rcga").get_by_role("button").first.click()
        names = ("mlp+hs seed 0 (fulda)", "mlp+rcga seed 0 (fulda)")
        for name in names:
            row(name).get_by_role("checkbox").first.check()
        page.get_by_role("button", name="Compare", exact=True).click()
        page.get_by_text("Comparing 2 Runs").first.wait_for()
        for text in (*names, "test_nse"):
            page.get_by_text(text, exact=True).first.wait_for(state="attached")
        for section in ("Visualizations", "Parameters"):
            page.get_by_text(section, exact=True).first.click()  # folded, to show the scores
        if folder := os.environ.get("HARNESS_SCREENSHOTS"):
            page.wait_for_timeout(2000)
            page.screenshot(path=Path(folder, "mlflow-compare.png"))
        assert outside == []


def test_a_taken_port_is_replaced_only_if_it_is_the_default(monkeypatch):
    with socket.create_server((LOOPBACK, 0)) as taken:
        port = taken.getsockname()[1]
        monkeypatch.setattr(server, "DEFAULT_PORT", port)
        with server.listen(None) as other:
            assert other.getsockname()[1] != port
        with pytest.raises(InputError, match=f"Port {port} is taken"):
            server.listen(port)


def test_a_study_without_runs_is_an_input_error(tmp_path):
    with pytest.raises(InputError, match="no runs"):
        serve(Study(tmp_path, "misspelt"), None, Console())
    assert not list(tmp_path.iterdir())
