"""Sentences that the terminal and the page share."""

from rankwise.core.wording import counted
from rankwise.report import Plain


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
