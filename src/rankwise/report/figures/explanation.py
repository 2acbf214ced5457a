"""The figures of an explanation, from the fields of its `Content` and its histograms."""

from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

from rankwise.core.errors import InputError
from rankwise.core.wording import counted, percent, rule_pieces
from rankwise.report import Plain
from rankwise.report.figures.base import Figures
from rankwise.report.figures.canvas import Canvas
from rankwise.report.views.decisions import gains_nouns, marked_cut, measured
from rankwise.report.views.explanation import ends_compared

_MOST_DIFFERENCES, _MOST_HISTOGRAMS = 10, 4
_BAR, _GAP = 0.8, 0.5  # In lines of text.


@dataclass(frozen=True)
class _Pair:
    """Two shares under a text that may break between its pieces. A heading starts a section."""

    pieces: list[str]
    shares: tuple[float, ...]
    section: str = ""


def summary(canvas: Canvas, content: Plain) -> None:
    ends = content["top"], content["bottom"]
    sections = [
        [
            _Pair(
                rule_pieces(rule["texts"]) + ["(fragile)"] * rule["fragile"],
                (rule["coverage_top"], rule["coverage_bottom"]),
                f"What singles out {end['label']}",
            )
            for rule in end["summary"]
        ]
        or [_Pair([], (), f"The summary has no rule for {end['label']}.")]
        for end in ends
    ]
    canvas.label(title=ends_compared(content, "against"), x="Share that meets the rule")
    in_turn = [pair for pairs in zip_longest(*sections) for pair in pairs if pair]
    drawn = _draw_pairs(canvas, in_turn, [end["label"] for end in ends])
    canvas.left_out(drawn, sum(len(end["summary"]) for end in ends), "rule")


def differences(canvas: Canvas, content: Plain) -> None:
    if content["drivers"] is None:
        raise InputError("This file is too old to hold `differences`. Explain the table again.")
    found, label = content["differences"], content["top"]["label"]
    pairs = [
        _Pair(
            [one["condition"]] + ["(could be chance)"] * (one["p_adjusted"] > content["alpha"]),
            (one["share_top"], one["share_rest"]),
        )
        for one in found[:_MOST_DIFFERENCES]
    ] or [_Pair([], (), "No column differs.")]
    canvas.label(title=f"What differs most in {label}", x="Share that meets the condition")
    canvas.left_out(_draw_pairs(canvas, pairs, [label, "all others"]), len(found), "column")


def _draw_pairs(canvas: Canvas, pairs: list[_Pair], names: list[str]) -> int:
    """Draw the first that fit, section by section, and return how many have bars."""
    ax, styles = canvas.ax, _bar_legend(canvas, names)
    ax.set(yticks=[], xlim=(0, 1 + 2.6 * canvas.line / canvas.width))
    canvas.in_percent(ax.xaxis, [0, 0.5, 1])
    canvas.without_frame()
    sections = [pair.section for pair in pairs]
    blocks = [
        (
            canvas.wrapped(pair.section * (sections.index(pair.section) == i), 0.85 * canvas.width),
            canvas.wrapped(pair.pieces, canvas.width),
            pair,
        )
        for i, pair in enumerate(pairs)
    ]
    heights = [
        len(heading.splitlines() + text.splitlines())
        + _BAR * len(pair.shares)
        + _GAP * (1 + bool(heading))
        for heading, text, pair in blocks
    ]
    blocks, y = blocks[: canvas.rows_that_fit(heights)], 0.0
    for heading, text, pair in sorted(blocks, key=lambda block: sections.index(block[2].section)):
        y += _GAP
        for words, weight in ((heading, "bold"), (text, "normal")):
            if words:
                y += len(words.splitlines())
                canvas.write(words, (0, y), (0, 0.5), va="bottom", weight=weight)
                y += _GAP * (weight == "bold")
        for share, style in zip(pair.shares, styles, strict=False):
            ax.barh(y + _BAR / 2, share, 0.85 * _BAR, **style)
            canvas.write(percent(share), (share, y + _BAR / 2), (2, -0.5), fontsize="x-small")
            y += _BAR
    canvas.span_lines(y + _GAP / 2)
    return sum(bool(pair.shares) for _, _, pair in blocks)


def _bar_legend(canvas: Canvas, names: list[str]) -> list[dict[str, Any]]:
    """Return the style of each of two series: one is solid, and one is hatched."""
    from matplotlib.patches import Patch

    styles: list[dict[str, Any]] = [
        {"facecolor": canvas.color(0), "edgecolor": canvas.color(0), "linewidth": 0.6},
        {"facecolor": "none", "edgecolor": canvas.color(1), "linewidth": 0.6, "hatch": "/////"},
    ]
    canvas.legend([Patch(**style) for style in styles], names)
    return styles


def histograms(canvas: Canvas, content: Plain) -> None:
    """The top's bars go to the left, and the bottom's to the right."""
    ax, found = canvas.ax, content["histograms"][:_MOST_HISTOGRAMS]
    styles = _bar_legend(canvas, [content[end]["label"] for end in ("top", "bottom")])
    canvas.label(title=ends_compared(content, "against"), x="Share with each value")
    ax.set_xlim(-1, 1)
    canvas.in_percent(ax.xaxis, [-1, 0, 1])
    canvas.without_frame()
    columns = canvas.short_names([one["column"] for one in found], 0.62 * canvas.width)
    values = [  # There is room for an interval of two times, which must stay whole.
        canvas.short_names([bar["value"] for bar in one["bars"]], 22 * canvas.line) for one in found
    ]
    places = canvas.name_sections(dict(zip(columns, values, strict=True)))
    for histogram, ys in zip(found, places, strict=False):
        bars = histogram["bars"][: len(ys)]
        for end, side, style in zip(("top", "bottom"), (-1, 1), styles, strict=True):
            ax.barh(ys, [side * bar[f"coverage_{end}"] for bar in bars], 0.8, **style)
    ax.axvline(0, color=canvas.ink, linewidth=0.6)
    canvas.left_out(len(places), content["n_histograms"], "column")
    if places:
        canvas.left_out(len(places[0]), len(found[0]["bars"]), "value")


def gains(canvas: Canvas, content: Plain) -> None:
    outcome, cuts = _outcome(content, "gains"), content["gains"]
    if not cuts:
        raise InputError("This file is too old to hold `gains`. Explain the table again.")
    if cuts[-1]["captured"] is None:
        raise InputError(
            f"The figure of gains shows shares of the total {outcome['target']!r}, which is not "
            "above 0. See the table of `gains`, or give another `target`."
        )
    points = [(0, 0), *((cut["share"], cut["captured"]) for cut in cuts)]
    cut = marked_cut(content)
    name = f"the first {counted(cut['n_rows'], 'row')}: {percent(cut['captured'])}"
    _draw_curve(canvas, points, {name: (cut["share"], cut["captured"])})
    among, whole = gains_nouns(content)
    advice = content["prices"]["advice"] if "prices" in content else ""
    x = f"First rows of {among}"
    canvas.label(title=f"Gains: the {whole}", x=x, y="Share captured", caption=advice)


def roc(canvas: Canvas, content: Plain) -> None:
    outcome = _outcome(content, "roc")
    if not outcome["roc"]:
        raise InputError(
            f"A ROC curve needs a yes-or-no `target`, and {outcome['target']!r} is a number. "
            "Choose the figure 'gains'."
        )
    marks = {
        f"{content[end]['label']} {verb}": outcome[f"{end}_point"]
        for end, verb in (("top", "ends"), ("bottom", "starts"))
        if outcome[f"{end}_point"]
    }
    _draw_curve(canvas, outcome["roc"], marks)
    within = f" within each {outcome['group']}" if outcome["group"] else ""
    title = f"{measured(outcome)}: AUC {outcome['auc']:.2f}{within}"
    canvas.label(title=title, x="False positive rate", y="True positive rate")


def _outcome(content: Plain, kind: str) -> Plain:
    outcome: Plain | None = content["outcome"]
    if outcome is None:
        raise InputError(f"The figure {kind!r} needs an outcome. Name its column with `target`.")
    return outcome


def _draw_curve(canvas: Canvas, points: list[Any], marks: Plain) -> None:
    """A curve from (0, 0) to (1, 1), the diagonal of a random order, and some named points."""
    ax = canvas.ax
    ax.plot(*zip(*points, strict=True), color=canvas.color(0), linestyle="-", marker="")
    handles = [
        ax.plot(*point, color=canvas.color(series), marker=marker, linestyle="")[0]
        for series, marker, point in zip((0, 1), "os", marks.values(), strict=False)
    ]
    handles += ax.plot([0, 1], [0, 1], color=canvas.ink, linestyle=":", linewidth=0.8, marker="")
    canvas.legend(handles, [*marks, "random order"])
    for axis in (ax.xaxis, ax.yaxis):
        canvas.in_percent(axis, [0, 0.25, 0.5, 0.75, 1])


FIGURES: Figures = {
    "summary": summary,
    "differences": differences,
    "gains": gains,
    "roc": roc,
    "histograms": histograms,
}
