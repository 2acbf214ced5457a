import numpy as np
import polars as pl
import pytest
from scipy import stats
from scipy.special import expit

import rankwise
from rankwise import InputError
from rankwise.explanation.content.gains import gains_advice
from rankwise.explanation.inputs import settings
from rankwise.reading import opening


def customers(seed=0, n=800, digits=1, share_open=0.3):
    rng = np.random.default_rng(seed)
    age = rng.normal(size=n)
    risk = (age + rng.normal(size=n) / 2).round(digits)
    left = np.where(rng.random(n) < share_open, np.nan, rng.random(n) < expit(2 * risk - 1))
    town = rng.choice(["Ayr", "Bath", "Cork"], n, p=[0.5, 0.3, 0.2])
    return pl.DataFrame({"k": range(n), "age": age, "risk": risk, "left": left, "town": town})


def explained(table, **options):
    return rankwise.explain(table, **{"score": "risk", "target": "left", "id": "k"} | options)


@pytest.mark.parametrize(("seed", "group"), [(0, None), (1, "town")])
def test_each_cut_counts_the_rows_that_a_list_of_its_length_has(seed, group):
    table = customers(seed).fill_nan(None)
    ex = explained(table, group=group, top=37)
    gains = ex.gains(value=200, cost=90)
    assert {ex.n_top, len(table)} <= set(gains["n_rows"])
    for cut in gains.iter_rows(named=True):
        rows = table[ex.to_frame(n=cut["n_rows"])["id"]]
        hits, known = int(rows["left"].sum()), rows["left"].count()
        interval = stats.binomtest(hits, known).proportion_ci()
        assert cut["n_open"] == len(rows) - known
        assert (cut["outcome_rate"], cut["low"], cut["high"]) == pytest.approx(
            (hits / known, *interval)
        )
        assert cut["lift"] == pytest.approx(hits / known / table["left"].mean())
        assert cut["captured"] == pytest.approx(hits / table["left"].sum())
        assert cut["profit"] == pytest.approx(len(rows) * (200 * hits / known - 90))
    assert gains.filter("best")["profit"].item() == gains["profit"].max()


def test_no_cut_splits_a_tie_so_the_order_of_the_rows_does_not_matter():
    table = customers(digits=0)
    gains = explained(table).gains()
    sizes = table["risk"].value_counts().sort("risk", descending=True)["count"].cum_sum()
    assert set(gains["n_rows"]) <= set(sizes)
    assert gains.equals(explained(table.sort("left")).gains())


def test_two_cuts_never_differ_by_fewer_than_five_outcomes():
    gains = explained(customers(n=120, digits=6)).gains()
    assert np.diff(gains["n_rows"] - gains["n_open"], prepend=0).min() >= 5


def test_a_top_whose_rows_are_all_open_is_a_cut_with_no_rate():
    ex = explained(customers().with_columns(left=pl.when(pl.col("risk") < 1).then("left")))
    top = ex.gains(value=2, cost=1).row(0, named=True)
    assert (top["n_rows"], top["n_open"], top["best"]) == (ex.n_top, ex.n_top, False)
    assert top["outcome_rate"] is top["low"] is top["high"] is top["profit"] is None


def test_if_no_cut_pays_the_best_is_to_act_on_nobody():
    gains = explained(customers()).gains(value=10, cost=11)
    assert gains.filter("best").select("n_rows", "profit").rows() == [(0, 0)]
    assert gains_advice(gains).startswith("Act on nobody")


def test_a_best_cut_that_may_be_luck_is_called_so():
    table = customers().with_columns(pl.col("left").shuffle(0))
    gains = explained(table).gains(value=1, cost=table["left"].fill_nan(None).mean() - 0.001)
    assert "may be luck" in gains_advice(gains)
    assert "luck" not in gains_advice(explained(customers()).gains(value=200, cost=30))


def test_a_numeric_target_has_its_mean_and_a_wider_interval_on_the_side_of_its_tail():
    table = customers(digits=6).with_columns(left=pl.col("age").exp())
    whole = explained(table).gains().row(-1, named=True)
    student = stats.ttest_1samp(table["left"], 0).confidence_interval()
    assert whole["outcome_rate"] == pytest.approx(table["left"].mean())
    assert whole["low"] == pytest.approx(student.low)
    assert student.high < whole["high"] < student.high + 0.05
    assert (whole["share"], whole["lift"], whole["captured"]) == (1, 1, 1)
    assert explained(table, top=3).gains().row(0, named=True)["low"] is None
    assert "probability" not in explained(table).to_frame()


def test_many_groups_of_like_outcomes_count_as_fewer_rows():
    table = customers(digits=6).with_columns(town=pl.col("k") % 40, left=pl.col("k") % 2)
    whole = explained(table, group="town").gains().row(-1, named=True)
    assert (whole["low"], whole["high"]) == pytest.approx(stats.binomtest(20, 40).proportion_ci())


@pytest.mark.parametrize(
    ("prices", "message"),
    [
        ({"value": 5}, "both"),
        ({"value": 0, "cost": 1}, "`value`"),
        ({"value": 5, "cost": "1"}, "`cost`"),
    ],
)
def test_a_bad_price_is_refused(prices, message):
    with pytest.raises(InputError, match=message):
        explained(customers()).gains(**prices)


def test_gains_and_open_rows_need_a_target_and_open_needs_an_empty_one():
    ex = explained(customers(), target=None)
    for call in (ex.gains, lambda: ex.to_frame(open=True)):
        with pytest.raises(InputError, match="`target`"):
            call()
    with pytest.raises(InputError, match="No row is open"):
        explained(customers(share_open=0)).to_frame(open=True)
    with pytest.raises(InputError, match="`n` takes"):
        ex.to_frame(n=0.1)


def test_a_list_has_any_length_and_may_hold_only_open_rows():
    table = customers()
    ex, ranked = explained(table), table.sort("risk", "k", descending=[True, False])
    still_open = ranked.filter(pl.col("left").is_nan())["k"]
    for n in (0, 7, 200, 5_000):
        assert ex.to_frame(n=n)["id"].to_list() == ranked["k"][:n].to_list()
        assert ex.to_frame(n=n, open=True)["id"].to_list() == still_open[:n].to_list()
    assert ex.to_frame(open=True).equals(ex.to_frame().filter(pl.col("left").is_nan()))
    for n in (7, 200):
        assert ex.to_frame("bottom", n=n)["score"].to_list() == ranked["risk"][-n:].to_list()
    [note] = [note for note in ex.notes if note.code == "list-holds-known-outcomes"]
    assert "`open=True`" in note


@pytest.mark.parametrize("group", [None, "town"])
def test_a_loaded_or_streamed_explanation_agrees_as_far_as_its_rows_go(
    tmp_path, monkeypatch, group
):
    table = customers()
    table.write_parquet(tmp_path / "table.parquet")
    ex = explained(table, group=group, top=0.2)
    rankwise.save(ex, tmp_path / "saved.rankwise", rows=True)
    monkeypatch.setattr(settings, "MAX_MIDDLE", 100)
    monkeypatch.setattr(opening, "MAX_HELD_CELLS", 0)
    streamed = explained(tmp_path / "table.parquet", group=group, top=0.2)
    for other in (rankwise.load(tmp_path / "saved.rankwise"), streamed):
        assert other.gains(value=200, cost=30).equals(ex.gains(value=200, cost=30))
        for end in ("top", "bottom"):
            ours, theirs = (one.to_frame(end, n=20, open=True) for one in (ex, other))
            assert ours["id", "position", "probability"].equals(
                theirs["id", "position", "probability"]
            )
        with pytest.raises(InputError, match="larger `top`"):
            other.to_frame(n=150, open=True)


@pytest.mark.parametrize(
    "truth",
    [lambda x: expit(2 * x - 3), lambda x: 0.6 * expit(5 * x), lambda x: 0.05 + 0.8 * (x > 1.6)],
    ids=["steady", "levels off", "jumps"],
)
def test_the_probability_rises_with_the_score_and_holds_for_the_first_open_rows(truth):
    rng = np.random.default_rng(0)
    x = rng.normal(size=20_000)
    left = np.where(rng.random(len(x)) < 0.3, np.nan, rng.random(len(x)) < truth(x))
    table = pl.DataFrame({"k": range(len(x)), "old": x > 1, "risk": np.exp(3 * x), "left": left})
    listing = explained(table).to_frame(n=len(x), open=True)
    assert listing["probability"].is_sorted(descending=True)
    for n in (60, 300, 600):
        first = listing.head(n)
        assert first["probability"].mean() == pytest.approx(truth(x[first["id"]]).mean(), abs=0.05)


def test_a_few_rows_never_give_certainty():
    table = pl.DataFrame({"k": range(12), "old": [True] * 6 + [False] * 6})
    ex = explained(table.with_columns(risk=-pl.col("k"), left="old"))
    assert ex.to_frame(n=12)["probability"].is_between(0.02, 0.98).all()


@pytest.mark.parametrize("is_comparable", [True, False])
def test_with_groups_the_probability_holds_whether_or_not_their_scores_compare(is_comparable):
    table = customers(n=6_000, digits=6)
    shifted = (table["risk"] + 3 * table["town"].eq("Ayr").cast(int)).to_numpy()
    truth = expit(2 * (shifted if is_comparable else table["risk"].to_numpy()) - 4)
    table = table.with_columns(risk=shifted, left=np.random.default_rng(1).random(6_000) < truth)
    for rows in explained(table, group="town").to_frame().partition_by("group"):
        assert rows["probability"].mean() == pytest.approx(truth[rows["id"]].mean(), abs=0.08)
