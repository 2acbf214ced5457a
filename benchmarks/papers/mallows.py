"""Cheng and Hüllermeier, Instance-Based Label Ranking using the Mallows Model: section 6."""

import hashlib
import json
import sys
from argparse import Namespace
from collections.abc import Iterator
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl
import polars.selectors as cs

import rankwise
from benchmarks.harness import code_digest, table, timed
from benchmarks.papers import figures
from benchmarks.papers.mallows_table import PUBLISHED
from benchmarks.papers.page import Section
from rankwise.core.writing import write_whole

TOLERANCE = 0.025
_NEIGHBORS = partial(rankwise.MallowsNeighborsRanker, weights="uniform", inference="likelihood")
RANKERS = {
    "RPC": rankwise.PairwiseRanker,
    "CC": partial(rankwise.ConstraintRanker, solver="perceptron"),
    "LL": rankwise.LogLinearRanker,
    "NN": _NEIGHBORS,
    # For Figure 2 only. Where one neighbour predicts best, theta is -inf in every row.
    "NN10": partial(_NEIGHBORS, 10),
}
SHOWN_SHARES = (0.1, 0.25, 0.5, 0.75, 1.0)

Cells = dict[tuple[str, str, float], dict]  # By set, method and rate: a row of the summary.
Curves = dict[
    tuple[str, str], dict[float, float]
]  # By set and choice of k: tau for each share of the rows.


def sections(options: Namespace) -> Iterator[Section]:
    code = code_digest("features", "rankings", "rankers", "evaluation")
    cells: Cells = {}
    curves: Curves = {}
    for name, method in product(options.sets, options.methods):
        result = _cached(name, method, options.rates, code, options)
        cells |= {(name, method, row["missing"]): row for row in result["summary"]}
        if method == "NN" and 0 in options.rates:
            curves[name, "chosen"] = _curve(result)
            curves[name, "10"] = _curve(_cached(name, "NN10", [0.0], code, options))

    yield Section("mallows-table-2", table_2(cells, options))
    if options.docs:
        figures.draw_means(cells, options.docs / "mallows-means.svg")
        picture = "![Mean tau against the share of missing labels](mallows-means.svg)"
        yield Section("mallows-figure-1", picture)
    if curves:
        yield _figure_2(curves, options.docs)


def _curve(result: dict) -> dict[float, float]:
    return {row["share"]: row["tau"] for row in result["accuracy_rejection"] if not row["missing"]}


def _cached(name: str, method: str, rates: list[float], code: str, options: Namespace) -> dict:
    """One method on one set, at every rate. It is run again if the data or the code has changed."""
    source = options.data / "label_ranking" / f"{name}.csv"
    if not source.is_file():
        sys.exit(f"There is no {source}. docs/appendix/papers.md lists the data sets.")
    ranker = RANKERS[method]()
    setting = repr((ranker, rates, options.repeats)).encode() + source.read_bytes()
    path = options.cache / f"{name}-{method}-{hashlib.sha256(setting).hexdigest()[:12]}.json"
    if path.exists():
        kept = json.loads(path.read_text())
        if kept["code"] == code or options.keep_stale:
            return kept

    frame = pl.read_csv(source, infer_schema_length=None)
    labels = cs.matches(r"^L\d+$")
    X, Y = frame.select(~labels).to_numpy(), frame.select(labels).to_numpy()
    settings = {"missing": rates, "repeats": options.repeats, "n_jobs": options.n_jobs}
    run = partial(rankwise.evaluate, ranker, X, Y, sureness="theta", progress=True, **settings)
    seconds, result = timed(run)
    print(f"{name}, {method}: {seconds:.0f} s", file=sys.stderr)
    kept = result.to_dict() | {"code": code}
    options.cache.mkdir(parents=True, exist_ok=True)
    write_whole(path, json.dumps(kept).encode())
    return kept


def table_2(cells: Cells, options: Namespace) -> str:
    gaps = {key: row["mean"] - PUBLISHED[key][0] for key, row in cells.items()}
    low = [key for key, gap in gaps.items() if gap < -TOLERANCE]

    def ours(key: tuple[str, str, float]) -> str:
        text = _spread(cells[key]["mean"], cells[key]["std"])
        return f"**{text}** ▼" if key in low else text

    rows = []
    for name, method in product(options.sets, options.methods):
        keys = [(name, method, rate) for rate in options.rates]
        rows.append([name, method, *map(ours, keys)])
        rows.append(["", "*paper*", *(f"*{_spread(*PUBLISHED[key])}*" for key in keys)])
    verdict = (
        f"From {options.repeats} x 10 folds. Over the {len(cells)} cells, ours minus the paper's "
        f"is {np.mean(list(gaps.values())):+.3f} on average. "
        f"Cells more than {TOLERANCE} below it (▼): {len(low) or 'none'}."
    )
    shortfalls = "".join(f"\n- {k[0]}, {k[1]}, {k[2]:.0%} missing: {gaps[k]:+.3f}" for k in low)
    header = ["Set", "Method", *(f"{rate:.0%}" for rate in options.rates)]
    return f"{verdict}\n{shortfalls}".strip() + "\n\n" + table(header, rows)


def _spread(mean: float, deviation: float) -> str:
    return f"{mean:.3f}±{deviation:.3f}".replace("0.", ".")


def trend(curve: dict[float, float]) -> str:
    """How tau goes from the surest quarter of the rows to a half, three quarters and all."""
    steps = np.diff([curve[share] for share in (0.25, 0.5, 0.75, 1.0)])
    steps[np.abs(steps) < 0.002] = 0  # A single row of a small set can move tau this much.
    return "rises" if (steps > 0).any() else "falls" if steps.any() else "flat"


def _figure_2(curves: Curves, docs: Path | None) -> Section:
    rows = [
        [*key, *(f"{curve[share]:.3f}" for share in SHOWN_SHARES), trend(curve)]
        for key, curve in curves.items()
    ]
    text = table(["Set", "k", *(f"Surest {share:.0%}" for share in SHOWN_SHARES), "Curve"], rows)
    if docs:
        figures.draw_rejection(curves, docs / "mallows-rejection.svg")
        text = f"![Accuracy-rejection curves](mallows-rejection.svg)\n\n{text}"
    failures = [
        f"the curve of {name}, k {k}: {shape}"
        for name, k, *_, shape in rows
        if shape == "rises" or (shape == "flat" and k != "chosen")
    ]
    return Section("mallows-figure-2", text, failures)
