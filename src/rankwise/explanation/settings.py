"""The options of `explain`, checked before any data is read."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

from rankwise.errors import InputError
from rankwise.explanation.ends import Size
from rankwise.explanation.measures import MEASURES
from rankwise.kernels import count_threads

MAX_BINS = 1_000

Bins = int | Sequence[Any] | None  # A count, edges, or the best interval for each end.


@dataclass(frozen=True)
class Settings:
    top: Size
    bottom: Size
    min_coverage: float
    min_leverage: float | None
    max_length: int | None
    bins: int | dict[str, Bins] | None
    measure: str
    max_rules: int | None
    n_threads: int

    @classmethod
    def checked(cls, **given: Any) -> "Settings":
        leverage = given["min_leverage"]
        return cls(
            top=_check_size("top", given["top"]),
            bottom=_check_size("bottom", given["bottom"]),
            min_coverage=_check_threshold("min_coverage", given["min_coverage"], 1),
            min_leverage=None
            if leverage is None
            else _check_threshold("min_leverage", leverage, 0.25),
            max_length=_check_limit("max_length", given["max_length"]),
            bins=_check_bins(given["bins"]),
            measure=_check_measure(given["measure"]),
            max_rules=_check_limit("max_rules", given["max_rules"]),
            n_threads=count_threads(given["n_jobs"]),
        )


def _is(value: Any, kind: type) -> bool:
    return isinstance(value, kind) and not isinstance(value, bool)


def _check_size(option: str, size: Any) -> Size:
    if size is None:
        return None
    if _is(size, Integral) and size >= 1:
        return int(size)
    if _is(size, Real) and 0 < size < 1:
        return float(size)
    if _is(size, Real) and size == 1:
        raise InputError(
            f"`{option}=1.0` is a share that takes every row, so the ends overlap. "
            f"Give a smaller share such as `{option}=0.05`, or `{option}=1` for one row."
        )
    raise InputError(
        f"`{option}={size!r}` is neither a whole number of rows, such as 70, "
        "nor a share between 0 and 1, such as 0.05."
    )


def _check_threshold(option: str, value: Any, highest: float) -> float:
    if _is(value, Real) and 0 <= value <= highest:
        return float(value)
    hint = ""
    if _is(value, Real) and value > 1 and value / 100 <= highest:
        hint = f" For {float(value):g}%, give `{option}={float(value) / 100:g}`."
    raise InputError(f"`{option}={value!r}` is out of range: give 0 to {highest:g}.{hint}")


def _check_limit(option: str, value: Any) -> int | None:
    if value is None or (_is(value, Integral) and value >= 1):
        return None if value is None else int(value)
    raise InputError(
        f"`{option}={value!r}` is out of range: give a whole number from 1, "
        f"or `{option}=None` for no limit."
    )


def _check_measure(measure: Any) -> str:
    if not isinstance(measure, str) or measure.lower() not in MEASURES:
        raise InputError(f"`measure={measure!r}` is unknown. Choose from {', '.join(MEASURES)}.")
    return measure.lower()


def _check_bins(bins: Any) -> int | dict[str, Bins] | None:
    if isinstance(bins, Mapping):
        return {
            name: list(given)
            if isinstance(given, Iterable) and not isinstance(given, str)
            else _check_bin_count(given)
            for name, given in bins.items()
        }
    return None if bins is None else _check_bin_count(bins)


def _check_bin_count(count: Any) -> int:
    if _is(count, Integral) and 2 <= count <= MAX_BINS:
        return int(count)
    raise InputError(
        f"`bins` takes a count from 2 to {MAX_BINS:,}, or a count or edges for each column that "
        f"you name, not {count!r}."
    )


def as_names(names: Any) -> list[str]:
    """One name, or several."""
    if names is None:
        return []
    return list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]
