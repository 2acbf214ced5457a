"""Retake the pictures in docs/: the opening of the demo's report, and the guides' figures."""

import subprocess
import sys
import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
from sklearn.datasets import load_diabetes

import rankwise
from tests.report.browser import find, launch

DOCS = Path(__file__).parents[2] / "docs"


def explanation():
    patients = load_diabetes(as_frame=True, scaled=False).frame
    return rankwise.explain(patients, score="target", top=0.1).plot()


FIGURES = {"explanation.png": explanation}  # Each function returns its axes.


def draw_figures():
    with plt.rc_context({"figure.figsize": (4.5, 2.5), "savefig.dpi": 110}):
        for name, draw in FIGURES.items():
            draw().figure.savefig(DOCS / name)


def take_report():
    with tempfile.TemporaryDirectory() as folder, launch(find()) as browser:
        report = Path(folder) / "demo.html"
        subprocess.run([sys.executable, "-m", "rankwise", "demo", "--report", report], check=True)
        page = browser.new_page(viewport={"width": 1000, "height": 800}, device_scale_factor=1.2)
        page.goto(report.as_uri())
        last = page.locator(".listing tbody tr").nth(4).bounding_box()
        clip = {"x": 0, "y": 0, "width": 1000, "height": last["y"] + last["height"] + 1}
        page.screenshot(path=DOCS / "report.png", clip=clip, full_page=True)


if __name__ == "__main__":
    draw_figures()
    take_report()
