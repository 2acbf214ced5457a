"""The figure of a comparison: who entered, left, rose and fell."""

from rankwise.report import Plain
from rankwise.report.figures.base import Figures
from rankwise.report.figures.canvas import LITERAL, Canvas

_LISTS = {"entered": "Entered", "left": "Left", "rose": "Rose", "fell": "Fell"}
_MOST_MOVES = 5  # In each list.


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


FIGURES: Figures = {"moves": moves}
