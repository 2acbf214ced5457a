"""The options of `explain` with their checks, and its limits."""

import secrets
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from numbers import Integral, Real
from typing import Any

import polars as pl

from rankwise.core.errors import InputError
from rankwise.core.kernels import count_threads
from rankwise.core.options import check_seed, is_number
from rankwise.core.wording import amount
from rankwise.rules.measures import MEASURES, Thresholds

MAX_MIDDLE = 60_000  # Rows between the ends. A longer middle is sampled.
MAX_REST_CELLS = 250_000_000  # Of a streamed table, if the top is compared with all the rest.
MAX_BINS = 1_000
EXTRA_KINDS = ("sets", "dates", "pairs", "words")  # Of condition, used only if asked for.
MAX_EDGES = 500_000  # Of all the columns together.

Size = int | float | None  # Of an end: rows, a share, or the default.
Bins = int | Sequence[Any] | None  # A count, edges, or the best interval for each end.


@dataclass(frozen=True)
class Band:
    """Positions to compare the top with, both included. With no `first`, all the other rows."""

    first: int | None = None
    last: int = 0

    @property
    def is_rest(self) -> bool:
        return self.first is None

    def __str__(self) -> str:
        if self.first is None:
            return "the rest"
        if self.first == self.last:
            return f"position {self.first:,}"
        return f"positions {self.first:,} to {self.last:,}"


@dataclass(frozen=True)
class Settings:
    top: Size
    bottom: Size | Band
    min_coverage: float
    min_leverage: float | None
    max_length: int | None
    bins: int | dict[str, Bins] | None
    measure: str
    max_rules: int | None
    conditions: tuple[str, ...]  # Some of EXTRA_KINDS.
    precision_weight: float
    alpha: float
    random_state: int
    n_threads: int
    auto: tuple[bool, bool]  # For each end: is its size to be searched for?
    n_sizes_tried: int = 1

    @classmethod
    def checked(cls, **given: Any) -> "Settings":
        leverage = given["min_leverage"]
        top, bottom = given["top"], given["top" if given["bottom"] is None else "bottom"]
        auto = [isinstance(size, str) and size.lower() == "auto" for size in (top, bottom)]
        return cls(
            top=None if auto[0] else check_size("top", top),
            bottom=None if auto[1] else _check_bottom(bottom),
            auto=(auto[0], auto[1]),
            conditions=_check_conditions(given["conditions"]),
            precision_weight=_check_precision_weight(given["precision_weight"]),
            alpha=_check_alpha(given["alpha"]),
            random_state=_seed(given["random_state"]),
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

    @property
    def band(self) -> Band | None:
        """What takes the place of the bottom, if anything does."""
        return self.bottom if isinstance(self.bottom, Band) else None

    def as_text(self, thresholds: Thresholds) -> dict[str, str]:
        """The options as they took effect."""
        top, bottom = (
            f"{size:,} rows{' (auto)' * auto}"
            for size, auto in zip(thresholds.sizes, self.auto, strict=True)
        )
        leverage = self.min_leverage or thresholds.min_gain / sum(thresholds.sizes) ** 2
        return {
            "top": top,
            "bottom": f"{self.band} ({bottom})" if self.band else bottom,
            "min_coverage": f"{self.min_coverage:g}",
            "min_leverage": amount(leverage),
            "max_length": str(self.max_length or "no limit"),
            "bins": abridged(self.bins) if self.bins else "the best interval for each end",
            "measure": self.measure,
            "conditions": ", ".join(self.conditions) or "basic",
            "precision_weight": f"{self.precision_weight:g}",
            "alpha": f"{self.alpha:g}",
            "max_rules": f"{self.max_rules:,}" if self.max_rules else "no limit",
            "random_state": str(self.random_state),
        }


def abridged(bins: Bins | dict[str, Bins]) -> str:
    """As Python prints them, but without the middle of a very long list of edges."""
    if isinstance(bins, dict):
        return "{" + ", ".join(f"{name!r}: {abridged(one)}" for name, one in bins.items()) + "}"
    if isinstance(bins, Sequence) and len(bins) > MAX_BINS:
        return f"[{bins[0]}, ..., {bins[-1]}] ({len(bins):,} edges)"
    return str(bins)


def check_size(option: str, size: Any, *, auto: bool = True) -> Size:
    """The error offers "auto" only if the option takes it."""
    if size is None:
        return None
    if is_number(size, Integral) and size >= 1:
        return int(size)
    if is_number(size, Real) and 0 < size < 1:
        return float(size)
    if is_number(size, Real) and size == 1:
        raise InputError(
            f"`{option}=1.0` is a share that takes every row, so the ends overlap. "
            f"Give a smaller share such as `{option}=0.05`, or `{option}=1` for one row."
        )
    more = ', nor "auto".' if auto else "."
    more += ' It also takes "rest", or a band of positions.' if option == "bottom" else ""
    raise InputError(
        f"`{option}={size!r}` is neither a whole number of rows, such as 70, "
        f"nor a share between 0 and 1, such as 0.05{more}"
    )


def check_plain(column: pl.Series, option: str) -> pl.Series:
    """The column that the `option` names, unless its cells are lists, structs or objects."""
    if column.dtype.is_nested() or column.dtype.is_object():
        raise InputError(
            f"`{option}` needs one plain value a row, which {column.name!r} does not hold."
        )
    return column


def _check_bottom(given: Any) -> Size | Band:
    if isinstance(given, str) and given.lower() == "rest":
        return Band()
    if not isinstance(given, tuple | list):
        return check_size("bottom", given)
    if len(given) != 2 or not all(is_number(one, Integral) for one in given):
        raise InputError(
            "A band for `bottom` is two whole numbers, its first and last positions, such as 51 "
            f"and 200. It cannot be {given!r}."
        )
    first, last = map(int, given)
    if first > last:
        raise InputError(
            f"The band of `bottom` starts at {first:,} and ends at {last:,}. Give the smaller "
            "position first."
        )
    if first < 2:
        raise InputError(
            f"The ends overlap: positions count from 1, so a `bottom` that starts at {first:,} "
            "includes the top. Start the band after the top."
        )
    return Band(first, last)


def _check_threshold(option: str, value: Any, highest: float) -> float:
    if is_number(value, Real) and 0 <= value <= highest:
        return float(value)
    hint = ""
    if is_number(value, Real) and value > 1 and value / 100 <= highest:
        hint = f" For {float(value):g}%, give `{option}={float(value) / 100:g}`."
    raise InputError(f"`{option}={value!r}` is out of range: give 0 to {highest:g}.{hint}")


def _check_conditions(given: Any) -> tuple[str, ...]:
    names = given.split(",") if isinstance(given, str) else given
    is_list = isinstance(names, Iterable) and not isinstance(names, Mapping)
    kinds = {str(name).strip().lower() for name in names} if is_list else {""}
    if not kinds <= {"basic", "all", *EXTRA_KINDS}:
        raise InputError(
            f"`conditions={given!r}` is unknown. Give basic, all, or any of "
            f"{', '.join(EXTRA_KINDS)}."
        )
    return tuple(kind for kind in EXTRA_KINDS if kinds & {kind, "all"})


def _check_precision_weight(weight: Any) -> float:
    if is_number(weight, Real) and 0.1 <= weight <= 10:
        return float(weight)
    raise InputError(
        f"`precision_weight={weight!r}` is out of range: give 0.1 to 10. Above 1 the summary's "
        "rules are narrower and more precise, and below 1 they cover more."
    )


def _check_alpha(alpha: Any) -> float:
    if is_number(alpha, Real) and 0 < alpha < 1:
        return float(alpha)
    raise InputError(f"`alpha={alpha!r}` is out of range: give a probability such as `alpha=0.05`.")


def _seed(random_state: Any) -> int:
    check_seed(random_state)
    return secrets.randbits(31) if random_state is None else int(random_state)


def _check_limit(option: str, value: Any) -> int | None:
    if value is None or (is_number(value, Integral) and value >= 1):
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
        checked: dict[str, Bins] = {}
        left = MAX_EDGES
        for name, given in bins.items():
            if isinstance(given, str) or not isinstance(given, Iterable):
                checked[name] = _check_bin_count(given)
                continue
            checked[name] = edges = list(islice(given, left + 1))
            if (left := left - len(edges)) < 0:
                raise InputError(
                    f"`bins` has more than {MAX_EDGES:,} edges, which is the limit. Give fewer "
                    f"for {name!r}, or a count."
                )
        return checked
    return None if bins is None else _check_bin_count(bins)


def _check_bin_count(count: Any) -> int:
    if is_number(count, Integral) and 2 <= count <= MAX_BINS:
        return int(count)
    raise InputError(
        f"`bins` takes a count from 2 to {MAX_BINS:,}, or a count or edges for each column that "
        f"you name, not {count!r}."
    )
