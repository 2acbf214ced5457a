import shutil
from argparse import Namespace

import pytest
from sklearn.datasets import load_iris

import rankwise
from benchmarks.harness import ROOT
from benchmarks.papers.__main__ import main, parse
from benchmarks.papers.mallows import table_2, trend


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Holds a copy of the page, and iris as made by the paper's recipe."""
    X, y = load_iris(return_X_y=True)
    rows = [
        ",".join(map(str, [*x, *r]))
        for x, r in zip(X, rankwise.from_naive_bayes(X, y), strict=True)
    ]
    (tmp_path / "label_ranking").mkdir()
    (tmp_path / "label_ranking/iris.csv").write_text("\n".join(["f1,f2,f3,f4,L1,L2,L3", *rows]))
    shutil.copy(ROOT / "docs/appendix/papers.md", tmp_path)
    monkeypatch.setenv("RANKWISE_DATA", str(tmp_path))
    return tmp_path


def test_a_run_fills_the_page_and_a_second_resumes_from_the_cache(folder, monkeypatch):
    light = ["--only=mallows", "--sets=iris", "--methods=NN", "--rates", "0", "0.3", "--repeats=1"]
    argv = [*light, "--n-jobs=1", f"--docs={folder}", f"--cache={folder / 'cache'}"]
    main(argv)
    page = (folder / "papers.md").read_text(encoding="utf-8")
    assert "| *paper* | *.883±.060* | *.859±.069* |\n\n<!-- /mallows-table-2 -->" in page
    assert len(list(folder.glob("mallows-*.svg"))) == 2

    monkeypatch.setattr(rankwise, "evaluate", lambda *_, **__: pytest.fail("It ran again."))
    main(argv)
    assert (folder / "papers.md").read_text(encoding="utf-8") == page


def test_only_a_full_run_writes_the_docs(folder):
    assert parse([]).docs == ROOT / "docs/appendix"
    assert parse(["--repeats=1"]).docs is None


def test_a_cell_far_below_the_paper_is_flagged():
    means = {0.0: 0.883 - 0.024, 0.1: 0.884 - 0.026}
    cells = {("iris", "NN", rate): {"mean": mean, "std": 0.1} for rate, mean in means.items()}
    text = table_2(cells, Namespace(sets=["iris"], methods=["NN"], rates=[0.0, 0.1], repeats=1))
    assert "| iris | NN | .859±.100 | **.858±.100** ▼ |" in text


@pytest.mark.parametrize(
    ("taus", "expected"),
    [([1, 1, 0.9, 0.8], "falls"), ([1] * 4, "flat"), ([1, 0.7, 0.9, 0.8], "rises")],
)
def test_a_curve_falls_if_it_drops_and_never_rises(taus, expected):
    assert trend(dict(zip([0.25, 0.5, 0.75, 1.0], taus, strict=True))) == expected
