"""The conventions of all figures, and what those of explanations, moves and orders draw."""

import io
import sys
from functools import cache

import matplotlib
import numpy as np
import polars as pl
import pytest
from matplotlib import pyplot
from matplotlib.colors import same_color
from matplotlib.figure import Figure

import rankwise
from tests.report.figures.checks import assert_fits, assert_keeps_to_its_cell, axes, texts, words
from tests.storage.released_files import FORMAT_1

ODD = "_cost $x^{ \\frac_\x1b 50% & more$"
LONG = "a very long name that goes on and on, number {}, and then goes on for a good while longer"


@cache
def explanation(name="plan"):
    rng = np.random.default_rng(0)
    plan, age = rng.choice(["gold", "basic", ODD], 600), rng.integers(18, 80, 600)
    risk = (plan == ODD) + age / 60 + rng.normal(0, 0.2, 600)
    left = risk + rng.normal(0, 0.5, 600) > 1.5
    table = pl.DataFrame({name: plan, "age": age, "risk": risk, "left": left})
    return rankwise.explain(table, score="risk", target="left", top=60)


@cache
def comparison(name="row {}"):
    rng = np.random.default_rng(0)
    ids = [name.replace("{}", str(i)) for i in range(300)]
    old, new = (pl.DataFrame({"id": ids, "score": rng.random(300)}) for _ in range(2))
    return rankwise.compare(old, new.head(280), id="id", score="score", top=20)


@cache
def segments(name="label {}", n_labels=4):
    rng = np.random.default_rng(0)
    age = rng.choice([20, 70], 200)
    scores = np.arange(n_labels) + rng.normal(0, 0.5, (200, n_labels))
    scores[age == 70, -1] = -9
    labels = [name.replace("{}", str(i)) for i in range(n_labels)]
    Y = pl.DataFrame(scores.argsort().argsort() + 1, labels, orient="row")
    return rankwise.segments(pl.DataFrame({"age": age}), Y)


KINDS = [
    *((explanation, kind) for kind in ("summary", "differences", "gains", "roc", "histograms")),
    (comparison, "moves"),
    (segments, "orders"),
]
each_kind = pytest.mark.parametrize(("make", "kind"), KINDS, ids=[kind for _, kind in KINDS])


@pytest.fixture(autouse=True)
def _close_figures():
    pyplot.switch_backend("agg")
    yield
    pyplot.close("all")


def widths(ax):
    return [bar.get_width() for bar in ax.patches]


@each_kind
def test_long_names_fit_a_new_figure_and_a_small_one_of_a_columns_width(make, kind):
    with matplotlib.rc_context({"figure.figsize": (3.3, 2.5)}):
        new = make(LONG).plot(kind)
    assert new.figure is pyplot.gcf()
    assert new.figure.get_figwidth() == 3.3
    assert_fits(new)
    assert_fits(make(LONG).plot(kind, axes(3.3, 3)))


@each_kind
def test_text_stays_in_its_cell_of_a_figure_without_a_layout_engine(make, kind):
    figure = Figure((8, 7))
    first, plain, _, last = figure.subplots(2, 2).flat
    place = plain.get_position().bounds
    drawn = [make(LONG).plot(kind, ax) for ax in (first, last)]
    assert (figure.get_layout_engine(), plain.get_position().bounds) == (None, place)
    for lay_out in (figure.draw_without_rendering, figure.tight_layout):
        lay_out()
        for ax in drawn:
            assert_fits(ax)
            assert_keeps_to_its_cell(ax)


@each_kind
def test_a_figure_follows_the_style_and_touches_only_its_axes(make, kind):
    with pyplot.style.context("dark_background"):
        before = dict(matplotlib.rcParams)
        figure = Figure((7, 4), layout="constrained")
        ax, other = figure.subplots(1, 2)
        children = other.get_children()
        assert make().plot(kind, ax) is ax
        assert dict(matplotlib.rcParams) == before
        assert all(same_color(text.get_color(), "white") for text in texts(ax))
    assert (figure.axes, other.get_children()) == ([ax, other], children)
    assert tuple(figure.get_size_inches()) == (7, 4)
    assert not pyplot.get_fignums()


@each_kind
def test_users_text_is_neither_mathematics_nor_a_control_character(make, kind):
    ax = make(ODD + "{}").plot(kind, axes(12))
    ax.figure.savefig(io.BytesIO(), format="svg")
    assert "\x1b" not in words(ax)
    own = [text for text in texts(ax) if "$" in text.get_text()]
    assert own or kind in ("gains", "roc")
    assert not any(text.get_parse_math() for text in own)


@each_kind
def test_users_text_does_not_go_through_tex(make, kind):
    with matplotlib.rc_context({"text.usetex": True}):
        ax = make(ODD + "{}").plot(kind, Figure((12, 6)).add_subplot())
        assert not any(text.get_usetex() for text in texts(ax))


def test_the_summary_shows_each_rules_share_of_both_ends():
    ex = explanation()
    ax = ex.plot(ax=axes(9, 9))
    assert widths(ax) == list(np.ravel(ex.summary["coverage_top", "coverage_bottom"].rows()))
    assert all(rule.replace("\x1b", r"\x1b") in words(ax) for rule in ex.summary["rule"])
    assert bool(ax.patches[0].get_hatch()) != bool(ax.patches[1].get_hatch())


def test_a_small_summary_breaks_between_conditions_and_counts_what_it_left_out():
    ex = explanation()
    ax = ex.plot(ax=axes(3.3, 2.5))
    assert f"Shown: {len(ax.patches) // 2} of {ex.summary.height} rules." in words(ax)
    first = ex.summary["rule"][0].replace("\x1b", r"\x1b").split(" and ")
    assert all(any(one in text.get_text() for text in ax.texts) for one in first)


def test_differences_gains_and_roc_show_the_results_numbers():
    ex = explanation()
    shares = ex.differences["share_top", "share_rest"].rows()
    assert widths(ex.plot("differences")) == list(np.ravel(shares))
    curve, top = ex.plot("gains").lines[:2]
    assert curve.get_xydata()[1:].tolist() == ex.gains()["share", "captured"].to_numpy().tolist()
    assert top.get_xdata() == [0.1]
    x, y = ex.plot("roc").lines[0].get_data()
    assert np.trapezoid(y, x) == pytest.approx(ex.auc, abs=0.005)


def test_histograms_put_the_top_on_the_left_and_hide_a_rare_value():
    table = pl.DataFrame({"plan": ["secret"] + ["gold"] * 39 + ["basic"] * 360})
    ax = rankwise.explain(table, top=40).plot("histograms")
    names = [label.get_text() for label in ax.get_yticklabels()][1:]
    drawn = dict(zip(names, np.reshape(widths(ax), (2, -1)).T.tolist(), strict=True))
    assert drawn == {"gold": [-0.975, 0], "basic": [0, 1], "(not shown)": [-0.025, 0]}


def test_chance_is_not_drawn_as_a_finding():
    ex = rankwise.explain(pl.DataFrame({"x": np.random.default_rng(0).random(300)}))
    assert "The summary has no rule for the top." in words(ex.plot())
    assert "(could be chance)" in words(ex.plot("differences"))


def test_moves_show_each_named_rows_change():
    change = comparison()
    ax = change.plot()
    names = [one.get_text() for one in ax.get_yticklabels() if one.get_weight() != "bold"]
    moved = dict(change.moves["id", "change"].fill_null(0).rows())
    assert len(names) == 20
    assert widths(ax) == [moved[name] for name in names]


def test_a_comparison_saved_without_rows_shows_only_counts(tmp_path):
    rankwise.save(comparison(), tmp_path / "saved")
    ax = rankwise.load(tmp_path / "saved").plot()
    statuses = comparison().moves["status"].to_list()
    assert widths(ax) == [statuses.count(name) for name in ("stayed", "entered", "left")]


def test_orders_show_each_labels_position_in_each_segment():
    found = segments()
    cells = [text.get_text() for text in found.plot().texts]
    own, others = (found.summary[name][0].split(">") for name in ("order", "other_order"))
    for position, label in enumerate(others, 1):
        at = cells.index(label)
        assert (cells[at + 1], cells[at + 2][-1]) == (str(position), str(own.index(label) + 1))
    assert cells[-1].startswith(f"A: {found.summary['rule'][0]}")


def test_of_many_labels_those_that_move_most_are_shown_under_distinct_names():
    ax = segments(LONG, 40).plot(ax=axes(3.3, 3))
    names = [text.get_text() for text in ax.texts if "…" in text.get_text()]
    assert f"Shown: {len(set(names))} of 40 labels" in words(ax)
    assert {"1", "40"} <= {text.get_text().lstrip("▲▼ ") for text in ax.texts}
    assert_fits(ax)


def test_a_figure_that_cannot_be_drawn_says_why_and_leaves_nothing_open(monkeypatch):
    ex = rankwise.explain(pl.DataFrame({"plan": ["gold"] * 40 + ["basic"] * 360}))
    for kind, advice in {"pie": "'summary', 'diff", "roc": "`target`", "gains": "`target`"}.items():
        with pytest.raises(rankwise.InputError, match=advice):
            ex.plot(kind)
    with pytest.raises(rankwise.InputError, match="one matplotlib Axes"):
        ex.plot(ax=Figure().subplots(2))
    assert not pyplot.get_fignums()
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(rankwise.InputError, match=r"rankwise\[plot\]"):
        ex.plot()


@pytest.mark.parametrize("name", ["1/explanation", "2/explanation", "2/comparison", "2/segments"])
def test_an_old_file_is_drawn(name):
    assert_fits(rankwise.load(FORMAT_1.parent / f"format_{name}.rankwise").plot())


def test_an_old_file_says_what_it_lacks():
    with pytest.raises(rankwise.InputError, match="too old"):
        rankwise.load(FORMAT_1 / "explanation.rankwise").plot("differences")
