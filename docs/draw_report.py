"""Run the demo and redraw images/report.png, the first screen of its report. Needs Chromium."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

DEMO = ["optimizer=hs,rcga,adam", "seeds=10", "study=demo"]
PICTURE = Path(__file__).resolve().parent / "images" / "report.png"

with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
    subprocess.run([sys.executable, "-m", "harness", *DEMO], cwd=folder, check=True)
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    page = browser.new_page(viewport={"width": 1140, "height": 900}, device_scale_factor=1.5)
    page.goto(Path(folder, "outputs", "demo", "report.html").as_uri())
    page.wait_for_selector("header figure[data-drawn]")
    bottom = page.evaluate("document.querySelector('header').getBoundingClientRect().bottom")
    page.screenshot(path=PICTURE, clip={"x": 0, "y": 0, "width": 1140, "height": bottom + 14})
    browser.close()
