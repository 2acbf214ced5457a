"""Salleb-Aouissi, Huang and Waltz, Discovering Characterization Rules from Rankings."""

from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

import polars as pl

import rankwise
from benchmarks.harness import table
from benchmarks.papers import yrank_experiments
from benchmarks.papers.page import Section

TOY = pl.DataFrame(
    {
        "Rank": [1, 2, 3, 4, 5, 96, 97, 98, 99, 100],
        "Serial#": "15B25 13B28 58C25 88A25 18B22 63A11 12A25 15A54 55A95 41B77".split(),  # noqa: SIM905
        "Age": [2, 8, 12, 1, 17, 27, 2, 8, 12, 25],
        "Size": [500, 500, 1000, 500, 500, 500, 2000, 2000, 2000, 2500],
        "Manufacturer": list("BBCABAAAAB"),
    }
)

# Coverage of the top, leverage for the top, coverage of the bottom.
TABLE_2 = {
    ("top", "Manufacturer = B"): (0.6, 0.1, 0.2),
    ("top", "500 <= Size < 1000"): (0.8, 0.15, 0.2),
    ("top", "Manufacturer = B and 500 <= Size < 1000"): (0.6, 0.15, 0),
    ("top", "Age < 3 and 500 <= Size < 1000"): (0.4, 0.1, 0),
    ("bottom", "2000 <= Size < 2500"): (0, -0.15, 0.6),
    ("bottom", "Manufacturer = A"): (0.2, -0.15, 0.8),
    ("bottom", "Age >= 25"): (0, -0.1, 0.4),
    ("bottom", "Manufacturer = A and 2000 <= Size < 2500"): (0, -0.15, 0.6),  # Misprinted as 3.
}

# Rows of the top and of the bottom. Row 19, ALCO_CONS, counts 1.20 inside [1.10, 1.20).
TABLE_3 = {
    "RSK_TOBA = 1": (70, 0),
    "TOBA_DURA = 20": (67, 1),
    "EDUCATION = 0": (60, 2),
    "EDUCATION = 0 and ICT_ = 0": (60, 2),
    "TOBA_DURA = 20 and EDUCATION = 0": (57, 0),
    "TOBA_DURA = 20 and EDUCATION = 0 and RSK_TOBA = 1": (57, 0),
    "25 <= BIRTH_YEAR < 30": (52, 2),
    "RSK_HYPE = 1": (50, 1),
    "TOBA_CONSO = 1.25": (37, 2),
    "TOBA_CONSO = 0.85": (33, 5),
    "HT_ = 0": (70, 41),
    "ACTIV_JOB = 3": (29, 4),
    "RSK_OBES = 1": (28, 4),
    "TIME_JOB = 6": (24, 7),
    "MARIT_STAT = 0": (21, 3),
    "160 <= SYST < 180": (18, 0),
    "RSK_FAMI = 1": (19, 3),
    "100 <= DIAST < 120": (14, 0),
    "120 <= SYST < 140": (12, 26),
    "MARIT_STAT = 1": (49, 67),
    "100 <= SYST < 120": (2, 18),
    "RSK_FAMI = 0": (50, 67),
    "TOBA_CONSO = 0.5": (0, 20),
    "TIME_JOB = 5": (36, 58),
    "RSK_OBES = 0": (41, 66),
    "HT_ = 1": (0, 29),
    "ACTIV_JOB = 1": (16, 50),
    "TOBA_CONSO = 0": (0, 36),
    "35 <= BIRTH_YEAR < 40": (4, 51),
    "RSK_HYPE = 0": (15, 69),
    "EDUCATION = 1": (10, 68),
    "MARIT_STAT = 1 and RSK_OBES = 0 and RSK_HYPE = 0": (3, 62),
    "MARIT_STAT = 1 and RSK_HYPE = 0": (5, 66),
    "RSK_TOBA = 0": (0, 70),
}


def toy_rules() -> dict:
    """Every rule that is found, in the form of `TABLE_2`."""
    bins = {"Age": [3, 25], "Size": [500, 1000, 2000, 2500]}
    rules = rankwise.explain(TOY, rank="Rank", top=5, bins=bins).rules
    columns = rules.select("end", "rule", "coverage_top", "leverage_top", "coverage_bottom")
    return {row[:2]: row[2:] for row in columns.rows()}


def atherosclerosis_rules(data: Path) -> dict:
    """Every rule that is found, in the form of `TABLE_3`."""
    ex = rankwise.explain(
        data / "tables/stulong.csv",
        rank="Rank",
        min_leverage=0.04,
        categorical=[
            *("ACTIV_JOB", "TIME_JOB", "TOBA_CONSO", "TOBA_DURA", "MARIT_STAT", "EDUCATION"),
            *("ICT_", "HT_", "RSK_FAMI", "RSK_OBES", "RSK_TOBA", "RSK_HYPE"),
        ],
        bins={"BIRTH_YEAR": range(25, 45, 5), "SYST": range(100, 200, 20), "DIAST": [100, 120]},
    )
    return {row[0]: row[1:] for row in ex.rules["rule", "count_top", "count_bottom"].rows()}


def sections(options: Namespace) -> Iterator[Section]:
    yield _compared("yrank-table-2", TABLE_2, toy_rules())
    yield _compared("yrank-table-3", TABLE_3, atherosclerosis_rules(options.data))
    yield from yrank_experiments.sections(options)


def _compared(name: str, published: dict, found: dict) -> Section:
    def rule(key: str | tuple[str, str]) -> str:
        return f"`{key}`" if isinstance(key, str) else f"{key[0]}: `{key[1]}`"

    def numbers(values: tuple | None) -> str:
        return "not found" if values is None else " / ".join(f"{value:g}" for value in values)

    rows = [[rule(key), numbers(published[key]), numbers(found.get(key))] for key in published]
    wrong = [f"{name}, {rule(key)}" for key in published if found.get(key) != published[key]]
    verdict = f"{len(rows) - len(wrong)} of these {len(rows)} rows agree exactly."
    return Section(name, f"{verdict}\n\n{table(['Rule', 'Paper', 'Here'], rows)}", wrong)
