"""A result's summary in a notebook."""

import re

import nbformat
import polars as pl
import pytest
from nbclient import NotebookClient

import rankwise
from tests.report.pages import KINDS, MARKUP, result_of

CELLS = [
    """import numpy as np, polars as pl, rankwise
rng = np.random.default_rng(0)
X = pl.DataFrame({"age": rng.integers(20, 80, 200)})
scores = np.c_[X["age"], rng.normal(50, 9, (200, 2))]
Y = pl.DataFrame(rankwise.from_scores(scores), ["tea", "ale", "rum"])""",
    'rankwise.explain(X, score=X["age"] + rng.normal(0, 20, 200))',
    "rankwise.evaluate(rankwise.PairwiseRanker(), X, Y, repeats=1, folds=2, n_jobs=1)",
    "board = rankwise.leaderboard(Y, labels=Y.columns)\nboard",
    "ax = board.plot()",
    "pass",
]


def test_a_real_notebook_shows_each_job_and_a_figure_once(tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    monkeypatch.delenv("MPLBACKEND", raising=False)
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, CELLS)))
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": tmp_path}}).execute()
    shown = [[sorted(one.get("data", one)) for one in cell.outputs] for cell in notebook.cells]
    summary, figure = ["text/html", "text/plain"], ["image/png", "text/plain"]
    assert shown == [[], [summary], [summary], [summary], [figure], []]
    assert "tea" in notebook.cells[3].outputs[0].data["text/html"]


@pytest.mark.parametrize("kind", KINDS)
def test_a_summary_is_a_little_plain_text_without_rows(kind):
    shown = result_of(kind)._repr_html_()
    assert re.findall(r"<(\w+)", shown) == ["pre", "b"]
    assert len(shown) < 5000
    assert "to_html" in shown
    assert "-KXQZW" not in shown + repr(result_of(kind))  # The end of every id.


def test_a_long_table_is_cut_and_the_warnings_follow_it():
    labels = [MARKUP[:14], *(f"label {k}." for k in range(1, 40))]
    model = rankwise.PlackettLuce.fit(pl.DataFrame([range(40)], labels, orient="row"), prior="auto")
    table, _, warnings = model._repr_html_().partition("...")
    assert re.findall(r"label \d+\.", table) == labels[1:10]
    assert "&lt;/title&gt;" in table
    assert "Warning: These labels never win" in warnings


def test_a_batch_of_consensus_rankings_is_counted():
    assert "2 problems" in rankwise.consensus([[[1, 2, 3]], [[3, 1, 2]]])._repr_html_()
