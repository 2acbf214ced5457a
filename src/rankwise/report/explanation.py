"""An explanation for the terminal, as tables that read without a legend, and as a page."""

import base64
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import polars as pl
import polars.selectors as cs
from rich.cells import cell_len
from rich.console import ConsoleOptions, Group, RenderableType
from rich.constrain import Constrain
from rich.styled import Styled
from rich.text import Text

from rankwise.core.wording import counted, percent, shortened
from rankwise.report import Plain, decisions
from rankwise.report.decisions import measured, rate
from rankwise.report.safety import to_csv
from rankwise.report.terminal import WrappedRule, plain
from rankwise.report.theme import FRAGILE, render

_WIDEST = 100  # On a wider screen, the figures would stand too far from their rules.
_MOST_TRAITS = _MOST_DIFFERENCES = 3
_DRIVERS = ("driver_1", "driver_2", "driver_3")
_COLOURS = {"top": "dark_orange", "bottom": "dodger_blue1"}


def to_terminal(content: Plain, screen: ConsoleOptions) -> RenderableType:
    """Lay out the fields of an explanation's `Content` on about one screen. The page has more."""
    top, bottom, outcome = content["top"], content["bottom"], content["outcome"]
    lines = _Lines(content, screen.max_width)
    if doubt := _doubt(content):
        lines.say(f"{doubt}.", "bold yellow")
    lines.say(f"{ends_compared(content, 'against')}, by {content['ranked_by']}", "bold")
    lines.add_end(top)
    lines.add_end(bottom)
    if largest := content["largest_differences"][:_MOST_DIFFERENCES]:
        lines.add_differences(top["label"], largest)
    if audit := content["audit"]:
        lines.start(f"Who is in {top['label']}", {})
        lines.say(" ".join(audit["sentences"]))
    if content["scorecard"]:
        lines.add_scorecard(content["scorecard"])
        if cut := content.get("scorecard_cut"):
            lines.say(scorecard_finds(cut, top["size"]))
    lines.say("")
    if outcome:
        lines.say(_verdict(outcome, bottom["label"]))
        if _has_note(content, "model-already-fitted"):
            lines.say("If the model was trained on these rows, that is too high.", "bold yellow")
    if brief := decisions.gains_in_brief(content, (0.1,)):
        lines.say(brief)
    if any(rule["fragile"] for end in _led_by(content) for rule in end["summary"]):
        lines.say(FRAGILE, "dim")
    n_rules, n_significant = (top[key] + bottom[key] for key in ("n_rules", "n_significant"))
    lines.say(
        f"The full list has {'' if content['complete'] else 'the strongest '}"
        f"{counted(n_rules, 'rule')}, {n_significant:,} significant. The report shows more.",
        "dim",
    )
    return Constrain(Group(*lines.parts), _WIDEST)


class _Lines:
    """Sentences of the full width, between rules that have their figures at the right."""

    def __init__(self, content: Plain, width: int) -> None:
        self.content, self.outcome, self.nouns = content, content["outcome"], end_nouns(content)
        self.width, self.parts, self.sizes = width, list[RenderableType](), list[int]()

    def say(self, text: str, style: str = "") -> None:
        self.parts.append(plain(text, style))

    def start(self, title: str, headings: Mapping[str, str]) -> None:
        """Begin a section. Each heading of a column of figures has a colour, or ""."""
        self.sizes = [max(cell_len(heading), len("100%")) for heading in headings]
        cells = [plain(heading, colour) for heading, colour in headings.items()]
        self.say("")
        self.parts.append(Styled(WrappedRule([title], figures=self._aligned(cells)), "bold"))

    def add_end(self, end: Plain) -> None:
        label, together, portrait = end["label"], end["together"], end["portrait"]
        if end in _led_by(self.content):
            self._add_rules(f"What singles out {label}", end["summary"])
            self.say(_what_to_expect(end, self.nouns[end["name"]]), "italic")
        elif together:
            self.say("")
            self.say(
                f"Nothing singles out {label}: {percent(together['share_all'])} of all rows meet "
                "its rules, which only tell it from the other end."
            )
        elif portrait and (end["name"] == "top" or self.nouns["bottom"] not in ("band", "rest")):
            self._add_rules(f"Common in {label}", end["traits"][:_MOST_TRAITS])
        elif end["misses"] is not None:  # The summary has no thresholds.
            self.say("")
            self.say(f"No rule for {label} passes the thresholds.")
            if end["misses"]:
                self._add_rules("Nearest misses", end["misses"])
        elif end["leading"] and not portrait:
            self._add_rules(f"The strongest rules for {label}", end["leading"])
            if not end["n_significant"]:
                self.say("These could be chance.", "italic")

    def add_differences(self, label: str, differences: list[Plain]) -> None:
        headings = {f"of {self.nouns['top']}": _COLOURS["top"], "of all others": ""}
        self.start(f"What differs most in {label}", headings)
        for one in differences:
            self._add_rule([one["condition"]], map(percent, (one["share_top"], one["share_rest"])))

    def add_scorecard(self, lines: list[Plain]) -> None:
        self.start("The scorecard, fitted on all rows", {"points": ""})
        for line in lines:
            self._add_rule(line["rule"].split(" and "), [f"{line['points']:+d}"])

    def _add_rules(self, title: str, rules: list[Plain]) -> None:
        headings = {f"of {self.nouns[name]}": colour for name, colour in _COLOURS.items()}
        keys = ["coverage_top", "coverage_bottom"]
        if "share_all" in rules[0]:
            headings["of all"], keys = "", [*keys, "share_all"]
        if is_rated := self.outcome and "share_all" in keys:
            fits = cell_len(measured(self.outcome)) <= self.width // 6
            headings[measured(self.outcome) if fits else "outcome"] = ""
        self.start(title, headings)
        for rule in rules:
            cells = [percent(rule[key]) for key in keys]
            cells += [rate(self.outcome, rule["outcome_rate"])] if is_rated else []
            self._add_rule(rule["texts"], cells, rule["fragile"])

    def _add_rule(self, conditions: list[str], cells: Iterable[str], fragile: bool = False) -> None:
        figures = self._aligned(map(plain, cells))
        self.parts.append(WrappedRule(conditions, fragile=fragile, figures=figures))

    def _aligned(self, cells: Iterable[Text]) -> Text:
        pairs = zip(cells, self.sizes, strict=True)
        return Text().join(Text(" " * max(1, n + 2 - one.cell_len)) + one for one, n in pairs)


def _has_note(content: Plain, code: str) -> bool:
    return any(note.code == code for note in content["notes"])


def _doubt(content: Plain) -> str | None:
    """What must be said before any rule: that the ranking fails the test against its outcome."""
    if _has_note(content, "no-better-than-chance"):
        return f"The ranking predicts {content['outcome']['target']} no better than chance"
    if _has_note(content, "ranking-reversed"):
        return f"The ranking runs the wrong way round for {content['outcome']['target']}"
    return None


def _led_by(content: Plain) -> list[Plain]:
    """The ends whose summary is an answer. Beside a band, rules that most rows meet are not."""
    most = 0.5 if end_nouns(content)["bottom"] == "band" else 1
    ends = content["top"], content["bottom"]
    return [end for end in ends if end["summary"] and end["together"]["share_all"] <= most]


def _what_to_expect(end: Plain, noun: str) -> str:
    """The coverage and precision of an end's summary: on new rows, where that is known."""
    together = end["together"]
    coverage, precision = together["expected_coverage"], together["expected_precision"]
    among = "in it" if noun in ("top", "bottom", "band") else noun
    if coverage is None or precision is None:
        return (
            f"Here, {percent(together['coverage'])} of the {noun} match, and "
            f"{percent(together['precision'])} of matches are {among}."
        )
    return (
        f"On new rows, expect {percent(coverage)} of the {noun} to match, and "
        f"{percent(precision)} of matches to be {among}."
    )


def _verdict(outcome: Plain, label: str) -> str:
    auc, correlation = outcome["auc"], outcome["correlation"]
    top, bottom, overall = (rate(outcome, outcome[k]) for k in ("top", "bottom", "overall"))
    within = f" within each {outcome['group']}" if outcome["group"] else ""
    quality = f" AUC {auc:.2f}{within}." if auc is not None else ""
    quality += f" Rank correlation {correlation:.2f}{within}." if correlation is not None else ""
    rates = f"{top} in the top, {bottom} in {label}, {overall} in all"
    return f"{measured(outcome)}: {rates}.{quality}"


@dataclass(frozen=True)
class Extras:
    """What a page shows beside an explanation's content. None of it is in a saved file."""

    rows: pl.DataFrame | None = None  # The first rows of the top, as `to_frame` gives them.
    sql: str | None = None  # Selects the rows that meet a summary rule of the top.
    dialect: str = "standard"
    rules_by_column: Mapping[str, int] = field(default_factory=dict)  # In the full list.
    # By the text of a condition: the columns that it reads, and its SQL if that can be given.
    conditions: Mapping[str, tuple[tuple[str, ...], str | None]] = field(default_factory=dict)


def to_page(content: Plain, details: Plain, extras: Extras | None = None) -> str:
    """The whole report, from the fields of `Content` and `Details`. It repeats byte for byte."""
    extras, cuts = extras or Extras(), decisions.main_gains(content)
    ends = [content["top"], content["bottom"]]
    summary = {(rule["end"], frozenset(rule["texts"])): rule for e in ends for rule in e["summary"]}
    others = [r for r in details["strongest"] if (r["end"], frozenset(r["texts"])) not in summary]
    return render(
        "explanation/page.html",
        content=content,
        details=details,
        extras=extras,
        ends=ends,
        led_by=_led_by(content),
        headline=_headline(content),
        doubt=_doubt(content),
        summary_rules=list(summary.values()),
        other_rules=others,
        condition_numbers={text: k for k, text in enumerate(extras.conditions)},
        nouns=end_nouns(content),
        compared=ends_compared(content, "and"),
        outcome=content["outcome"],
        notes=content["notes"],
        warnings=[note for note in content["notes"] if note.severity == "warning"],
        reasons={rule["rule"]: rule for rule in content["top"]["summary"]},
        listing=None if extras.rows is None else _listing(extras.rows, content, details),
        scorecard_finds=scorecard_finds,
        gains=decisions.gains_cells(content, cuts) if cuts else None,
        gains_in_brief=decisions.gains_in_brief(content),
        gains_curve=decisions.gains_curve(content),
    )


def _headline(content: Plain) -> str:
    """It claims no more than the tests under it."""
    if doubt := _doubt(content):
        return doubt
    are_small = _has_note(content, "ends-too-small")
    if found := _led_by(content):
        is_firm = all(any(not rule["fragile"] for rule in end["summary"]) for end in found)
        labels = " and ".join(end["label"] for end in found)
        return f"What {'sets' if is_firm and not are_small else 'may set'} {labels} apart"
    if ends_differ(content):
        return "The ends differ, but no short summary singles one out"
    return "The ends are too small to tell" if are_small else "Nothing stands out from chance"


def _listing(rows: pl.DataFrame, content: Plain, details: Plain) -> Plain:
    """The rows' cells, and apart from those their probabilities, points and drivers."""
    for column in rows.select(cs.nested() | cs.binary() | cs.object()):  # An id can be anything.
        rows = rows.with_columns(pl.Series(column.name, list(map(str, column.to_list()))))
    texts = pl.col(pl.String, pl.Categorical, pl.Enum).cast(pl.String)
    rows = rows.with_columns(texts.map_elements(shortened, pl.String))
    shown = rows.with_columns(pl.col(pl.Float32).cast(pl.String).cast(pl.Float64)).fill_nan(None)
    is_yes_or_no = bool(content["outcome"]) and content["outcome"]["positive"] is not None
    has_probabilities = bool(content["drivers"]) and is_yes_or_no and "probability" in shown
    ours = ["fragile", *_DRIVERS] if content["drivers"] else []  # An older file lists none.
    has_points = bool(ours and content.get("scorecard_cut")) and "points" in shown
    cells = shown.drop(ours + ["probability"] * has_probabilities + ["points"] * has_points)
    settings = details["settings"]
    theirs = {rows.columns[0]: settings.get("id"), "score": content["basis"].get("ranked_by")}
    for ours_name, name in theirs.items():
        rows = rows.rename({ours_name: name}) if name and name not in rows else rows
    return {
        "identifier": settings.get("id", cells.columns[0] if cells.columns[-1] == "row" else "Row"),
        "score": theirs["score"] or ("Rank" if "rank" in settings else "Score"),
        "columns": cells.columns[4:],
        "points": shown["points"].to_list() if has_points else None,
        "rows": cells.rows(),
        "probabilities": shown["probability"].to_list() if has_probabilities else None,
        "drivers": shown.select(_DRIVERS).rows() if ours else None,
        # The byte order mark tells Excel that the file is UTF-8.
        "csv": base64.b64encode(to_csv(rows).encode("utf-8-sig")).decode(),
    }


def scorecard_finds(cut: Plain, n_top: int) -> str:
    side = "more" if cut["is_least"] else "fewer"
    return (
        f"A cut-off of {counted(cut['points'], 'point')} or {side} selects "
        f"{counted(cut['n_selected'], 'row')}. It finds {cut['n_found']:,} of the {n_top:,} in the "
        f"top, and misses {n_top - cut['n_found']:,}."
    )


def ends_differ(content: Plain) -> bool:
    """Whether anything tells one end from the other better than chance."""
    ends = content["top"], content["bottom"]
    return any(end["n_significant"] or end["summary"] or end["portrait"] for end in ends)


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
