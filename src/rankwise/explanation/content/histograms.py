"""The share of each end at each value or bin of each attribute."""

from dataclasses import dataclass

import polars as pl

from rankwise.explanation.binning.attributes import Attribute
from rankwise.explanation.binning.candidates import partition

SCHEMA = {
    "column": pl.String,
    "value": pl.String,
    "coverage_top": pl.Float64,
    "coverage_bottom": pl.Float64,
}
_MOST_COLUMNS = 24
_MOST_BARS = 12


@dataclass(frozen=True)
class Bar:
    value: str
    coverage_top: float
    coverage_bottom: float


@dataclass(frozen=True)
class Histogram:
    column: str
    contrast: float  # From 0 to 1: half the sum of the gaps between the coverages.
    bars: tuple[Bar, ...]  # In the order to draw them.


def count_histograms(attributes: list[Attribute], sizes: tuple[int, int]) -> pl.DataFrame:
    rows = [
        (attribute.name, c.condition.label(), c.counts[0] / sizes[0], c.counts[1] / sizes[1])
        for attribute in attributes
        for c in partition(attribute, sizes)
    ]
    return pl.DataFrame(rows, SCHEMA, orient="row")


def sharpest(histograms: pl.DataFrame) -> tuple[Histogram, ...]:
    """The histograms of highest contrast. Past a dozen bars, the smallest are merged."""
    found = []
    for (name,), rows in histograms.group_by("column", maintain_order=True):
        bars = [Bar(*row) for row in rows.drop("column").iter_rows()]
        if len(bars) > _MOST_BARS + 1:
            by_size = sorted(bars, key=lambda bar: -bar.coverage_top - bar.coverage_bottom)
            kept, rest = by_size[:_MOST_BARS], by_size[_MOST_BARS:]
            others = Bar(
                f"({len(rest):,} others)",
                sum(bar.coverage_top for bar in rest),
                sum(bar.coverage_bottom for bar in rest),
            )
            bars = [*(bar for bar in bars if bar in kept), others]
        contrast = sum(abs(bar.coverage_top - bar.coverage_bottom) for bar in bars) / 2
        found.append(Histogram(name, min(1.0, contrast), tuple(bars)))
    return tuple(sorted(found, key=lambda histogram: -histogram.contrast)[:_MOST_COLUMNS])
