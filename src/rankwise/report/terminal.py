"""An explanation as a few short tables that read without a legend."""

import io
from dataclasses import dataclass

from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.table import Table
from rich.text import Text

from rankwise.core.wording import counted, percent
from rankwise.report import Plain
from rankwise.report.phrases import end_nouns, ends_compared, scorecard_finds
from rankwise.report.safety import printable

PLAIN_WIDTH = 120
_BAR_CELLS = 8
_NARROWEST_WITH_BARS = 72
_MOST_TRAITS = {"top": 14, "bottom": 8}
_FRAGILE = 0.8  # A stability below this is shown.
_COLOURS = {"top": "dark_orange", "bottom": "dodger_blue1"}


def to_text(view: object) -> str:
    """Lay out what rich can show as plain text, the same on every terminal."""
    text = io.StringIO()
    Console(file=text, width=PLAIN_WIDTH, color_system=None, force_jupyter=False).print(view)
    return "\n".join(line.rstrip() for line in text.getvalue().splitlines())


@dataclass(frozen=True)
class SummaryView:
    """What rich prints for an explanation. A command prints the warnings apart, with its notes."""

    content: Plain
    with_warnings: bool

    def __rich_console__(self, console: Console, screen: ConsoleOptions) -> RenderResult:
        yield render(self.content, screen)
        for note in self.content["notes"] if self.with_warnings else ():
            if note.severity == "warning":
                yield _text(f"Warning: {note}", "bold yellow")


def render(content: Plain, screen: ConsoleOptions) -> RenderableType:
    """Lay out the fields of an explanation's `Content`."""
    top, bottom, outcome = content["top"], content["bottom"], content["outcome"]
    heading = f"{ends_compared(content, 'against')}, by {content['ranked_by']}"
    parts: list[RenderableType] = [_text(heading, "bold")]
    if outcome:
        parts.append(_text(_verdict(outcome, bottom["label"])))
        if any(note.code == "model-already-fitted" for note in content["notes"]):
            caveat = "If the model was trained on these rows, that is too high."
            parts.append(_text(caveat, "bold yellow"))
    cell = "#" if screen.ascii_only else "█"
    rules = _Rules(content, cell if screen.max_width >= _NARROWEST_WITH_BARS else "")
    rules.add_end(top)
    rules.add_end(bottom)
    parts += [rules.table, ""]
    if content["scorecard"]:
        cut = content.get("scorecard_cut")
        finds = [_text(scorecard_finds(cut, top["size"]))] if cut else []
        parts += [_scorecard(content["scorecard"]), *finds, ""]
    n_rules, n_significant = (top[key] + bottom[key] for key in ("n_rules", "n_significant"))
    footer = (
        f"The full list has {'' if content['complete'] else 'the strongest '}"
        f"{counted(n_rules, 'rule')}: {top['n_rules']:,} for {top['label']} and "
        f"{bottom['n_rules']:,} for {bottom['label']}, {n_significant:,} of them significant."
    )
    return Group(*parts, _text(footer, "dim"))


class _Rules:
    """One table for all the rules, so that their figures line up."""

    def __init__(self, content: Plain, cell: str) -> None:
        self.outcome, self.nouns, self.cell = content["outcome"], end_nouns(content), cell
        self.stable = "Chosen again" if content["resamples_choose_again"] else "Still significant"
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
            self._add_title(f"What singles out {label}", end["summary"])
            self.table.add_row(
                _text(
                    f"{'Together they cover' if end['summary'][1:] else 'It covers'} "
                    f"{percent(together['coverage'])} of {label}, and "
                    f"{percent(together['precision'])} of the rows that match are in {them}.",
                    "dim",
                )
            )
            self._add_stability([rule.get("stability", 1) for rule in end["summary"]])
        if portrait:
            share, most = percent(portrait[f"coverage_{name}"]), _MOST_TRAITS[name]
            self._add_title(f"Portrait: {share} of {label} meet all of", end["traits"][:most])
            if more := len(end["traits"][most:]):
                self.table.add_row(_text(f"... and {more:,} more", "dim"))
        if end["misses"] is not None and not together:  # The summary has no thresholds.
            nearest = ". Nearest misses:" if end["misses"] else "."
            self._add_title(f"No rule for {label} passes the thresholds{nearest}", end["misses"])
        elif not (together or portrait) and end["leading"]:
            caveat = "" if end["n_significant"] else ", which could be chance"
            self._add_title(f"The strongest rules for {label}{caveat}", end["leading"])

    def _add_stability(self, shares: list[float]) -> None:
        if min(shares) < _FRAGILE:
            *others, last = map(percent, shares)
            each = f"{', '.join(others)} and {last}" if others else last
            text = f"{self.stable} in {each} of resamples, so other rules may do as well."
            self.table.add_row(_text(text, "dim"))

    def _add_title(self, title: str, rules: list[Plain]) -> None:
        headers = [
            _text(f"of the {self.nouns[name]}", f"bold {colour}")
            for name, colour in _COLOURS.items()
        ]
        if rules and "share_all" in rules[0]:
            headers.append(_text("of all", "bold"))
            headers += [_text(_measured(self.outcome), "bold")] if self.outcome else []
        self.table.add_row()
        self.table.add_row(_text(title, "bold"), *(headers if rules else ()))
        for rule in rules:
            self._add_rule(rule)

    def _add_rule(self, rule: Plain) -> None:
        cells = [_text(rule["rule"])]
        for name, colour in _COLOURS.items():
            share = rule[f"coverage_{name}"]
            bar = (self.cell * round(share * _BAR_CELLS)).ljust(_BAR_CELLS * len(self.cell))
            cells.append(Text.assemble(f"{percent(share):>4} ", (bar, colour)))
        if "share_all" in rule:
            cells.append(_text(percent(rule["share_all"])))
            cells += [_text(_rate(self.outcome, rule["outcome_rate"]))] if self.outcome else []
        self.table.add_row(*cells)


def _measured(outcome: Plain) -> str:
    target, positive = outcome["target"], outcome["positive"]
    return f"mean {target}" if positive is None else f"{target} = {positive}"


def _rate(outcome: Plain, rate: float | None) -> str:
    if rate is None:
        return "unknown"
    return f"{rate:,.4g}" if outcome["positive"] is None else percent(rate)


def _verdict(outcome: Plain, label: str) -> str:
    auc, correlation = outcome["auc"], outcome["correlation"]
    top, bottom, overall = (_rate(outcome, outcome[k]) for k in ("top", "bottom", "overall"))
    within = f" within each {outcome['group']}" if outcome["group"] else ""
    quality = f" AUC {auc:.2f}{within}." if auc is not None else ""
    quality += f" Rank correlation {correlation:.2f}{within}." if correlation is not None else ""
    rates = f"{top} in the top, {bottom} in {label}, {overall} in all"
    return f"{_measured(outcome)}: {rates}.{quality}"


def _scorecard(lines: list[Plain]) -> Table:
    table = Table(box=None, pad_edge=False)
    table.add_column("The scorecard, fitted on all rows", overflow="fold")
    table.add_column("points", justify="right", no_wrap=True)
    for line in lines:
        table.add_row(_text(line["rule"]), f"{line['points']:+d}")
    return table


def _text(text: str, style: str = "") -> Text:
    """`Text` is never read as markup."""
    return Text(printable(text), style)
