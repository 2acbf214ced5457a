"""The figures of how an order differs: between two rankings, and between segments."""

from itertools import accumulate
from string import ascii_uppercase

from rankwise.core.wording import counted, rule_pieces
from rankwise.report import Plain, segments
from rankwise.report.figures.canvas import LITERAL, Canvas

_LISTS = {"entered": "Entered", "left": "Left", "rose": "Rose", "fell": "Fell"}
_MOST_MOVES = 5  # In each list.
_ROW = 1.5  # In lines of text.


def moves(canvas: Canvas, content: Plain) -> None:
    """A bar for the places that each listed row gained or lost. Without rows, only their counts."""
    ax, top = canvas.ax, content["n_top_before"]
    title = f"Of the old top {top:,}, {content['n_stayed']:,} stayed"
    lists = {name: content["lists"][name] for name in _LISTS if content["lists"][name]}
    canvas.without_frame()
    canvas.label(title=title, x="Places lost and gained" if lists else "Rows")
    ax.set_xticks([])
    if not lists:
        _draw_counts(canvas, content)
        return
    sections = _sections_that_fit(canvas, content, lists)
    places = canvas.name_sections(sections)
    drawn = [
        pair
        for rows, ys in zip(lists.values(), places, strict=False)
        for pair in zip(rows, ys, strict=False)
    ]
    changes, texts = [row["change"] or 0 for row, _ in drawn], [_moved(row) for row, _ in drawn]
    colors = [canvas.color(change < 0) for change in changes]
    ax.barh([y for _, y in drawn], changes, 0.7, color=colors)
    ax.axvline(0, color=canvas.ink, linewidth=0.6)
    low, high = min([*changes, -1]), max([*changes, 1])
    for_bars = max(0.2, 1 - (max(map(canvas.measure, texts), default=0) + 4) / canvas.width)
    ax.set_xlim(low, right := low + (high - low) / for_bars)
    for text, (_, y) in zip(texts, drawn, strict=True):
        canvas.write(text, (right, y), ha="right", annotation_clip=False)
    canvas.left_out(len(places), len(lists), "list")


def _sections_that_fit(canvas: Canvas, content: Plain, lists: Plain) -> dict[str, list[str]]:
    """Under a heading for each list, the ids of its first rows. Each id may take two lines."""
    ids = list(dict.fromkeys(row["id"] for rows in lists.values() for row in rows[:_MOST_MOVES]))
    names = dict(zip(ids, canvas.short_names(ids, 0.75 * canvas.width), strict=True))
    room = canvas.room
    for most in range(_MOST_MOVES, 0, -1):
        sections = {}
        for name, rows in lists.items():
            part = f"{most} of " * (content[f"n_{name}"] > most) + f"{content[f'n_{name}']:,}"
            sections[f"{_LISTS[name]}: {part}"] = [names[row["id"]] for row in rows[:most]]
        if sum(row.lines for row in canvas.section_rows(sections)) <= room:
            break
    return sections


def _moved(row: Plain) -> str:
    before, after = (f"{row[key]:,}" if row[key] else "absent" for key in ("before", "after"))
    return f"{before} to {after}"


def _draw_counts(canvas: Canvas, content: Plain) -> None:
    names = ["stayed", "entered", "left"]
    counts = [content[f"n_{name}"] for name in names]
    bars = canvas.ax.barh(range(len(names)), counts, 0.6, color=canvas.color(0))
    canvas.ax.bar_label(bars, fmt="{:,.0f}", padding=2, fontsize="small", **LITERAL)
    canvas.ax.set_xlim(0, 1.25 * max(*counts, 1))
    canvas.name_rows([name.capitalize() for name in names])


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
