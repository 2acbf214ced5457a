"""The YRank paper's section 4: ends against classes, the figures, and two classifiers."""

from argparse import Namespace
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

import rankwise
from benchmarks.harness import table
from benchmarks.papers.figures import panels
from benchmarks.papers.page import Section
from benchmarks.trust.tables import SYNTHETIC_TRUTH, synthetic

# Rules of one condition from the ends and from the classes, then the same with up to two.
TABLE_4 = {
    "Atherosclerosis": (20, 2, 463, 63),
    "Australian": (15, 7, 135, 71),
    "Heart": (21, 11, 186, 78),
    "Synthetic": (26, 2, 975, 180),
}
SHARES = (0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.49)  # The share of the rows in each end.
SEEDS = 20
SIGNIFICANT = pl.col("p_adjusted") <= 0.05
FIGURE_3_BINS = {"SYST": range(100, 200, 20), "DIAST": range(80, 140, 20)}
FIGURE_3_CODES = ["TOBA_CONSO", "TOBA_DURA"]


@dataclass(frozen=True)
class Ranked:
    features: pl.DataFrame
    positive: np.ndarray
    score: np.ndarray

    @classmethod
    def by_svm(cls, frame: pl.DataFrame, target: str, positive: int) -> "Ranked":
        """Scored on the training rows, by a linear SVM on standardised features."""
        features, y = frame.drop(target), (frame[target] == positive).to_numpy()
        X = features.select((pl.all() - pl.all().mean()) / pl.all().std()).to_numpy()
        return cls(features, y, LinearSVC(random_state=0).fit(X, y).decision_function(X))

    def rules_of_ends(self, share: float, max_length: int) -> pl.DataFrame:
        return self._rules(score=self.score, top=share, max_length=max_length)

    def rules_of_classes(self, max_length: int) -> pl.DataFrame:
        top, bottom = int(self.positive.sum()), int((~self.positive).sum())
        return self._rules(score=self.positive, top=top, bottom=bottom, max_length=max_length)

    def _rules(self, **options) -> pl.DataFrame:
        return rankwise.explain(self.features, min_leverage=0.08, bins=5, **options).rules


def sections(options: Namespace) -> Iterator[Section]:
    def read(name: str) -> pl.DataFrame:
        return rankwise.read_table(options.data / f"tables/{name}.csv").frame

    stulong = read("stulong")
    died, score = (stulong["DEATH?"] == 1).to_numpy(), -stulong["Rank"].to_numpy()
    sets = {
        "Atherosclerosis": Ranked(stulong.drop("Rank", "DEATH?"), died, score),
        "Australian": Ranked.by_svm(read("australian"), "class", 1),
        "Heart": Ranked.by_svm(read("heart"), "Class", 2),
        "Synthetic": Ranked.by_svm(synthetic(0), "y", 1),
    }
    ex = rankwise.explain(stulong, rank="Rank", target="DEATH?")
    yield table_4(sets)
    yield synthetic_set()
    yield figure_1(stulong, options.docs)
    yield figure_2(sets, options.docs)
    yield figure_3(stulong, options.docs)
    yield classifiers(sets["Atherosclerosis"].features, ex)


def _counts(rules: pl.DataFrame) -> tuple[int, int]:
    return rules.height, rules.filter(SIGNIFICANT).height


def table_4(sets: dict[str, Ranked]) -> Section:
    rows, failures = [], []
    for name, ranked in sets.items():
        cells = []
        for length in (1, 2):
            ends, classes = ranked.rules_of_ends(0.05, length), ranked.rules_of_classes(length)
            cells += ["{} ({})".format(*_counts(rules)) for rules in (ends, classes)]
            if ends.height <= classes.height:
                failures.append(f"yrank-table-4, {name}: the ends give no more rules")
        rows += [[name, *cells], ["*paper*", *(f"*{n}*" for n in TABLE_4[name])]]
    header = ["Set", "One condition, ends", "classes", "Up to two, ends", "classes"]
    return Section("yrank-table-4", table(header, rows), failures)


def synthetic_set() -> Section:
    sets = [Ranked.by_svm(synthetic(seed), "y", 1) for seed in range(SEEDS)]
    ends = [ranked.rules_of_ends(0.05, 1) for ranked in sets]
    ways = {
        "The 5% ends": ends,
        "The 5% ends, significant only": [rules.filter(SIGNIFICANT) for rules in ends],
        "The full classes": [ranked.rules_of_classes(1) for ranked in sets],
    }
    rows = []
    for name, results in ways.items():
        found = [set(rules.filter(end="top")["rule"]) for rules in results]
        true = np.array([len(rules & SYNTHETIC_TRUTH) for rules in found])
        false = np.mean([len(rules - SYNTHETIC_TRUTH) for rules in found])
        rows.append([name, f"{sum(true == 11)} of {SEEDS}", f"{true.mean():.2f}", f"{false:.2f}"])
    header = ["Top rules from", "Seeds with all 11", "Mean true attributes", "Mean false ones"]
    return Section("yrank-synthetic", table(header, rows))


def figure_1(stulong: pl.DataFrame, docs: Path | None) -> Section:
    ex = rankwise.explain(stulong, rank="Rank", target="DEATH?", top=0.1)
    if docs:
        with panels(docs / "yrank-roc.svg", size=(4.2, 4)) as [ax]:
            ex.plot("roc", ax)
    picture = "![The ROC curve, with both ends marked](yrank-roc.svg)"
    return Section("yrank-figure-1", f"The AUC is {ex.auc:.2f}.\n\n{picture}")


def figure_2(sets: dict[str, Ranked], docs: Path | None) -> Section:
    curves = {
        name: {2 * share: _counts(ranked.rules_of_ends(share, 2)) for share in SHARES}
        for name, ranked in sets.items()
    }
    if docs:
        _draw_sizes(curves, docs / "yrank-sizes.svg")

    def peak(curve: dict, which: int) -> str:
        share = max(curve, key=lambda share: curve[share][which])
        return f"{curve[share][which]:,} at {share:.0%}"

    rows = [[name, peak(curve, 0), peak(curve, 1)] for name, curve in curves.items()]
    peaks = table(["Set", "Most rules", "Most significant rules"], rows)
    return Section("yrank-figure-2", f"![Rules against end size](yrank-sizes.svg)\n\n{peaks}")


def _draw_sizes(curves: dict, path: Path) -> None:
    """This figure compares many explanations, so none of them can draw it."""
    with panels(path, list(curves), (2.3, 2.8)) as axes:
        for ax, curve in zip(axes, curves.values(), strict=True):
            rules, significant = zip(*curve.values(), strict=True)
            ax.plot(list(curve), rules, "--", color="grey", label="all rules")
            ax.plot(list(curve), significant, label="significant rules")
            ax.set_yscale("symlog", linthresh=1, linscale=0.4)
            ax.sharey(axes[0])
            ax.set_xticks([0, 0.5, 1])
            ax.xaxis.set_major_formatter("{x:.0%}")
            ax.yaxis.set_major_formatter("{x:,.0f}")
        ax.set_ylim(bottom=-0.2)
        ax.figure.supxlabel("Rows in the two ends together", fontsize="medium")
        ax.figure.legend(handles=ax.lines, loc="outside upper center", ncols=2, frameon=False)


def figure_3(stulong: pl.DataFrame, docs: Path | None) -> Section:
    if docs:
        columns = [*FIGURE_3_CODES, *FIGURE_3_BINS]
        ex = rankwise.explain(
            stulong, rank="Rank", columns=columns, categorical=FIGURE_3_CODES, bins=FIGURE_3_BINS
        )
        with panels(docs / "yrank-histograms.svg", size=(5, 6.5)) as [ax]:
            ex.plot("histograms", ax)
    return Section("yrank-figure-3", "![Four attributes in each end](yrank-histograms.svg)")


def classifiers(features: pl.DataFrame, ex: rankwise.Explanation) -> Section:
    """Both learn to separate the ends, from the numeric columns with missing values filled."""
    import pandas as pd
    from wittgenstein import RIPPER

    ends = features[ex.ends["id"]].select(pl.selectors.numeric())
    X = pd.DataFrame(ends.select(pl.all().fill_null(pl.all().median())).to_dict(as_series=False))
    y = ex.ends["end"].cast(pl.String).to_numpy()
    tree = DecisionTreeClassifier(criterion="entropy", random_state=0).fit(X, y)
    ripper = RIPPER(random_state=0)
    ripper.fit(X, y == "top", pos_class=True)

    def row(method: str, rule: str, met: np.ndarray) -> list[object]:
        return [method, f"`{rule}`", sum(met & (y == "top")), sum(met & (y == "bottom"))]

    rows = [
        row("Decision tree", _paths_to_top(tree, X.columns), tree.predict(X) == "top"),
        row("RIPPER", str(ripper.ruleset_).strip("[]"), np.array(ripper.predict(X))),
    ]
    for end in ("top", "bottom"):
        rule = ex.portrait(end)
        counts = rule["count_top"], rule["count_bottom"]
        rows.append([f'`portrait("{end}")`', f"`{rule['rule']}`", *counts])
    header = ["Method", "Description", f"Of the top {ex.n_top}", f"Of the bottom {ex.n_bottom}"]
    return Section("yrank-classifiers", table(header, rows))


def _paths_to_top(model: DecisionTreeClassifier, names: list[str]) -> str:
    tree = model.tree_

    def walk(node: int, path: list[str]) -> Iterator[str]:
        if tree.children_left[node] >= 0:
            name, cut = names[tree.feature[node]], tree.threshold[node]
            yield from walk(tree.children_left[node], [*path, f"{name} <= {cut:g}"])
            yield from walk(tree.children_right[node], [*path, f"{name} > {cut:g}"])
        elif model.classes_[tree.value[node].argmax()] == "top":
            yield " and ".join(path)

    return " or ".join(walk(0, []))
