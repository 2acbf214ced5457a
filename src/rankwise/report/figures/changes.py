"""The figures of how an order differs: between two rankings, and between segments."""

from itertools import accumulate
from string import ascii_uppercase

from rankwise.core.wording import counted
from rankwise.report import Plain, segments
from rankwise.report.figures.canvas import LITERAL, Canvas, joined_by_and

_LISTS = {"entered": "Entered", "left": "Left", "rose": "Rose most", "fell": "Fell most"}
_MOST_MOVES = 8  # In each list.
_ROW = 1.5  # In lines of text.


def moves(canvas: Canvas, content: Plain) -> None:
    """An arrow from each row's old position to its new one. Without rows, only their counts."""
    ax, top = canvas.ax, content["n_top_before"]
    title = f"Of the old top {top:,}, {content['n_stayed']:,} stayed"
    lists = {name: content["lists"][name] for name in _LISTS if content["lists"][name]}
    canvas.without_frame()
    if not lists:
        canvas.label(title=title, x="Rows")
        _draw_counts(canvas, content)
        return
    ax.set_xscale("log")
    ax.xaxis.set_major_formatter("{x:,.0f}")
    ax.minorticks_off()
    ax.set_xlim(0.8, 1.25 * max(content["n_before"], content["n_after"]))
    marks = {
        "before": {"marker": "o", "color": canvas.ink, "fillstyle": "none", "markersize": 4},
        "rose to": {"marker": "<", "color": canvas.color(0), "markersize": 5},
        "fell to": {"marker": ">", "color": canvas.color(1), "markersize": 5},
    }
    handles = [ax.plot([], [], linestyle="", **style)[0] for style in marks.values()]
    cut = ax.axvline(content["n_top_after"] + 0.5, color=canvas.ink, linestyle=":", linewidth=0.8)
    canvas.legend([*handles, cut], [*marks, "top ends"])
    canvas.label(title=title, x="Position")

    most = max(1, min(_MOST_MOVES, int((canvas.room / len(lists) - 1.5) / 1.1)))
    sections = {}
    for name, rows in lists.items():
        ids = canvas.short_names([row["id"] for row in rows[:most]], 0.4 * canvas.width)
        sections[f"{_LISTS[name]} ({len(ids)} of {content[f'n_{name}']:,})"] = ids
    places = canvas.name_sections(sections)
    for (name, rows), ys in zip(lists.items(), places, strict=False):
        style = marks["rose to" if name in ("entered", "rose") else "fell to"]
        for row, y in zip(rows, ys, strict=False):
            before, after = row["before"], row["after"]
            if before and after:
                ax.plot([before, after], [y, y], "-", color=style["color"], linewidth=1)
            else:
                word = "gone" if before else "new"
                canvas.write(word, (before or after, y), (5, 0), fontsize="x-small")
            for position, mark in ((before, marks["before"]), (after, style)):
                if position:
                    ax.plot(position, y, **mark)
    canvas.left_out(len(places), len(lists), "list")


def _draw_counts(canvas: Canvas, content: Plain) -> None:
    names = ["stayed", "entered", "left"]
    counts = [content[f"n_{name}"] for name in names]
    bars = canvas.ax.barh(range(len(names)), counts, 0.6, color=canvas.color(0))
    canvas.ax.bar_label(bars, fmt="{:,.0f}", padding=2, fontsize="small", **LITERAL)
    canvas.ax.set(xlim=(0, 1.25 * max(*counts, 1)), xticks=[])
    canvas.name_rows([name.capitalize() for name in names])


def orders(canvas: Canvas, found: Plain) -> None:
    """A table of each label's position in each segment, shaded by how far it moved, and a key."""
    from matplotlib.patches import Rectangle

    ax, labels = canvas.ax, found["labels"]
    canvas.label(title=segments.headline(found))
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
    cell = min(2 * cell, (width - left) / max(1, len(own)))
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
    first, *rest = joined_by_and(segment["texts"])
    pieces = [f"{letter}: {first}", *rest, f"({counted(segment['n_rows'], 'row')})"]
    if segment["order"] == found["others"]["order"]:  # The table alone would show no difference.
        for one in segment["changes"][:1]:
            pieces.append(
                f"Same order, but {one['share']:.0%} prefer {one['label']} to "
                f"{one['other_label']}, against {one['other_share']:.0%}."
            )
    return pieces
