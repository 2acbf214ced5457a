"""The YRank paper's three figures, as small SVG files that change only when the results do."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import matplotlib
import numpy as np
import polars as pl
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from benchmarks.papers.figures import DOTTED, STYLE

COLOURS = {"top": "#0072b2", "bottom": "#cc3311"}


def draw_roc(positive: np.ndarray, path: Path) -> None:
    """`positive` holds each row's outcome, from the first of the ranking to the last."""
    x, y = (np.r_[0, np.cumsum(rows)] / rows.sum() for rows in (~positive, positive))
    tenth = len(positive) // 10
    with _figure(4.2, 3.8, path) as figure:
        panel = figure.add_subplot(xlabel="Survivors so far", ylabel="Deaths so far")
        panel.plot([0, 1], [0, 1], color="grey", **DOTTED)
        panel.plot(x, y, color="black", linewidth=1)
        for end, part in {"top": slice(tenth + 1), "bottom": slice(-tenth - 1, None)}.items():
            panel.plot(x[part], y[part], color=COLOURS[end], linewidth=4, label=f"{end} 10%")
        for axis in (panel.xaxis, panel.yaxis):
            axis.set_major_formatter(PercentFormatter(1, decimals=0))
        panel.legend(loc="lower right", frameon=False)


def draw_sizes(curves: dict, path: Path) -> None:
    with _figure(9, 2.8, path) as figure:
        panels = figure.subplots(1, len(curves), sharey=True)
        for panel, (name, curve) in zip(panels, curves.items(), strict=True):
            rules, significant = zip(*curve.values(), strict=True)
            panel.plot(list(curve), rules, color="grey", linestyle="--", label="all rules")
            panel.plot(list(curve), significant, color=COLOURS["top"], label="significant rules")
            panel.set(title=name, xticks=[0, 0.5, 1])
            panel.set_yscale("symlog", linthresh=1, linscale=0.4)
            panel.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
            panel.yaxis.set_major_formatter("{x:,.0f}")
            panel.minorticks_off()
        panels[0].set_ylim(bottom=-0.2)
        figure.supxlabel("Rows in the two ends together")
        figure.legend(handles=panels[0].lines, loc="outside upper center", ncols=2, frameon=False)


def draw_histograms(histograms: pl.DataFrame, columns: list[str], path: Path) -> None:
    with _figure(9, 4.6, path) as figure:
        for panel, column in zip(figure.subplots(2, 2).flat, columns, strict=True):
            bars = histograms.filter(column=column)
            at = np.arange(bars.height)
            for shift, (end, colour) in zip((-0.2, 0.2), COLOURS.items(), strict=True):
                panel.barh(at + shift, bars[f"coverage_{end}"], 0.4, color=colour, label=end)
            panel.set(title=column, xlim=(0, 1), yticks=at, yticklabels=bars["value"].to_list())
            panel.invert_yaxis()
            panel.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
            panel.xaxis.set_major_locator(MaxNLocator(2))
        figure.supxlabel("Share of the end")
        figure.legend(handles=panel.containers, loc="outside upper center", ncols=2, frameon=False)


@contextmanager
def _figure(width: float, height: float, path: Path) -> Iterator[Figure]:
    with matplotlib.rc_context(STYLE):
        figure = Figure((width, height), layout="constrained")
        yield figure
        figure.savefig(path, metadata={"Date": None})
