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
from benchmarks.harness import timed
from benchmarks.papers import figures
from benchmarks.papers.mallows_table import PUBLISHED
from benchmarks.papers.page import Section, table
from rankwise.files import write_whole

TOLERANCE = 0.025
RANKERS = {
    "RPC": lambda: rankwise.PairwiseRanker(),
    "CC": lambda: rankwise.ConstraintRanker(solver="perceptron"),
    "LL": lambda: rankwise.LogLinearRanker(),
    "NN": lambda: rankwise.MallowsNeighborsRanker(weights="uniform", inference="likelihood"),
}
SHOWN_SHARES = (0.1, 0.25, 0.5, 0.75, 1.0)

Cells = dict[tuple[str, str, float], dict]  # By set, method and rate: a row of the summary.
Curves = dict[str, dict[float, float]]  # By set: tau for each share of the rows.


def sections(options: Namespace) -> Iterator[Section]:
    code = _code_digest()
    cells: Cells = {}
    curves: Curves = {}
    for name, method in product(options.sets, options.methods):
        result = _cached(name, method, code, options)
        cells |= {(name, method, row["missing"]): row for row in result["summary"]}
        points = [row for row in result["accuracy_rejection"] if row["missing"] == 0]
        if method == "NN" and points:
            curves[name] = {row["share"]: row["tau"] for row in points}

    yield Section("mallows-table-2", table_2(cells, options))
    if options.docs:
        figures.draw_means(cells, options.docs / "mallows-means.svg")
        picture = "![Mean tau against the share of missing labels](mallows-means.svg)"
        yield Section("mallows-figure-1", picture)
    if curves:
        yield _figure_2(curves, options.docs)


def _cached(name: str, method: str, code: str, options: Namespace) -> dict:
    """One method on one set, at every rate. It is run again if the data or the code has changed."""
    source = options.data / "label_ranking" / f"{name}.csv"
    if not source.is_file():
        sys.exit(f"There is no {source}. docs/papers.md says what RANKWISE_DATA must hold.")
    ranker = RANKERS[method]()
    setting = repr((ranker, list(options.rates), options.repeats)).encode() + source.read_bytes()
    path = options.cache / f"{name}-{method}-{hashlib.sha256(setting).hexdigest()[:12]}.json"
    if path.exists():
        kept = json.loads(path.read_text())
        if kept["code"] == code or options.keep_stale:
            return kept

    frame = pl.read_csv(source, infer_schema_length=None)
    labels = cs.matches(r"^L\d+$")
    X, Y = frame.select(~labels).to_numpy(), frame.select(labels).to_numpy()
    settings = {"missing": options.rates, "repeats": options.repeats, "n_jobs": options.n_jobs}
    seconds, result = timed(partial(rankwise.evaluate, ranker, X, Y, progress=True, **settings))
    print(f"{name}, {method}: {seconds:.0f} s", file=sys.stderr)
    kept = result.to_dict() | {"code": code}
    options.cache.mkdir(parents=True, exist_ok=True)
    write_whole(path, json.dumps(kept).encode())
    return kept


def _code_digest() -> str:
    root = Path(rankwise.__file__).parent
    layers = ("rankings", "rankers", "evaluation")
    files = sorted(path for layer in layers for path in (root / layer).rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()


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


def falls(curve: dict[float, float]) -> bool:
    """Whether tau drops from the surest quarter of the rows to a half, three quarters and all."""
    steps = np.diff([curve[share] for share in (0.25, 0.5, 0.75, 1.0)]).round(12)
    return bool((steps <= 0).all() and steps.sum() < 0)


def _figure_2(curves: Curves, docs: Path | None) -> Section:
    rows = [
        [name, *(f"{curve[share]:.3f}" for share in SHOWN_SHARES), "yes" if falls(curve) else "no"]
        for name, curve in curves.items()
    ]
    text = table(["Set", *(f"Surest {share:.0%}" for share in SHOWN_SHARES), "Falls"], rows)
    if docs:
        figures.draw_rejection(curves, docs / "mallows-rejection.svg")
        text = f"![Accuracy-rejection curves](mallows-rejection.svg)\n\n{text}"
    flat = [f"the curve of {name} does not fall" for name in curves if not falls(curves[name])]
    return Section("mallows-figure-2", text, flat)
