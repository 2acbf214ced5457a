"""The results' own figures, set side by side in SVG files that change only when the results do."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "rankwise",
    "font.sans-serif": ["DejaVu Sans"],
    "axes.spines.top": False,
    "axes.spines.right": False,
}


@contextmanager
def panels(
    path: Path, names: Sequence[str] = ("",), size: tuple[float, float] = (3.1, 2.8)
) -> Iterator[list[Axes]]:
    """Yield axes of this size for each name, which becomes their title. Then save the figure."""
    n_columns = len(names) if len(names) <= 4 else 3
    n_rows = -(-len(names) // n_columns)
    with matplotlib.rc_context(STYLE):
        figure = Figure((size[0] * n_columns, size[1] * n_rows), layout="constrained")
        axes = [figure.add_subplot(n_rows, n_columns, i + 1) for i in range(len(names))]
        yield axes
        for ax, name in zip(axes, names, strict=True):
            ax.title.set_text(name or ax.get_title())
        figure.savefig(path, metadata={"Date": None})
