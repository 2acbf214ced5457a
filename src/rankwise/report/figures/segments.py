"""The figure of segments: how their orders differ from that of the other rows."""

from itertools import accumulate
from string import ascii_uppercase

from rankwise.core.wording import counted, rule_pieces
from rankwise.report import Plain
from rankwise.report.figures.base import Figures
from rankwise.report.figures.canvas import Canvas
from rankwise.report.views import segments

_ROW = 1.5  # In lines of text.


def orders(canvas: Canvas, found: Plain) -> None:
    """A table of each label's position in each segment, shaded by how far it moved, and a key."""
    from matplotlib.patches import Rectangle

    ax, labels = canvas.ax, found["labels"]
    canvas.label(title=segments.headline(found), x="Each label's position")
    ax.set(xticks=[], yticks=[])
    ax.spines[:].set_visible(False)
    room, width = canvas.room, canvas.width
    cell = canvas.measure(f"▲ {len(labels)}") + canvas.line / 2
    lettered = zip(ascii_uppercase[: int(0.5 * width / cell)], found["summary"], strict=False)
    key = [canvas.wrapped(_described(found, *one), width) for one in lettered]
    totals = list(accumulate(len(text.splitlines()) + 0.3 for text in key))
    key = key[: max(1, sum(total <= room / 2 for total in totals))]
    key_lines = totals[len(key) - 1] + 0.5 if key else 0

    others, *own = (
        {label: position for position, label in enumerate(one["order"], 1)}
        for one in [found["others"], *found["summary"][: len(key)]]
    )
    rises = {
        k: [others[k] - one[k] if k in one and k in others else 0 for one in own] for k in labels
    }
    furthest = {label: max(map(abs, rises[label]), default=0) for label in labels}
    in_order = sorted(labels, key=lambda label: others.get(label, len(labels) + 1))
    n = max(1, canvas.rows_that_fit([_ROW + key_lines, *[_ROW] * len(labels)]) - 1)
    shown = sorted(sorted(in_order, key=lambda label: -furthest[label])[:n], key=in_order.index)

    first = "Others" if own else "All rows"
    wide = canvas.measure(first) + canvas.line
    names = canvas.short_names(shown, width - wide - len(own) * cell - 4)
    left = max(map(canvas.measure, names)) + 4 + wide
    cell = min(3 * cell, (width - left) / max(1, len(own)))
    xs = [left - wide / 2, *(left + cell * (i + 0.5) for i in range(len(own)))]
    for x, heading in zip(xs, [first, *ascii_uppercase], strict=False):
        canvas.write(heading, (x, _ROW / 2), ha="center", weight="bold")
    for row, (label, name) in enumerate(zip(shown, names, strict=True), 1):
        y = _ROW * (row + 0.5)
        canvas.write(name, (0, y))
        for x, positions, rise in zip(xs, [others, *own], [0, *rises[label]], strict=True):
            sign = "▲ " if rise > 0 else "▼ " if rise else ""
            canvas.write(f"{sign}{positions.get(label, '-')}", (x, y), ha="center")
            if rise:
                shade = canvas.color(rise < 0), 0.15 + 0.35 * abs(rise) / max(furthest.values())
                corner = x - cell / 2 + 1, y - 0.45 * _ROW
                ax.add_patch(Rectangle(corner, cell - 2, 0.9 * _ROW, facecolor=shade, linewidth=0))
    y = _ROW * (n + 1) + 0.5
    for text in key:
        canvas.write(text, (0, y), va="top")
        y += len(text.splitlines()) + 0.3
    ax.set_xlim(0, width)
    canvas.span_lines(y)
    canvas.left_out(len(key), len(found["summary"]), "segment")
    canvas.left_out(n, len(labels), "label", "that move most" if own else "that come first")


def _described(found: Plain, letter: str, segment: Plain) -> list[str]:
    first, *rest = rule_pieces(segment["texts"])
    pieces = [f"{letter}: {first}", *rest, f"({counted(segment['n_rows'], 'row')})"]
    if segment["order"] == found["others"]["order"]:  # The table alone would show no difference.
        for one in segment["changes"][:1]:
            pieces.append(
                f"Same order, but {one['share']:.0%} prefer {one['label']} to "
                f"{one['other_label']}, against {one['other_share']:.0%}."
            )
    return pieces


FIGURES: Figures = {"orders": orders}
