"""What all figures need: text that stays text and fits, rows that fit, and series that differ.

Lengths are in points.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import TYPE_CHECKING, Any

from rankwise.report.safety import printable

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.text import Annotation

LITERAL: dict[str, Any] = {"usetex": False, "parse_math": False}  # Neither TeX nor mathematics.

_MARKERS = "os^Dv<>P"
_LINES = ("-", "--", ":", "-.")
_LINE_HEIGHT = 1.25  # In sizes of the font.
_TALLEST = 9 * 72  # A new figure grows to the height of a page at most.
_MARGIN_LINES = 8  # About what the title, legend, ticks and caption of a new figure take.


class Canvas:
    """The axes to draw into. All text goes through these methods, or is given `LITERAL`."""

    def __init__(self, ax: "Axes", *, may_grow: bool) -> None:
        from matplotlib import font_manager, rcParams

        self.ax = ax
        self.figure: Any = ax.get_figure(root=True)
        self.may_grow = may_grow
        self.ink: Any = rcParams["text.color"]
        self.font = font_manager.FontProperties(size="small")
        self.line = _LINE_HEIGHT * self.font.get_size_in_points()
        self._colors = rcParams["axes.prop_cycle"].by_key().get("color", [self.ink])
        self._title = self._x_label = self._caption = ""
        self._legend: dict[str, Artist] = {}
        self._rows_height = 0.0
        self._lay_out()

    @property
    def width(self) -> float:
        return float(self.ax.bbox.width * 72 / self.figure.dpi)

    @property
    def height(self) -> float:
        return float(self.ax.bbox.height * 72 / self.figure.dpi)

    def color(self, series: int) -> Any:
        return self._colors[series % len(self._colors)]

    def style(self, series: int) -> dict[str, Any]:
        """For `ax.plot`: a colour, a marker and a line, so that series differ in grey too."""
        marker, line = _MARKERS[series % len(_MARKERS)], _LINES[series % len(_LINES)]
        return {"color": self.color(series), "marker": marker, "linestyle": line}

    def measure(self, text: str) -> float:
        """The width of one line of text."""
        from matplotlib.textpath import text_to_path

        return text_to_path.get_text_width_height_descent(text, self.font, ismath=False)[0]

    def wrapped(self, text: str | Sequence[str], width: float) -> str:
        """Break text into lines between its words, or between the pieces that are given."""
        lines: list[str] = []
        for piece in text.split(" ") if isinstance(text, str) else text:
            if lines and self.measure(f"{lines[-1]} {piece}") <= width:
                lines[-1] += f" {piece}"
            else:
                lines.append(piece)
        return "\n".join(lines)

    def short_names(self, names: Sequence[Any], width: float) -> list[str]:
        """Users' names, cut in the middle to fit. Any that would be the same get a number."""

        def short(name: str, width: float) -> str:
            text, kept = name, min(len(name), int(width))
            while kept > 4 and (size := self.measure(text)) > width:
                kept = max(4, min(kept - 1, int(kept * width / size)))
                text = f"{name[: kept - kept // 2]}…{name[-(kept // 2) :]}"
            return text

        whole = [printable(str(name)) for name in names]
        cut = [short(name, width) for name in whole]
        counts, room = Counter(cut), width - self.measure(f" [{len(cut)}]")
        return [
            f"{short(name, room)} [{number}]" if counts[text] > 1 else text
            for number, (name, text) in enumerate(zip(whole, cut, strict=True), 1)
        ]

    def rows_that_fit(self, lines: Sequence[float]) -> int:
        """How many of the first rows to draw, where each takes so many lines. At least one."""
        room = _TALLEST - _MARGIN_LINES * self.line if self.may_grow else self.height
        room = max(room, self.height) if self.may_grow else room - 2 * self.line
        count = max(1, sum(total * self.line <= room for total in accumulate(lines)))
        self._rows_height = sum(lines[:count]) * self.line
        return min(count, len(lines))

    def name_rows(self, names: Sequence[Any], share: float = 0.4) -> None:
        """Name the rows at y = 0, 1, ... from the top, in at most this share of the width."""
        labels = self.short_names(names, share * self.width)
        self.ax.set_yticks(range(len(names)), labels, fontsize="small", **LITERAL)
        self.ax.set_ylim(len(names) - 0.5, -0.5)
        self.ax.tick_params(axis="y", which="both", left=False, right=False)

    def write(
        self, text: str, at: tuple[float, float], shift: tuple[float, float] = (0, 0), **style: Any
    ) -> "Annotation":
        """Write text near a point of the data. Users' names must be `printable` already."""
        style = {"fontsize": "small", "va": "center", **LITERAL, **style}
        return self.ax.annotate(text, at, shift, textcoords="offset points", **style)

    def label(self, *, title: str = "", x: str = "", y: str = "", caption: str = "") -> None:
        """Say what the figure shows. The caption, under the x axis, tells what was left out."""
        self._title, self._x_label, self._caption = title, x, caption
        self.ax.set_ylabel(self.wrapped(printable(y), self.height), fontsize="small", **LITERAL)

    def legend(self, handles: "Sequence[Artist]", names: Sequence[Any]) -> None:
        """Name the series, above the axes, where no data can be hidden."""
        self._legend = dict(zip(self.short_names(names, 0.65 * self.width), handles, strict=True))

    def drawn(self, draw: "Callable[[Canvas, Any], None]", data: Any) -> "Axes":
        """Draw, and then fit the text around the axes to the width that is left to them."""
        self.ax.tick_params(labelsize="small")
        draw(self, data)
        self._lay_out()
        above = self._add_legend() if self._legend else 0
        below = [self.wrapped(printable(t), self.width) for t in (self._x_label, self._caption)]
        self.ax.set_xlabel("\n".join(filter(None, below)), fontsize="small", **LITERAL)
        if self._title:
            title = self.wrapped(printable(self._title), self.width)
            self.ax.set_title(title, fontsize="small", pad=above + 4, **LITERAL)
        self._lay_out()
        if self.may_grow and self._rows_height > self.height:
            inches = (self._rows_height - self.height) / 72
            self.figure.set_figheight(self.figure.get_figheight() + inches)
        return self.ax

    def _add_legend(self) -> float:
        """Return its height."""
        widest = max(map(self.measure, self._legend)) + 3 * self.line
        legend = self.ax.legend(
            list(self._legend.values()),
            ["-"] * len(self._legend),  # matplotlib would drop a name that starts with "_".
            loc="lower left",
            bbox_to_anchor=(0, 1),
            ncols=max(1, int(self.width // widest)),
            fontsize="small",
            frameon=False,
            borderaxespad=0,
            columnspacing=1,
            handletextpad=0.5,
            labelspacing=0.25,
        )
        for text, name in zip(legend.get_texts(), self._legend, strict=True):
            text.set(text=name, **LITERAL)
        return float(legend.get_window_extent().height * 72 / self.figure.dpi)

    def _lay_out(self) -> None:
        """Give the axes the size that they will have, if the figure places them by itself."""
        if engine := self.figure.get_layout_engine():
            engine.execute(self.figure)
