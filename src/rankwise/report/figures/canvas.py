"""What all figures need: text that stays text and fits, rows that fit, and series that differ.

Lengths are in points.
"""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from itertools import accumulate
from textwrap import wrap
from typing import TYPE_CHECKING, Any, NamedTuple

from rankwise.core.wording import counted
from rankwise.report.safety import printable

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis
    from matplotlib.text import Annotation

LITERAL: dict[str, Any] = {"usetex": False, "parse_math": False}  # Neither TeX nor mathematics.

_MARKERS = "os^Dv<>P"
_LINES = ("-", "--", ":", "-.")
_LINE_HEIGHT = 1.25  # In sizes of the font.
_HINTING = 1.06  # On a screen, small text is up to this much wider than its outline.
_TALLEST = 9 * 72  # A new figure grows to the height of a page at most.
_MARGIN_LINES = 8  # About what the title, legend, ticks and caption of a new figure take.
_SPARE_LINES = 2  # For a caption, which is known only once the rows are.
_MOST_STRETCH = 1.6


class Row(NamedTuple):
    section: int
    is_heading: bool
    text: str

    @property
    def lines(self) -> float:
        return self.text.count("\n") + (1.6 if self.is_heading else 1.25)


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
        self._shown: list[str] = []
        self._rows_height = 0.0
        for number in [*ax.get_xticklabels(), *ax.get_yticklabels()]:
            number.set_usetex(False)  # So that the numbers have the font of the names.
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

        width, _, _ = text_to_path.get_text_width_height_descent(text, self.font, ismath=False)
        return _HINTING * width

    def wrapped(self, text: str | Sequence[str], width: float) -> str:
        """Break text between words, or between the pieces given, unless one is itself too wide."""
        lines: list[str] = []
        for piece in map(printable, text.split(" ") if isinstance(text, str) else text):
            if lines and self.measure(f"{lines[-1]} {piece}") <= width:
                lines[-1] += f" {piece}"
            elif (size := self.measure(piece)) <= width:
                lines.append(piece)
            elif " " in piece:
                lines += self.wrapped(piece, width).split("\n")
            else:
                lines += wrap(piece, max(1, int(0.9 * len(piece) * width / size)))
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

    @property
    def room(self) -> float:
        """The lines that rows may take. Give the labels and the legend first, as they take some."""
        self._add_text()
        if self.may_grow:
            return max(_TALLEST / self.line - _MARGIN_LINES, self.height / self.line)
        return self.height / self.line - _SPARE_LINES

    def rows_that_fit(self, lines: Sequence[float]) -> int:
        """How many of the first rows to draw, where each takes so many lines. At least one."""
        room = self.room
        count = max(1, sum(total <= room for total in accumulate(lines)))
        self._rows_height = sum(lines[:count]) * self.line
        return min(count, len(lines))

    def span_lines(self, lines: float) -> None:
        """Let y count lines of text from the top. A few are not stretched over tall axes."""
        self.ax.set_ylim(max(lines, self.height / self.line / _MOST_STRETCH), 0)

    def section_rows(self, sections: Mapping[str, Sequence[str]]) -> list[Row]:
        """Each heading and each name, wrapped to stand left of the axes."""
        width = 0.45 * self.width
        return [
            Row(section, not i, self.wrapped([name], width * (1 if i else 0.88)))  # Bold is wider.
            for section, (heading, names) in enumerate(sections.items())
            for i, name in enumerate([heading, *names])
        ]

    def name_sections(self, sections: Mapping[str, Sequence[str]]) -> list[list[float]]:
        """Name rows under headings, and return their y: whole sections, or part of the first."""
        rows = self.section_rows(sections)
        count = self.rows_that_fit([row.lines for row in rows])
        if count < len(rows) and (cut := rows[count].section):
            count = self.rows_that_fit([row.lines for row in rows if row.section < cut])
        rows = rows[: max(count, 2)]
        ends = list(accumulate(row.lines for row in rows))
        ys = [end - len(row.text.split("\n")) / 2 for end, row in zip(ends, rows, strict=True)]
        self.ax.set_yticks(ys, [row.text for row in rows], fontsize="small", **LITERAL)
        self.ax.tick_params(axis="y", which="both", left=False, right=False)
        self.span_lines(max(ends, default=0) + 0.2)
        places: list[list[float]] = [[] for row in rows if row.is_heading]
        for row, y, label in zip(rows, ys, self.ax.get_yticklabels(), strict=True):
            label.set_fontweight("bold" if row.is_heading else "normal")
            places[row.section] += [] if row.is_heading else [y]
        self._lay_out()
        return places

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
        self.ax.set_ylabel(self.wrapped(y, self.height), fontsize="small", **LITERAL)

    def legend(self, handles: "Sequence[Artist]", names: Sequence[Any]) -> None:
        """Name the series, above the axes, where no data can be hidden."""
        self._legend = dict(zip(self.short_names(names, 0.65 * self.width), handles, strict=True))

    def left_out(self, n_drawn: int, n_all: int, noun: str, which: str = "") -> None:
        """Add to the caption how many are shown, unless all are."""
        if n_drawn < n_all:
            part = f"{n_drawn:,} of {counted(n_all, noun)}"
            self._shown.append(f"{part} (those {which})" if which else part)

    def in_percent(self, axis: "Axis", ticks: Sequence[float] = ()) -> None:
        """Mark an axis of shares. Those left of 0 are the shares of a mirrored series."""
        from matplotlib.ticker import PercentFormatter

        if ticks:
            axis.set_ticks(ticks, [f"{abs(tick):.0%}" for tick in ticks], **LITERAL)
        else:
            axis.set_major_formatter(PercentFormatter(1, decimals=0))

    def without_frame(self) -> None:
        self.ax.spines[["left", "right", "top"]].set_visible(False)
        self.ax.tick_params(which="both", top=False)
        self.ax.grid(False)

    def drawn(self, draw: "Callable[[Canvas, Any], None]", data: Any) -> "Axes":
        """Draw, and then fit the text around the axes to the width that is left to them."""
        self.ax.tick_params(labelsize="small")
        draw(self, data)
        self._add_text()
        if self.may_grow and self._rows_height > self.height:
            inches = (self._rows_height - self.height) / 72
            self.figure.set_figheight(self.figure.get_figheight() + inches)
        elif self._rows_height > self.height:  # Even the first row is too tall.
            for text in self.ax.texts:
                text.set_fontsize(float(text.get_fontsize()) * self.height / self._rows_height)
        return self.ax

    def _add_text(self) -> None:
        if legend := self._legend and self.ax.get_legend():
            legend.remove()  # It was made for wider axes, and would squeeze these.
        self._lay_out()
        above = self._add_legend() if self._legend else 0
        shown = f"Shown: {', '.join(self._shown)}." if self._shown else ""
        self._add_below([text for text in (self._x_label, self._caption, shown) if text])
        if self._title:
            title = self.wrapped(self._title, self.width)
            self.ax.set_title(title, fontsize="small", pad=above + 4, **LITERAL)
        self._lay_out()

    def _add_below(self, texts: list[str]) -> None:
        """Text that is wider than the axes also takes the room under the rows' names."""
        names = [name.get_window_extent().width for name in self.ax.get_yticklabels()]
        lacking = max(map(self.measure, texts), default=0) - self.width
        more = max(0, min(lacking + 1, max(names, default=0) * 72 / self.figure.dpi))
        lines = "\n".join(self.wrapped(text, self.width + more) for text in texts)
        place: dict[str, Any] = {"x": 0.5 - more / self.width / 2, "ha": "center"}
        self.ax.set_xlabel(lines, fontsize="small", **place, **LITERAL)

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
        from rankwise.report.figures.cell import lay_out

        lay_out(self.ax)
