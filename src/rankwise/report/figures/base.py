"""A result that has figures: `plot`, and the file that a command writes."""

import io
import warnings
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar

from rankwise.core.errors import InputError
from rankwise.core.notes import Note
from rankwise.report.base import FrameResult
from rankwise.report.figures.canvas import Canvas

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Figures = Mapping[str, Callable[[Canvas, Any], None]]  # By kind, with the default first.

# Each kind of file, with the metadata that keeps the time out of it.
FILE_KINDS: dict[str, Any] = {".pdf": {"CreationDate": None}, ".svg": {"Date": None}, ".png": {}}


class PlottedResult(FrameResult):
    """A subclass has `_figures`, and `_figure_data` for them to draw."""

    _figures: ClassVar[Figures]
    _figures_name_rows: ClassVar[bool] = False

    def plot(self, kind: str | None = None, ax: "Axes | None" = None) -> "Axes":
        """Draw a figure with matplotlib, in the current style, and return its axes.

        Args:
            kind: Which figure. The result's class lists the kinds, with the default first.
            ax: The axes to draw into. By default, a new figure is made, which grows taller if its
                rows need the room.
        """
        draw = self._figures[self._checked_kind(kind)]
        data = self._figure_data()

        from matplotlib import axes, pyplot

        if isinstance(ax, axes.Axes):
            return Canvas(ax, may_grow=False).drawn(draw, data)
        if ax is not None:
            raise InputError(f"`ax` takes one matplotlib Axes, not a {type(ax).__name__}.")
        figure, ax = pyplot.subplots(layout="constrained")
        try:
            return Canvas(ax, may_grow=True).drawn(draw, data)
        except InputError:
            pyplot.close(figure)  # A notebook would show it, empty.
            raise

    def _figure_file(self, kind: str | None, suffix: str, **more: Any) -> tuple[bytes, list[Note]]:
        """The same bytes on each run, made without a display, and notes on what looks wrong.

        `more` is for a `_figure_data` that takes options.
        """
        from matplotlib import rc_context
        from matplotlib.figure import Figure

        draw, data = self._figures[self._checked_kind(kind)], self._figure_data(**more)
        figure, file = Figure(dpi=200, layout="constrained"), io.BytesIO()
        settings: Any = {"svg.hashsalt": "rankwise", "text.usetex": False}
        with rc_context(settings), warnings.catch_warnings(record=True) as seen:
            warnings.simplefilter("always")
            Canvas(figure.add_subplot(), may_grow=True).drawn(draw, data)
            figure.savefig(file, format=suffix[1:], metadata=FILE_KINDS[suffix])
        texts = [str(one.message) for one in seen if one.category is UserWarning]
        advice = "Set its fonts and size in a matplotlibrc file."
        notes = [
            Note(f"The figure may look wrong. {text} {advice}", "figure-doubtful") for text in texts
        ]
        return file.getvalue(), notes[:1]

    def _figure_data(self) -> Any:
        """The plain data that the page shows too."""
        raise NotImplementedError

    @classmethod
    def _checked_kind(cls, kind: str | None, option: str = "kind") -> str:
        """The kind to draw, if there is such a kind and matplotlib is there to draw it."""
        kinds = list(cls._figures)
        if kind not in (None, *kinds):
            choices = ", ".join(map(repr, kinds))
            raise InputError(f"`{option}={kind!r}` is no figure of this result. Choose: {choices}.")
        try:
            import matplotlib  # noqa: F401
        except ImportError as error:
            raise InputError(
                'A figure needs matplotlib. Install it with: pip install "rankwise[plot]"'
            ) from error
        return kind or kinds[0]
