"""Retake the pictures in docs/: the opening of the demo's report, and the guides' figures."""

import subprocess
import sys
import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_diabetes, load_wine

import rankwise
from tests.report.browser import find, launch

DOCS = Path(__file__).parents[2] / "docs"


def explanation():
    patients = load_diabetes(as_frame=True, scaled=False).frame
    return rankwise.explain(patients, score="target", top=0.1).plot()


def leaderboard():
    trees = ["Ash", "Birch", "Cedar", "Elm", "Fir", "Oak", "Pine"]
    scores = np.random.default_rng(0).gumbel([2.2, 2, 1.2, 1, 0.8, 0.4, -0.6], size=(60, 7))
    return rankwise.leaderboard(rankwise.from_scores(scores), labels=trees).plot()


def evaluation():
    X, y = load_wine(return_X_y=True)
    Y = rankwise.from_naive_bayes(X, y)
    rankers = {
        "neighbors": rankwise.MallowsNeighborsRanker(),
        "pairwise": rankwise.PairwiseRanker(),
    }
    result = rankwise.evaluate(rankers, X, Y, missing=[0, 0.2, 0.4, 0.6, 0.8], repeats=2, n_jobs=1)
    return result.plot("missing")


FIGURES = {  # Each function returns its axes.
    "explanation.png": explanation,
    "leaderboard.png": leaderboard,
    "evaluation.png": evaluation,
}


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
