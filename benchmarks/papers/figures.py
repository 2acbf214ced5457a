"""The Mallows paper's two figures, as small SVG files that change only when the results do."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, PercentFormatter

from benchmarks.papers.mallows_table import PUBLISHED

COLOURS = {"RPC": "#0072b2", "CC": "#009e73", "LL": "#e69f00", "NN": "#cc3311"}
STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "rankwise",
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "xtick.bottom": False,
    "ytick.left": False,
}
DOTTED = {"linestyle": ":", "linewidth": 1}


def draw_means(cells: dict, path: Path) -> None:
    sets, methods, rates = (list(dict.fromkeys(keys)) for keys in zip(*cells, strict=True))
    with _panels(sets, "Labels missing from the training rows", path) as (figure, panels):
        for name, panel in panels.items():
            for method in methods:
                keys = [(name, method, rate) for rate in rates]
                panel.plot(rates, [cells[key]["mean"] for key in keys], color=COLOURS[method])
                panel.plot(rates, [PUBLISHED[k][0] for k in keys], color=COLOURS[method], **DOTTED)
        legend = [Line2D([], [], color=COLOURS[method], label=method) for method in methods]
        legend.append(Line2D([], [], color="black", label="as published", **DOTTED))
        figure.legend(handles=legend, loc="outside upper center", ncols=5, frameon=False)


def draw_rejection(curves: dict, path: Path) -> None:
    sets = list(dict.fromkeys(name for name, _ in curves))
    colours = {"chosen": COLOURS["NN"], "10": "grey"}
    with _panels(sets, "Rows kept, those of lowest theta first", path) as (figure, panels):
        for (name, k), curve in curves.items():
            panels[name].plot(list(curve), list(curve.values()), color=colours[k])
        legend = [Line2D([], [], color=colour, label=f"k: {k}") for k, colour in colours.items()]
        figure.legend(handles=legend, loc="outside upper center", ncols=2, frameon=False)


@contextmanager
def _panels(sets: list[str], x_label: str, path: Path) -> Iterator[tuple[Figure, dict]]:
    """Yield a figure with a panel for each set, and save it afterwards."""
    with matplotlib.rc_context(STYLE):
        n_rows = (len(sets) + 2) // 3
        figure = Figure((9, 0.6 + 2.4 * n_rows), layout="constrained")
        panels = {
            name: figure.add_subplot(n_rows, 3, i, title=name) for i, name in enumerate(sets, 1)
        }
        for panel in panels.values():
            panel.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
            panel.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 2.5, 5]))
            panel.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5]))
        figure.supxlabel(x_label)
        figure.supylabel("Kendall's tau")
        yield figure, panels
        figure.savefig(path, metadata={"Date": None})
