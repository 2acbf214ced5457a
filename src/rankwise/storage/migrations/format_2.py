"""From format 2, which rankwise 0.2.0 wrote, to format 3.

The kinds are the same. A step takes the content of one model, after the models inside it.
"""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

from rankwise.core.state import State
from rankwise.storage.archive import Stored


def to_next_format(tree: Any) -> Any:
    match tree:
        case Stored(kind, content):
            content = to_next_format(content)
            return Stored(kind, _STEPS[kind](content) if kind in _STEPS else content)
        case dict():
            return {key: to_next_format(item) for key, item in tree.items()}
    return tree


def _explanation(content: State) -> State:
    """A file that is saved again must hide its rare values, which only the histograms can show.

    They count the rows of the ends alone, so a value is taken for rare if it is rare there. Rules
    keep their values.
    """
    from rankwise.rules.conditions import Condition

    bars, rare = content["histograms"], defaultdict(list)
    n_top, n_bottom = (content["content"][end]["size"] for end in ("top", "bottom"))
    in_rules = {
        (one.column, one.label()) for one in map(Condition.from_state, content["conditions"])
    }
    columns = (bars[name] for name in ("column", "value", "coverage_top", "coverage_bottom"))
    for name, value, top, bottom in zip(*columns, strict=True):
        is_value = not value.startswith(("< ", ">= ", "[", "(")) and (name, value) not in in_rules
        if is_value and round(top * n_top + bottom * n_bottom) < 3:
            rare[name].append(value)
    return {**content, "rare": dict(rare)}


def _comparison(content: State) -> State:
    """It did not tell displaced rows apart, and counted its moves when it was loaded."""
    import polars as pl

    from rankwise.comparison.result import count_moves

    figures, displaced = content["figures"], [False] * len(content["id"])
    positions = pl.DataFrame({name: content[name] for name in ("id", "before", "after")})
    counts = count_moves(
        positions.with_columns(displaced=False), figures["n_top_before"], figures["n_top_after"]
    )
    return {
        **content,
        "displaced": displaced,
        "figures": {**figures, **counts, "n_displaced": None},
    }


_STEPS: dict[str, Callable[[State], State]] = {
    "Explanation": _explanation,
    "Comparison": _comparison,
}
