"""An explanation for the terminal, as tables that read without a legend, and as a page."""

import base64
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import polars as pl
import polars.selectors as cs
from rich.console import ConsoleOptions, Group, RenderableType
from rich.table import Table
from rich.text import Text

from rankwise.core.wording import counted, percent, shortened
from rankwise.report import Plain, decisions
from rankwise.report.decisions import figures, measured, rate
from rankwise.report.safety import to_csv
from rankwise.report.terminal import plain
from rankwise.report.theme import FRAGILE, render

_BAR_CELLS = 8
_NARROWEST_WITH_BARS = 72
_MOST_TRAITS = {"top": 14, "bottom": 8}
_DRIVERS = ("driver_1", "driver_2", "driver_3")
_COLOURS = {"top": "dark_orange", "bottom": "dodger_blue1"}


def to_terminal(content: Plain, screen: ConsoleOptions) -> RenderableType:
    """Lay out the fields of an explanation's `Content`."""
    top, bottom, outcome = content["top"], content["bottom"], content["outcome"]
    heading = f"{ends_compared(content, 'against')}, by {content['ranked_by']}"
    parts: list[RenderableType] = [plain(heading, "bold")]
    if outcome:
        parts.append(plain(_verdict(outcome, bottom["label"])))
        if any(note.code == "model-already-fitted" for note in content["notes"]):
            caveat = "If the model was trained on these rows, that is too high."
            parts.append(plain(caveat, "bold yellow"))
    cell = "#" if screen.ascii_only else "█"
    rules = _Rules(content, cell if screen.max_width >= _NARROWEST_WITH_BARS else "")
    rules.add_end(top)
    rules.add_end(bottom)
    parts += [rules.table, ""]
    if any(rule["fragile"] for rule in top["summary"] + bottom["summary"]):
        parts += [plain(FRAGILE, "dim"), ""]
    if content["largest_differences"]:
        traits = top["traits"][: _MOST_TRAITS["top"]]
        named = {one.get("column") for trait in traits for one in trait["conditions"]}
        parts += [decisions.largest_differences(content, named), ""]
    if brief := decisions.gains_in_brief(content):
        parts += [plain(brief), ""]
    if audit := content["audit"]:
        parts += [plain(f"Who is in {top['label']}", "bold"), *map(plain, audit["sentences"]), ""]
    if content["scorecard"]:
        cut = content.get("scorecard_cut")
        finds = [plain(scorecard_finds(cut, top["size"]))] if cut else []
        parts += [_scorecard(content["scorecard"]), *finds, ""]
    n_rules, n_significant = (top[key] + bottom[key] for key in ("n_rules", "n_significant"))
    footer = (
        f"The full list has {'' if content['complete'] else 'the strongest '}"
        f"{counted(n_rules, 'rule')}: {top['n_rules']:,} for {top['label']} and "
        f"{bottom['n_rules']:,} for {bottom['label']}, {n_significant:,} of them significant."
    )
    return Group(*parts, plain(footer, "dim"))


class _Rules:
    """One table for all the rules, so that their figures line up."""

    def __init__(self, content: Plain, cell: str) -> None:
        self.outcome, self.nouns, self.cell = content["outcome"], end_nouns(content), cell
        self.table = Table(box=None, show_header=False, pad_edge=False)
        self.table.add_column(overflow="fold")
        self.table.add_column(no_wrap=True)
        self.table.add_column(no_wrap=True)
        self.table.add_column(no_wrap=True, justify="right")
        if self.outcome:
            self.table.add_column(justify="right", max_width=14, overflow="fold")

    def add_end(self, end: Plain) -> None:
        name, together, portrait = end["name"], end["together"], end["portrait"]
        label, them = end["label"], "it" if self.nouns[name] == name else end["label"]
        if together:
            self._add_title(f"What singles out {label}", end["summary"], _what_to_expect(end, them))
        if portrait:
            share, most = percent(portrait[f"coverage_{name}"]), _MOST_TRAITS[name]
            self._add_title(f"Portrait: {share} of {label} meet all of", end["traits"][:most])
            if more := len(end["traits"][most:]):
                self.table.add_row(plain(f"... and {more:,} more", "dim"))
        if end["misses"] is not None and not together:  # The summary has no thresholds.
            nearest = ". Nearest misses:" if end["misses"] else "."
            self._add_title(f"No rule for {label} passes the thresholds{nearest}", end["misses"])
        elif not (together or portrait) and end["leading"]:
            caveat = "" if end["n_significant"] else ", which could be chance"
            self._add_title(f"The strongest rules for {label}{caveat}", end["leading"])

    def _add_title(self, title: str, rules: list[Plain], lead: str = "") -> None:
        headers = [
            plain(f"of the {self.nouns[name]}", f"bold {colour}")
            for name, colour in _COLOURS.items()
        ]
        if rules and "share_all" in rules[0]:
            headers.append(plain("of all", "bold"))
            headers += [plain(measured(self.outcome), "bold")] if self.outcome else []
        self.table.add_row()
        self.table.add_row(plain(title, "bold"), *(headers if rules else ()))
        if lead:
            self.table.add_row(plain(lead, "italic"))
        for rule in rules:
            self._add_rule(rule)

    def _add_rule(self, rule: Plain) -> None:
        cells = [plain(rule["rule"]) + Text(" (fragile)" * rule["fragile"], "yellow")]
        for name, colour in _COLOURS.items():
            share = rule[f"coverage_{name}"]
            bar = (self.cell * round(share * _BAR_CELLS)).ljust(_BAR_CELLS * len(self.cell))
            cells.append(Text.assemble(f"{percent(share):>4} ", (bar, colour)))
        if "share_all" in rule:
            cells.append(plain(percent(rule["share_all"])))
            cells += [plain(rate(self.outcome, rule["outcome_rate"]))] if self.outcome else []
        self.table.add_row(*cells)


def _what_to_expect(end: Plain, them: str) -> str:
    """The coverage and precision of an end's summary: on new rows first, where that is known."""
    together, are_several = end["together"], len(end["summary"]) > 1
    coverage, precision = percent(together["coverage"]), percent(together["precision"])
    if together["expected_coverage"] is None or together["expected_precision"] is None:
        return (
            f"{'Together these rules cover' if are_several else 'This rule covers'} {coverage} of "
            f"{end['label']}, and {precision} of the rows that match are in {them}."
        )
    return (
        f"On new rows, expect {'these rules' if are_several else 'this rule'} to cover "
        f"{percent(together['expected_coverage'])} of {end['label']}, and "
        f"{percent(together['expected_precision'])} of the rows that match to be in {them} "
        f"(here: {coverage} and {precision})."
    )


def _verdict(outcome: Plain, label: str) -> str:
    auc, correlation = outcome["auc"], outcome["correlation"]
    top, bottom, overall = (rate(outcome, outcome[k]) for k in ("top", "bottom", "overall"))
    within = f" within each {outcome['group']}" if outcome["group"] else ""
    quality = f" AUC {auc:.2f}{within}." if auc is not None else ""
    quality += f" Rank correlation {correlation:.2f}{within}." if correlation is not None else ""
    rates = f"{top} in the top, {bottom} in {label}, {overall} in all"
    return f"{measured(outcome)}: {rates}.{quality}"


def _scorecard(lines: list[Plain]) -> Table:
    table = figures("The scorecard, fitted on all rows", "points")
    for line in lines:
        table.add_row(plain(line["rule"]), f"{line['points']:+d}")
    return table


@dataclass(frozen=True)
class Extras:
    """What a page shows beside an explanation's content. None of it is in a saved file."""

    rows: pl.DataFrame | None = None  # The first rows of the top, as `to_frame` gives them.
    sql: str | None = None  # Selects the rows that meet a summary rule of the top.
    dialect: str = "standard"
    rules_by_column: Mapping[str, int] = field(default_factory=dict)  # In the full list.
    # Rewrites the `options` in a sentence as the reader would give them, such as with flags.
    advise: Callable[[str], str] = str


def to_page(content: Plain, details: Plain, extras: Extras | None = None) -> str:
    """The whole report, from the fields of `Content` and `Details`. It repeats byte for byte."""
    extras, cuts = extras or Extras(), decisions.main_gains(content)
    return render(
        "explanation/page.html",
        content=content,
        details=details,
        extras=extras,
        ends=[content["top"], content["bottom"]],
        nouns=end_nouns(content),
        compared=ends_compared(content, "and"),
        outcome=content["outcome"],
        notes=content["notes"],
        warnings=[note for note in content["notes"] if note.severity == "warning"],
        advise=extras.advise,
        reasons={rule["rule"]: rule for rule in content["top"]["summary"]},
        listing=None if extras.rows is None else _listing(extras.rows, content),
        scorecard_finds=scorecard_finds,
        gains=decisions.gains_cells(content, cuts) if cuts else None,
        gains_in_brief=decisions.gains_in_brief(content),
    )


def _listing(rows: pl.DataFrame, content: Plain) -> Plain:
    """The rows' cells, and apart from those their probabilities and drivers."""
    for column in rows.select(cs.nested() | cs.binary() | cs.object()):  # An id can be anything.
        rows = rows.with_columns(pl.Series(column.name, list(map(str, column.to_list()))))
    texts = pl.col(pl.String, pl.Categorical, pl.Enum).cast(pl.String)
    rows = rows.with_columns(texts.map_elements(shortened, pl.String))
    shown = rows.with_columns(pl.col(pl.Float32).cast(pl.String).cast(pl.Float64)).fill_nan(None)
    is_yes_or_no = bool(content["outcome"]) and content["outcome"]["positive"] is not None
    has_probabilities = bool(content["drivers"]) and is_yes_or_no and "probability" in shown
    ours = ["fragile", *_DRIVERS] if content["drivers"] else []  # An older file lists none.
    cells = shown.drop(ours + ["probability"] * has_probabilities)
    return {
        "identifier": cells.columns[0] if cells.columns[-1] == "row" else "Row",
        "columns": cells.columns[4:],
        "rows": cells.rows(),
        "probabilities": shown["probability"].to_list() if has_probabilities else None,
        "drivers": shown.select(_DRIVERS).rows() if ours else None,
        # The byte order mark tells Excel that the file is UTF-8.
        "csv": base64.b64encode(to_csv(rows).encode("utf-8-sig")).decode(),
    }


def scorecard_finds(cut: Plain, n_top: int) -> str:
    side = "more" if cut["is_least"] else "fewer"
    return (
        f"A cut-off of {cut['points']:,} points or {side} selects "
        f"{counted(cut['n_selected'], 'row')}. It finds {cut['n_found']:,} of the {n_top:,} in the "
        f"top, and misses {n_top - cut['n_found']:,}."
    )


def end_nouns(content: Plain) -> dict[str, str]:
    """Each end in one word, such as "top", "rest" or "band", for where its label is too long."""
    labels = {name: content[name]["label"] for name in ("top", "bottom")}
    return {k: text[4:] if text.startswith("the ") else "band" for k, text in labels.items()}


def ends_compared(content: Plain, joint: str) -> str:
    """Such as "The top 50 against positions 51 to 200 of 2,000 rows"."""
    nouns, (top, bottom) = end_nouns(content), (content["top"], content["bottom"])
    first, second = (f"{end['label']} {end['size']:,}" for end in (top, bottom))
    if nouns["top"] != "top":
        first, second = (f"the {e['size']:,} {nouns[e['name']]}" for e in (top, bottom))
    elif nouns["bottom"] == "rest":
        second = f"the rest ({bottom['size']:,})"
    elif nouns["bottom"] == "band":
        second = f"the band of {bottom['label']} ({counted(bottom['size'], 'row')}), out"
    return f"T{first[1:]} {joint} {second} of {counted(content['n_rows'], 'row')}"
