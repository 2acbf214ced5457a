"""Keep the text around one axes inside its own part of a figure that has no layout engine.

The axes keeps its place in the grid, and is drawn smaller inside it. So `tight_layout` and
`subplots_adjust` still work afterwards, and no other axes moves.
"""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.layout_engine import PlaceHolderLayoutEngine
from matplotlib.transforms import Bbox

_OUTWARDS = np.array([-1, -1, 1, 1])  # Sides come in this order: left, bottom, right and top.
_PAD = 3 / 72  # In inches.
_MOST_TAKEN = 0.9  # The share of the width or the height that text may take from the axes.


def lay_out(ax: Axes) -> None:
    """Give the axes the size that they will be drawn at, with the text that they have now."""
    figure: Any = ax.get_figure(root=True)
    engine, locator = figure.get_layout_engine(), ax.get_axes_locator()
    if engine and not isinstance(engine, PlaceHolderLayoutEngine) and ax.get_subplotspec():
        engine.execute(figure)
    elif locator is None or isinstance(locator, _Inset):
        for _ in range(2):  # The ticks change with the size.
            inset = _Inset(ax)
            ax.set_axes_locator(inset)
            ax.apply_aspect(inset(ax, None))


class _Inset:
    """A locator, which takes from each side of the axes' place the inches that its text lacks."""

    def __init__(self, ax: Axes) -> None:
        figure: Any = ax.figure
        with_text: Any = ax.get_tightbbox(for_layout_only=True)
        needed = _OUTWARDS * (with_text.extents - ax.bbox.extents) / figure.dpi + _PAD
        self.inches = np.maximum(needed - _free_margins(ax) * _inches(figure), 0)
        self.get_subplotspec = ax.get_subplotspec  # `tight_layout` asks a locator for this.

    def __call__(self, ax: Any, renderer: Any) -> Bbox:
        place = ax.get_position(original=True)
        taken = self.inches / _inches(ax.figure)
        share = (taken[:2] + taken[2:]) / place.size
        taken /= np.tile(np.maximum(share / _MOST_TAKEN, 1), 2)
        return Bbox.from_extents(*(place.extents - _OUTWARDS * taken))


def _free_margins(ax: Any) -> Any:
    """The figure's own margins beside the axes. A gap between two axes is left to the other."""
    sides, grid = ax.get_position(original=True).extents, ax.figure.subplotpars
    is_outer = _OUTWARDS * (sides - [grid.left, grid.bottom, grid.right, grid.top]) > -1e-6
    margins = is_outer * _OUTWARDS * ([0, 0, 1, 1] - sides)
    return margins * [1, 1, 1, 0.5]  # The figure may get a title.


def _inches(figure: Any) -> Any:
    return np.tile(figure.bbox.size / figure.dpi, 2)
