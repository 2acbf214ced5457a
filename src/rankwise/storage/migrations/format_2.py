"""From format 2, which rankwise 0.2.0 wrote, to format 3.

The kinds are the same. A step takes the content of one model, after the models inside it.
"""

from collections import defaultdict
from collections.abc import Callable
from types import NoneType
from typing import Any

import numpy as np

from rankwise.core.shapes import check_shape, count
from rankwise.core.state import State
from rankwise.storage.archive import Stored, frame_from_bytes
from rankwise.storage.migrations.old_rules import (
    explanation_with_present_rules,
    scorecard_with_present_rules,
)

_RANKERS = ("Auto", "Constraint", "Forest", "LogLinear", "MallowsNeighbors", "Pairwise", "Score")
_RESULTS = ("Comparison", "Explanation", "Leaderboard", "Mallows", "PlackettLuce", "Segments")
_MOVES = {
    "id": ([str], [lambda id: type(id) is int and -(2**63) <= id < 2**63]),
    "before": [(NoneType, count)],
    "after": [(NoneType, count)],
}
_N_TYPICAL = 12
_MAX_DEVIATIONS = 1e6  # Where the kernel of an `AutoRanker` clips a standardised feature.

_NEUTRAL_READING: State = {
    "is_large": False,
    "spaced": (),
    "categories": (),
    "shares": (),
    "takes_any_number": False,
    "percents_are_shares": False,
    "has_markers": False,
}
# The kinds of reading that stood for what a model of format 1 did not say.
_OLD_READINGS: dict[str, State] = {
    "any-number": {"kind": "number", "takes_any_number": True, "percents_are_shares": True},
    "unknown": {"kind": "text", "has_markers": True},
}


def to_next_format(tree: Any) -> Any:
    match tree:
        case Stored(kind, content):
            content = to_next_format(content)
            content = _STEPS[kind](content) if kind in _STEPS else content
            return Stored(kind, content | _origin(content) if kind in _RESULTS else content)
        case {"kind": str(kind), "date_order": _, "has_typos": bool()}:  # A column's reading.
            return _NEUTRAL_READING | tree | _OLD_READINGS.get(kind, {})
        case list():
            return list(map(to_next_format, tree))
        case dict():
            return {key: to_next_format(item) for key, item in tree.items()}
    return tree


def _origin(content: State) -> State:
    """Only an explanation named its data, which it did among its settings."""
    settings = content["details"]["settings"] if "details" in content else {}
    return {"origin": {"data": settings.pop("data", ""), "options": []}}


def _explanation(content: State) -> State:
    """Format 2 could lack the parts that format 1 did not have. They get neutral values."""
    content = explanation_with_present_rules(content)
    shown = {"scales": [], "stored": [], "scorecard_cut": None} | content["content"]
    for end in ("top", "bottom"):
        shown[end] = {"label": f"the {end}", "scores": None} | shown[end]
        if together := shown[end]["together"]:
            shown[end]["together"] = together | {
                "expected_coverage": None,
                "expected_precision": None,
            }
    if outcome := shown["outcome"]:  # No view shows `z`. The warnings that it gave are notes.
        shown["outcome"] = {"group": None} | outcome | {"z": outcome.get("z") or 0.0}
        shown["outcome"]["curve"] = []
    shown |= {"drivers": None, "differences": [], "audit": None}
    shown["basis"] = _basis(shown, content["details"]["settings"])
    shown["stability_words"] = (
        ["Chosen again", "choose it again"]
        if shown.pop("resamples_choose_again", True)
        else ["Still significant", "still find it significant"]
    )
    listings = [  # Each was an array of the bytes of a Parquet file.
        None if one is None else frame_from_bytes(one.tobytes())
        for one in content.get("listings", [None, None])
    ]
    return {**content, "listings": listings, "content": shown, "rare": _rare_values(content)}


def _basis(shown: State, settings: State) -> State:
    """What `check` needs, as far as the settings and the sizes of the ends show it."""
    name, group = settings.get("score") or settings.get("rank"), settings.get("group")
    top, bottom = (shown[end]["size"] / shown["n_rows"] for end in ("top", "bottom"))
    is_band = shown["bottom"]["label"] != "the bottom"
    return {
        "ranked_by": None if group or name == "one number for each row" else name,
        "high_is_top": "rank" not in settings,
        "group": group,
        "sizes": [None, None] if group else [top, None if is_band else bottom],
        "columns": [],
        "outcome_rate": None,
        "share_with_outcome": 1.0,
    }


def _rare_values(content: State) -> State:
    """A file that is saved again must hide its rare values, which only the histograms can show.

    They count the rows of the ends alone, so a value is taken for rare if it is rare there. Rules
    keep their values.
    """
    from rankwise.rules.conditions import Condition

    bars, rare = content["histograms"], defaultdict(list)
    n_top, n_bottom = (content["content"][end]["size"] for end in ("top", "bottom"))
    in_rules = {
        (one.column, one.label()) for one in map(Condition.from_state, content["conditions"])
    }
    columns = (bars[name] for name in ("column", "value", "coverage_top", "coverage_bottom"))
    for name, value, top, bottom in zip(*columns, strict=True):
        is_value = not value.startswith(("< ", ">= ", "[", "(")) and (name, value) not in in_rules
        if is_value and round(top * n_top + bottom * n_bottom) < 3:
            rare[name].append(value)
    return dict(rare)


def _comparison(content: State) -> State:
    """It held its moves as lists, counted them when it was loaded, and had no displaced rows."""
    import polars as pl

    from rankwise.comparison.result import count_moves

    check_shape(content, _MOVES)
    figures, columns = content["figures"], {name: content.pop(name) for name in _MOVES}
    if not 0 < len(columns["id"]) == len(columns["before"]) == len(columns["after"]):
        raise ValueError("its moves are not valid")
    moves = pl.DataFrame(columns, schema_overrides={"before": pl.Int64, "after": pl.Int64})
    moves = moves.with_columns(displaced=False)
    counts = count_moves(moves, figures["n_top_before"], figures["n_top_after"])
    return content | {"moves": moves, "figures": figures | counts | {"n_displaced": None}}


def _leaderboard(content: State) -> State:
    """It had no effects, and of its errors it kept only the intervals of the strengths.

    Those stand in for the errors of the gaps, with Bonferroni's correction.
    """
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components
    from scipy.special import ndtri

    strengths, _, highs = content["strengths"].T
    m, tail, pairs = len(strengths), (1 - content["confidence"]) / 2, content["pairs"]
    met = coo_array((np.ones(len(pairs)), tuple(pairs.T)), (m, m))
    terms = np.full(m, -ndtri(tail / (m - 1)))
    return content | {
        "columns": {},
        "effect_names": [],
        "effects": np.empty((0, 3)),
        "margins": np.column_stack([(strengths - highs) / ndtri(tail), np.zeros(m), terms, terms]),
        "gap_deviations": np.empty((0, 0)),
        "islands": connected_components(met, directed=False)[1].astype(np.int64),
        "tests_gaps_together": False,
        "pinned": None,
    }


def _ranker(content: State) -> State:
    """A ranker could lack any of its calibrations, and one from format 1 had none.

    It gets values under which it predicts as it did: no row is far away, and no cell is unseen.
    """
    if (fitted := content["fitted"]) is None:
        return content
    n_labels, columns = len(fitted["label_names_"]), fitted["encoder_"]["columns"]
    neutral = {
        "odds_scale_": 1.0,
        "best_calibration_": {
            "slopes": np.array([1.0, 0, 0]),
            "biases": np.zeros(n_labels),
            "steps": np.array([0.0, 1, 0, 0, 1, 0]),
            "coverages": np.empty(0),
        },
    }
    if "extent_" not in fitted and "unseen_" not in fitted:
        neutral |= _unlimited_range(columns)
    if "trees_" in fitted:  # The forest of a `ScoreRanker` had all the weight.
        fitted = fitted | {"trees_": fitted["trees_"] | {"blend": np.array([[1.0, 0], [1, 0]])}}
    if "kernel_" in fitted and "quantiles_" not in fitted:
        fitted = fitted | _kernel_on_quantiles(fitted["kernel_"])
    if "boosted_" in fitted:
        fitted = fitted | {"boosted_": _boosted(fitted["boosted_"], n_labels)}
    fitted = neutral | fitted
    best = fitted["best_calibration_"]  # One set of steps served the chances and the shortlists.
    fitted["best_calibration_"] = best | {"hit_steps": best["steps"], "near_tie": 0.75}
    if "scored_pairs_" in fitted:
        fitted["scored_pairs_"] = fitted["scored_pairs_"] | {"correction": np.zeros(2)}
    return content | {"fitted": fitted}


def _unlimited_range(columns: list[State]) -> State:
    blocks = [block for block in map(_typical_values, columns) if block.size]
    typical, widths = np.hstack(blocks), [block.shape[1] for block in blocks]
    d, largest = sum(widths), np.finfo(float).max
    extent = {
        "center": np.zeros(d),
        "per_limit": np.zeros((2, d)),
        "edges": np.array([[-largest] * d, [largest] * d]),
        "joint": np.empty(0, np.int64),
        "joint_mean": np.empty(0),
        "whitening": np.empty((0, 0)),
    }
    unseen = {
        "blank": np.zeros(d),
        "columns": np.arange(len(widths), dtype=np.int64).repeat(widths),
        "watched": np.zeros(d, bool),
        "typical": typical,
    }
    return {"extent_": extent, "unseen_": unseen}


def _typical_values(column: State) -> np.ndarray:
    """The features that `why` tries in a column's place: its mean, or some of its categories."""
    n = len(column["categories"])
    width = (column["kind"] in ("number", "date")) + n + column["has_gaps"]
    values = np.zeros((_N_TYPICAL, width))
    values[:, :1] = column["fill"]
    values[:, :n] = np.arange(n) == np.arange(_N_TYPICAL)[:, None] * n // _N_TYPICAL
    return values


def _boosted(trees: State, n_labels: int) -> State:
    """Each tree served one pair. A cut was the number of an edge, or past them for no cut."""
    numbers = np.zeros((n_labels, n_labels), np.int64)
    numbers[np.triu_indices(n_labels, 1)] = np.arange(n_labels * (n_labels - 1) // 2)
    edges = np.pad(trees["edges"], ((0, 0), (0, 2)), constant_values=np.finfo(float).max)
    return {
        "first_pairs": numbers[tuple(trees["pairs"].T)],
        "features": trees["features"],
        "cuts": edges[trees["features"], trees["cuts"]],
        "leaves": trees["leaves"][:, :, None],
    }


def _kernel_on_quantiles(kernel: State) -> State:
    """The kernel read the features themselves. Now a straight line stands for their quantiles.

    The line does the kernel's standardising. Its inner knots keep rounding errors small.
    """
    mean, factor = kernel["mean"][:, None], kernel["factor"][:, None]
    deviations = np.array([-_MAX_DEVIATIONS, -1e3, -10, 0, _MAX_DEVIATIONS])
    knots = mean + deviations / factor.clip(1e-300)
    return {
        "quantiles_": {"knots": knots, "shares": (knots - mean) * factor / _MAX_DEVIATIONS},
        "kernel_": kernel
        | {"mean": np.zeros(len(mean)), "factor": np.full(len(mean), _MAX_DEVIATIONS)},
    }


_STEPS: dict[str, Callable[[State], State]] = {
    **{f"{name}Ranker": _ranker for name in _RANKERS},
    "Explanation": _explanation,
    "Comparison": _comparison,
    "Leaderboard": _leaderboard,
    "ScorecardClassifier": scorecard_with_present_rules,
}
