"""What every view says of an explanation, and its one screen for the terminal."""

from collections.abc import Iterable, Mapping

from rich.cells import cell_len
from rich.console import ConsoleOptions, Group, RenderableType
from rich.constrain import Constrain
from rich.styled import Styled
from rich.text import Text

from rankwise.core.wording import counted, percent
from rankwise.report import Plain
from rankwise.report.page import FRAGILE
from rankwise.report.terminal import WrappedRule, plain
from rankwise.report.views import decisions
from rankwise.report.views.decisions import measured, rate

_WIDEST = 100  # On a wider screen, the figures would stand too far from their rules.
_MOST_TRAITS = _MOST_DIFFERENCES = 3
_COLOURS = {"top": "dark_orange", "bottom": "dodger_blue1"}


def to_terminal(content: Plain, screen: ConsoleOptions, *, has_page: bool = True) -> RenderableType:
    """Lay out the fields of an explanation's `Content` on about one screen. The page has more."""
    top, bottom, outcome = content["top"], content["bottom"], content["outcome"]
    lines = _Lines(content, screen.max_width)
    if doubt := doubt_of(content):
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
        if has_note(content, "model-already-fitted"):
            lines.say("If the model was trained on these rows, that is too high.", "bold yellow")
    if brief := decisions.gains_in_brief(content, (0.1,)):
        lines.say(brief)
    if any(rule["fragile"] for end in led_by(content) for rule in end["summary"]):
        lines.say(FRAGILE, "dim")
    if has_page:  # A comparison's page has only the summary.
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
        if end in led_by(self.content):
            # Movers are set against each other, so most other rows may meet their rules too.
            verb = "singles out" if self.nouns["top"] == "top" else "is more common in"
            self._add_rules(f"What {verb} {label}", end["summary"])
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


def has_note(content: Plain, code: str) -> bool:
    return any(note.code == code for note in content["notes"])


def doubt_of(content: Plain) -> str | None:
    """What must be said before any rule: that the ranking fails the test against its outcome."""
    if has_note(content, "no-better-than-chance"):
        return f"The ranking predicts {content['outcome']['target']} no better than chance"
    if has_note(content, "ranking-reversed"):
        return f"The ranking may run the wrong way round for {content['outcome']['target']}"
    return None


def led_by(content: Plain) -> list[Plain]:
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
