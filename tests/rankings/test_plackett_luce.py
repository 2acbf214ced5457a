from itertools import permutations

import choix
import numpy as np
import polars as pl
import pytest
from scipy.optimize import approx_fprime
from scipy.special import gammaln

import rankwise
from rankwise import InputError, PlackettLuce
from rankwise.rankings.plackett_luce.likelihood import Orders, order_terms

NAN = np.nan
TRUE = PlackettLuce([1.2, 0.3, 0, -0.4, -1.1])


def coarse(n, seed=0):
    """Rankings with gaps, and with ties at the top, in the middle and at the end."""
    rng = np.random.default_rng(seed)
    Y = np.ceil((TRUE.sample(n, seed) + rng.random((n, 1))) / rng.uniform(1, 3, (n, 1)))
    return np.where(rng.random(Y.shape) < 0.15, NAN, Y)


def by_enumeration(strengths, row):
    total, worths = 0.0, np.exp(strengths)
    for order in map(list, permutations(range(len(row)))):
        known = row[order][~np.isnan(row[order])]
        if (np.diff(known) >= 0).all():
            total += np.prod(worths[order] / np.cumsum(worths[order][::-1])[::-1])
    return np.log(total)


@pytest.mark.parametrize("scale", [0, 1, 12])
def test_logpmf_sums_the_complete_rankings_that_fit_a_row(scale):
    model, Y = PlackettLuce(TRUE.strengths * scale), np.vstack([coarse(25), [NAN] * 5])
    expected = [by_enumeration(model.strengths, row) for row in Y]
    assert model.logpmf(Y) == pytest.approx(expected, abs=1e-10)
    assert model.logpmf(Y[0]) == model.logpmf(Y)[0]


@pytest.mark.parametrize(("tied", "after"), [(2, 500), (60, 1), (150, 150)])
def test_a_large_tie_among_equal_labels_is_one_of_all_subsets(tied, after):
    found = PlackettLuce(np.zeros(tied + after)).logpmf([1] * tied + [2] * after)
    expected = gammaln(tied + 1) + gammaln(after + 1) - gammaln(tied + after + 1)
    assert found == pytest.approx(expected, rel=1e-10)


def test_strengths_far_apart_do_not_overflow():
    model = PlackettLuce([2000, 0, -2000])
    assert model.logpmf([[1, 2, 3], [3, 2, 1], [1, 1, 2]]) == pytest.approx([0, -6000, 0], abs=1e-9)
    assert model.logpmf([2, 1, 1]) == pytest.approx(-6000 + np.log(2))


def test_the_derivatives_are_those_of_the_likelihood():
    orders, links = Orders.of(coarse(30), np.arange(30.0)), np.zeros((5, 5))

    def gradient(strengths, links=None):
        scores = order_terms(orders, strengths, links).scores
        return np.bincount(orders.labels, np.repeat(orders.weights, orders.lengths) * scores)

    slopes = approx_fprime(TRUE.strengths, lambda s: orders.weights @ order_terms(orders, s).logs)
    assert gradient(TRUE.strengths, links) == pytest.approx(slopes, abs=1e-3)
    hessian = links + links.T - np.diag((links + links.T).sum(axis=1))
    assert hessian == pytest.approx(approx_fprime(TRUE.strengths, gradient), abs=1e-3)


def test_the_fit_with_ties_is_the_maximum_of_logpmf():
    Y = coarse(200)
    Y = Y[(~np.isnan(Y)).sum(axis=1) > 2]
    strengths = PlackettLuce.fit(Y).strengths
    slopes = approx_fprime(strengths, lambda s: PlackettLuce(s).logpmf(Y).sum())
    assert slopes == pytest.approx(0, abs=1e-3)


@pytest.mark.parametrize("length", [2, 3, 5])
def test_it_agrees_with_choix_on_pairs_and_on_partial_and_complete_rankings(length):
    shown = np.random.default_rng(1).random((300, 5)).argsort(axis=1) < length
    Y = np.where(shown, TRUE.sample(300, 1), NAN)
    expected = choix.ilsr_rankings(5, rankwise.to_orders(Y, range(5)), tol=1e-12)
    assert PlackettLuce.fit(Y).strengths == pytest.approx(expected, abs=1e-8)


def test_it_agrees_with_choix_on_top_two_lists():
    Y = TRUE.sample(300, 2)
    choices = [(order[k], order[k + 1 :]) for order in Y.argsort(axis=1).tolist() for k in (0, 1)]
    expected = choix.ilsr_top1(5, choices, tol=1e-12)
    assert PlackettLuce.fit(np.minimum(Y, 3)).strengths == pytest.approx(expected, abs=1e-8)


def test_it_reproduces_hunters_nascar_strengths(data):
    if not (path := data / "votes" / "nascar_2002.csv").exists():
        pytest.skip("needs votes/nascar_2002.csv")
    Y = rankwise.read_rankings(path, long="race,driver,position").Y
    always_last = ["Andy Hillenburg", "Gary Bradberry", "Jason Hedlesky", "Randy Renfrow"]
    with pytest.raises(InputError, match=".*".join(always_last)):
        PlackettLuce.fit(Y)
    model = PlackettLuce.fit(Y.drop(always_last))
    found = dict(zip(model.labels, model.strengths, strict=True))
    table_2 = {"PJ Jones": 4.15, "Scott Pruett": 3.62, "Mark Martin": 2.08, "Dick Trickle": -0.31}
    assert {name: round(found[name] - found["Austin Cameron"], 2) for name in table_2} == table_2


def test_a_weight_repeats_a_row_and_a_draw_is_half_a_win():
    Y, weights = coarse(40), np.arange(40) % 3
    repeated = PlackettLuce.fit(np.repeat(Y, weights, axis=0), prior=1)
    assert PlackettLuce.fit(Y, weights, prior=1).strengths == pytest.approx(repeated.strengths)
    for unit in (1e-300, 1, 1e300):
        model = PlackettLuce.fit([[1, 2], [1, 1]], [unit, unit])
        assert model.pairwise()[0, 1] == pytest.approx(0.75)


def test_samples_follow_pairwise():
    Y = TRUE.sample(20_000, 0)
    shares = (Y[:, :, None] < Y[:, None]).mean(axis=0) + np.eye(5) / 2
    assert shares == pytest.approx(TRUE.pairwise(), abs=0.015)
    assert (TRUE.sample(20_000, 0) == Y).all()


@pytest.mark.parametrize(
    ("orders", "code", "named"),
    [
        ("a>b b>c c>a d>a", "labels-never-lose", "'d'"),
        ("a>b b>c c>a a>d", "labels-never-win", "'d'"),
        ("a>b b>a c>d d>c", "labels-never-meet", r"\('a', 'b'\), \('c', 'd'\)"),
        ("a>b b>a c>d d>c a>c", "labels-never-win", r"\('c', 'd'\)"),
        ("a>b b>c c>a", "labels-without-votes", "'d'"),
    ],
)
def test_labels_without_a_finite_strength_are_named(orders, code, named):
    Y = pl.DataFrame(rankwise.from_orders(orders.split(), "abcd"), list("abcd"), orient="row")
    with pytest.raises(InputError, match=named):
        PlackettLuce.fit(Y)
    for prior in ("auto", 1e-6, 100):
        model = PlackettLuce.fit(Y, prior=prior)
        assert code in [note.code for note in model.notes]
        assert model.strengths.sum() == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize(("prior", "weight"), [(1e-6, 1), (0.5, 1e6)])
def test_one_long_ranking_that_is_often_repeated_keeps_its_order(prior, weight):
    model = PlackettLuce.fit([np.arange(60)], [weight], prior=prior)
    assert (np.diff(model.strengths) < 0).all()


def test_a_saved_model_comes_back_and_matches_columns_by_name(tmp_path):
    Y = pl.DataFrame({"a": [1, 1], "b": [2, 3], "c": [3, 2]})
    model = PlackettLuce.fit(Y, prior=0.3)
    rankwise.save(model, tmp_path / "model")
    loaded = rankwise.load(tmp_path / "model")
    assert (loaded, loaded.notes[0].code) == (model, "labels-never-lose")
    assert (loaded.logpmf(Y.select("c", "a", "b")) == model.logpmf(Y.to_numpy())).all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: PlackettLuce([1, NAN]), "finite number"),
        (lambda: PlackettLuce.fit([[1, 2]], prior=-1), "`prior`"),
        (lambda: PlackettLuce.fit([[1, NAN]], prior=1), "compares two labels"),
        (lambda: PlackettLuce.fit([np.arange(5001)]), "at most 5,000"),
        (lambda: PlackettLuce.fit([np.arange(60)], [1e6], prior=1e-6), "too far apart"),
        (lambda: TRUE.logpmf([1, 2]), "2 labels"),
        (lambda: TRUE.sample(-1), "whole number"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(InputError, match=message):
        call()
