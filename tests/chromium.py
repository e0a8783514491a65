"""Headless Chromium, for the tests and benchmarks of pages."""

import shutil
from contextlib import contextmanager

lazy from playwright.sync_api import sync_playwright

EXECUTABLE_NAMES = ("chromium", "chromium-browser", "google-chrome")
LAUNCH_FLAGS = (
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
)
WAIT_FOR_PAINT_SCRIPT = (
    "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"
)


def find_executable():
    return next(filter(None, map(shutil.which, EXECUTABLE_NAMES)), None)


@contextmanager
def launch_browser():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_executable(), args=LAUNCH_FLAGS)
        yield browser
        browser.close()
