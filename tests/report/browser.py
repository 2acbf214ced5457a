"""Find and start Chromium. Run as a module, it has Playwright fetch one if there is none."""

import os
import shutil
import subprocess
import sys
from contextlib import closing, contextmanager

from playwright.sync_api import sync_playwright

PROGRAMS = [
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
]


def find():
    """A browser named in RANKWISE_CHROMIUM is never passed over: if it is missing, tests fail."""
    if named := os.environ.get("RANKWISE_CHROMIUM"):
        return shutil.which(named) or named
    if installed := next(filter(None, map(shutil.which, PROGRAMS)), None):
        return installed
    with sync_playwright() as playwright:
        return shutil.which(playwright.chromium.executable_path)


@contextmanager
def launch(program):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=["--disable-quic"])
        with closing(browser):
            yield browser


if __name__ == "__main__" and not find():
    subprocess.run([sys.executable, "-m", "playwright", "install", "chromium"], check=True)
