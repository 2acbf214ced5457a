"""What is asked after an explanation's rules: what differs, and how many to take.

Each has a few lines in the summary, and a table of its own.
"""

from rich.console import Group, RenderableType

from rankwise.core.wording import amount, joined, percent
from rankwise.report import Plain
from rankwise.report.terminal import grid, plain

_BRIEF_CUTS = (0.05, 0.1, 0.2)
_MAIN_CUTS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 1)


def all_differences(content: Plain) -> RenderableType:
    label = content["top"]["label"]
    headings = f"What differs most in {label}", f"of {label}", "of others", "importance"
    table = grid(headings, figures=True)
    doubtful = [one for one in content["differences"] if one["p_adjusted"] > content["alpha"]]
    for one in sorted(content["differences"], key=lambda one: one in doubtful):
        if one in doubtful[:1]:
            table.add_row("The rest could be chance:", style="bold")
        importance = "no driver" if one["importance"] is None else percent(one["importance"])
        shares = percent(one["share_top"]), percent(one["share_rest"])
        table.add_row(plain(one["condition"]), *shares, importance)
    legend = (
        "Importance is the column's share of the contributions in an additive model, whose rank "
        f"correlation with the ranking is {content['drivers']['correlation']:.2f}."
    )
    return Group(table, "", plain(legend, "dim"))


def gains_in_brief(content: Plain, firsts: tuple[float, ...] = _BRIEF_CUTS) -> str | None:
    """In one sentence, how much of the outcome these first shares of the ranking hold."""
    cuts = _nearest(content["gains"], firsts) if content["gains"] else []
    if not cuts or cuts[0]["captured"] is None:
        return None
    shares, held = (joined([percent(cut[key]) for cut in cuts]) for key in ("share", "captured"))
    among, whole = gains_nouns(content)
    return f"The first {shares} of {among} hold {held} of the {whole}."


def gains_nouns(content: Plain) -> tuple[str, str]:
    """What the first rows are taken from, and what they capture a share of."""
    outcome, group = content["outcome"], content["basis"]["group"]
    is_number = outcome["positive"] is None
    whole = f"total {outcome['target']}" if is_number else f"rows with {measured(outcome)}"
    return "the ranking" if group is None else f"each {group}", whole


def marked_cut(content: Plain) -> Plain:
    """The most profitable line of the gains, or else the nearest to the end of the top."""
    cuts: list[Plain] = content["gains"]
    size = content["top"]["size"]
    return min(cuts, key=lambda cut: (not cut.get("best"), abs(cut["n_rows"] - size)))


def main_gains(content: Plain) -> list[Plain]:
    """A few round cuts, that of the top, and the most profitable."""
    gains = content["gains"] or []
    main = _nearest(gains, _MAIN_CUTS) if gains else []
    size = content["top"]["size"]
    return [cut for cut in gains if cut in main or cut["n_rows"] == size or cut.get("best")]


def gains_curve(content: Plain) -> Plain | None:
    """The share of the outcome against the share of the rows, and the cut to mark.

    None if losses take the curve out of bounds.
    """
    cuts = content["gains"] or []
    if not cuts or not all(c["captured"] is not None and 0 <= c["captured"] <= 1 for c in cuts):
        return None
    return {
        "points": [[0, 0], *([cut["share"], cut["captured"]] for cut in cuts)],
        "cut": marked_cut(content),
    }


def all_gains(content: Plain) -> RenderableType:
    headings, *rows = gains_cells(content, content["gains"])
    table = grid(headings, figures=True)
    table.columns[0].justify = "right"
    for cut, cells in zip(content["gains"], rows, strict=True):
        table.add_row(*cells, style="bold" if cut.get("best") else None)
    prices = content.get("prices")
    legend = "The interval is 95%. Lift is the outcome as a multiple of that of all rows."
    advice: list[RenderableType] = [plain(prices["advice"], "bold"), ""] if prices else []
    return Group(*advice, table, "", plain(legend, "dim"))


def gains_cells(content: Plain, cuts: list[Plain]) -> list[list[str]]:
    """The headings of a table of gains, and then a row for each cut."""
    outcome = content["outcome"]

    def cells(cut: Plain) -> dict[str, str]:
        low, high = cut["low"], cut["high"]
        found = {
            "first rows": f"{cut['n_rows']:,}",
            "of all": percent(cut["share"]),
            "outcome": "" if cut["outcome_rate"] is None else rate(outcome, cut["outcome_rate"]),
            "interval": "" if low is None else f"{rate(outcome, low)} to {rate(outcome, high)}",
            "lift": "" if cut["lift"] is None else f"{cut['lift']:.1f}",
            "captured": "" if cut["captured"] is None else percent(cut["captured"]),
        }
        if "n_open" in cut:
            found["open"] = f"{cut['n_open']:,}"
        if "profit" in cut:
            found["profit"] = "(best) " * cut["best"] + amount(cut["profit"])
        return found

    headings = [measured(outcome) if name == "outcome" else name for name in cells(cuts[0])]
    return [headings, *(list(cells(cut).values()) for cut in cuts)]


def _nearest(gains: list[Plain], shares: tuple[float, ...]) -> list[Plain]:
    found = [min(gains, key=lambda cut: abs(cut["share"] - share)) for share in shares]
    return [cut for cut in gains if cut in found]


def measured(outcome: Plain) -> str:
    target, positive = outcome["target"], outcome["positive"]
    return f"mean {target}" if positive is None else f"{target} = {positive}"


def rate(outcome: Plain, value: float | None) -> str:
    if value is None:
        return "unknown"
    return amount(value, 4) if outcome["positive"] is None else percent(value)
