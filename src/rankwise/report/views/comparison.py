"""A comparison of two rankings, for the terminal and as one HTML file."""

from rich.console import ConsoleOptions, Group, RenderableType
from rich.text import Text

from rankwise.core.wording import counted, percent
from rankwise.report import Plain
from rankwise.report.page import cell, render
from rankwise.report.terminal import headless_table, plain
from rankwise.report.views import explanation

_N_IN_TERMINAL = 3
_ON_PASSING = "Rises and falls count the rows in both rankings, and ties at their mean place."
_TITLES = {
    "entered": "Entered the top",
    "left": "Left the top",
    "rose": "Rose the most",
    "fell": "Fell the most",
}


def to_terminal(content: Plain, screen: ConsoleOptions) -> RenderableType:
    parts: list[RenderableType] = [Text(_on_top(content), "bold"), Text(_on_order(content))]
    parts.append(plain(f"{_heading(content)}.", "dim"))
    if explained := content["explained"]:
        parts.append("")
        top, bottom = explained["top"]["label"], explained["bottom"]["label"]
        if explanation.ends_differ(explained):
            parts.append(explanation.to_terminal(explained, screen, has_page=False))
            parts += [plain(text, "dim") for text in _on_changes(content)]
        else:
            parts.append(Text(f"Nothing tells {top} from {bottom} better than chance."))
    if on_movers := _on_movers(content):
        parts.append(Text(" ".join(on_movers)))
    return Group(*parts, *_first_rows(content))


def _first_rows(content: Plain) -> list[RenderableType]:
    lists = {name: rows[:_N_IN_TERMINAL] for name, rows in content["lists"].items() if rows}
    table = headless_table(3)
    for name, rows in lists.items():
        total = content[f"n_{name}"]
        some = f" ({len(rows)} of {total:,})" if total > len(rows) else ""
        table.add_row(_TITLES[name] + some, "before", "after", "move", style="bold")
        for row in rows:
            table.add_row(plain(f"  {row['id']}"), *_cells(row))
    return ["", table, *(Text(text, "dim") for text in _on_passing(lists))] if lists else []


def to_page(content: Plain) -> str:
    explained = content["explained"]
    return render(
        "comparison/page.html",
        content=content,
        heading=_heading(content),
        on_top=_on_top(content),
        on_order=_on_order(content),
        on_movers=_on_movers(content),
        changed=_changed_columns(content),
        on_changes=_on_changes(content),
        on_passing=_on_passing(content["lists"]),
        ends=[explained["top"], explained["bottom"]] if explained else [],
        titles=_TITLES,
        cells=_cells,
        notes=content["notes"],
    )


def _heading(content: Plain) -> str:
    return (
        f"{counted(content['n_before'], 'row')} before and {content['n_after']:,} after, "
        f"{content['n_shared']:,} in both, by {content['ranked_by']}"
    )


def _on_top(content: Plain) -> str:
    before, after = content["n_top_before"], content["n_top_after"]
    size = "" if before == after else f" The new top has {counted(after, 'row')}."
    return (
        f"Of the old top {before:,}, {content['n_stayed']:,} stayed "
        f"({percent(content['overlap'])}) and {content['n_left']:,} left, while "
        f"{content['n_entered']:,} entered.{size}"
    )


def _on_order(content: Plain) -> str:
    if content["tau"] is None:
        return "The orders cannot be compared, because the rows in both all tie in one of them."
    tau = content["tau"]
    shown = "above 0.99" if 0.995 <= tau < 1 else f"{tau:z.2f}"
    return f"Kendall's tau is {shown}, where 1 is the same order and 0 an unrelated one."


def _on_movers(content: Plain) -> list[str]:
    """The notes without which the rules would be misread. Advice on options is left to the list."""
    codes = ("positions-only", "rows-displaced", "moves-one-sided")
    return [note.partition(" If there")[0] for note in content["notes"] if note.code in codes]


def _changed_columns(content: Plain) -> list[str]:
    notes = [note for note in content["notes"] if note.code == "columns-changed"]
    return [name for note in notes for name in note.columns]


def _on_changes(content: Plain) -> list[str]:
    """How to read a rule on a column's change, whose sign need not be that of the row's move."""
    explained = content["explained"]
    rules = explained["top"]["summary"] + explained["bottom"]["summary"] if explained else []
    named = {one.get("column") for rule in rules for one in rule["conditions"]}
    changed = [name for name in _changed_columns(content) if f"change in {name}" in named]
    return [
        f"A change in {name!r} is its new value minus its old one. Below 0, that number "
        "got smaller, whether the row went up or down."
        for name in changed[:1]
    ]


def _on_passing(lists: dict[str, list[Plain]]) -> list[str]:
    """Why a move is not the difference of the two positions, if any is not."""
    rows = (row for rows in lists.values() for row in rows)
    return [_ON_PASSING] * any(_move(row) != row["change"] for row in rows)


def _move(row: Plain) -> float | None:
    """The figure by which the row's list is sorted."""
    move: float | None = row.get("passed", row["change"])
    return move


def _cells(row: Plain) -> list[str]:
    positions = ["absent" if row[key] is None else f"{row[key]:,}" for key in ("before", "after")]
    move = _move(row)
    return [*positions, f"{'up' if move > 0 else 'down'} {cell(abs(move))}" if move else ""]
