"""Cheng and Hüllermeier, Instance-Based Label Ranking using the Mallows Model: section 6."""

import hashlib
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
from benchmarks.papers.figures import panels
from benchmarks.papers.mallows_table import PUBLISHED
from benchmarks.papers.page import Section

TOLERANCE = 0.025
_NEIGHBORS = partial(rankwise.MallowsNeighborsRanker, weights="uniform", inference="likelihood")
RANKERS = {
    "RPC": rankwise.PairwiseRanker,
    "CC": partial(rankwise.ConstraintRanker, solver="perceptron"),
    "LL": rankwise.LogLinearRanker,
    "NN": _NEIGHBORS,
}
# For Figure 2. Where one neighbour predicts best, theta is -inf in every row.
BY_K = {"k chosen": _NEIGHBORS, "k = 10": partial(_NEIGHBORS, 10)}
SHOWN_SHARES = (0.1, 0.25, 0.5, 0.75, 1.0)

Cells = dict[tuple[str, str, float], dict]  # By set, method and rate: a row of the summary.
Results = dict[str, rankwise.Evaluation]  # By set.


def sections(options: Namespace) -> Iterator[Section]:
    methods = {method: RANKERS[method] for method in options.methods}
    results = {name: _cached(name, methods, options.rates, options) for name in options.sets}
    cells = {
        (name, row["ranker"], row["missing"]): row
        for name, result in results.items()
        for row in result.summary.to_dicts()
    }
    yield Section("mallows-table-2", table_2(cells, options))
    if options.docs and len(options.rates) > 1:
        yield _figure_1(results, options.docs)
    if "NN" in methods and 0 in options.rates:
        by_k = {name: _cached(name, BY_K, [0.0], options) for name in options.sets}
        yield _figure_2(by_k, options.docs)


def _cached(name: str, makers: dict, rates: list[float], options: Namespace) -> rankwise.Evaluation:
    """These rankers on one set. They are run again if the data or the code has changed."""
    source = options.data / "label_ranking" / f"{name}.csv"
    if not source.is_file():
        sys.exit(f"There is no {source}. docs/appendix/papers.md lists the data sets.")
    rankers = {method: make() for method, make in makers.items()}
    setting = repr((rankers, rates, options.repeats)).encode() + source.read_bytes()
    stem = f"{name}-{hashlib.sha256(setting).hexdigest()[:12]}"
    code = code_digest("features", "rankings", "rankers", "evaluation")
    if kept := list(options.cache.glob(f"{stem}-{'*' if options.keep_stale else code}.rankwise")):
        return rankwise.load(max(kept, key=lambda path: path.stat().st_mtime))

    frame = pl.read_csv(source, infer_schema_length=None)
    labels = cs.matches(r"^L\d+$")
    X, Y = frame.select(~labels).to_numpy(), frame.select(labels).to_numpy()
    settings = {"missing": rates, "repeats": options.repeats, "n_jobs": options.n_jobs}
    run = partial(rankwise.evaluate, rankers, X, Y, sureness="theta", progress=True, **settings)
    seconds, result = timed(run)
    print(f"{name}, {', '.join(rankers)}: {seconds:.0f} s", file=sys.stderr)
    options.cache.mkdir(parents=True, exist_ok=True)
    rankwise.save(result, options.cache / f"{stem}-{code}.rankwise")
    return result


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


def _figure_1(results: Results, docs: Path) -> Section:
    with panels(docs / "mallows-means.svg", list(results)) as axes:
        for ax, (name, result) in zip(axes, results.items(), strict=True):
            for line in list(result.plot("missing", ax).lines):
                rates = line.get_xdata()
                published = [PUBLISHED[name, line.get_label(), rate][0] for rate in rates]
                ax.plot(rates, published, color=line.get_color(), linewidth=3, alpha=0.25)
    picture = "![Mean tau against the share of missing labels](mallows-means.svg)"
    return Section("mallows-figure-1", f"{picture}\n\nThe pale lines are the published means.")


def _figure_2(results: Results, docs: Path | None) -> Section:
    rows = []
    for (name, result), k in product(results.items(), BY_K):
        curve = dict(result.accuracy_rejection.filter(ranker=k)["share", "tau"].rows())
        taus = [f"{curve[share]:.3f}" for share in SHOWN_SHARES]
        rows.append([name, k.split()[-1], *taus, trend(curve)])
    text = table(["Set", "k", *(f"Surest {share:.0%}" for share in SHOWN_SHARES), "Curve"], rows)
    if docs:
        with panels(docs / "mallows-rejection.svg", list(results)) as axes:
            for ax, result in zip(axes, results.values(), strict=True):
                result.plot("rejection", ax)
        text = f"![Accuracy-rejection curves](mallows-rejection.svg)\n\n{text}"
    failures = [
        f"the curve of {name}, k {k}: {shape}"
        for name, k, *_, shape in rows
        if shape == "rises" or (shape == "flat" and k != "chosen")
    ]
    return Section("mallows-figure-2", text, failures)
