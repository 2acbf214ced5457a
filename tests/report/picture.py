"""Retake docs/report.png, the opening of the demo's report."""

import subprocess
import sys
import tempfile
from pathlib import Path

from tests.report.browser import find, launch

PICTURE = Path(__file__).parents[2] / "docs" / "report.png"


def main():
    with tempfile.TemporaryDirectory() as folder, launch(find()) as browser:
        report = Path(folder) / "demo.html"
        subprocess.run([sys.executable, "-m", "rankwise", "demo", "--report", report], check=True)
        page = browser.new_page(viewport={"width": 1000, "height": 800}, device_scale_factor=1.2)
        page.goto(report.as_uri())
        last = page.locator(".listing tbody tr").nth(4).bounding_box()
        clip = {"x": 0, "y": 0, "width": 1000, "height": last["y"] + last["height"] + 1}
        page.screenshot(path=PICTURE, clip=clip, full_page=True)


if __name__ == "__main__":
    main()
