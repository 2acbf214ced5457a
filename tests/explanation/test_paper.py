"""Salleb-Aouissi, Huang and Waltz, Discovering Characterization Rules from Rankings."""

import numpy as np
import polars as pl
from sklearn.svm import LinearSVC

import rankwise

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


def test_table_2():
    bins = {"Age": [3, 25], "Size": [500, 1000, 2000, 2500]}
    rules = rankwise.explain(TOY, rank="Rank", top=5, bins=bins).rules
    columns = rules.select("end", "rule", "coverage_top", "leverage_top", "coverage_bottom")
    assert TABLE_2.items() <= {row[:2]: row[2:] for row in columns.rows()}.items()


def test_table_3(data):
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
    found = {row[0]: row[1:] for row in ex.rules["rule", "count_top", "count_bottom"].rows()}
    assert len(TABLE_3) == 34
    assert {rule: found.get(rule) for rule in TABLE_3} == TABLE_3


def test_the_ends_reveal_the_eleven_synthetic_attributes_and_the_classes_do_not():
    truth = {f"column_{k} = 1" for k in range(11)}
    from_ends, from_classes = [], []
    for seed in range(20):
        X = np.random.default_rng(seed).choice([-1, 1], (1000, 50))
        y = np.sign(X[:, :11].sum(axis=1))
        score = LinearSVC(random_state=0).fit(X, y).decision_function(X)
        for found, by in [(from_ends, score), (from_classes, y)]:
            ex = rankwise.explain(pl.DataFrame(X), score=by, min_leverage=0.08, max_length=1)
            found.append(set(ex.rules.filter(end="top")["rule"]))
    assert sum(truth <= found for found in from_ends) >= 17
    assert np.mean([len(found - truth) for found in from_ends]) < 0.5
    assert np.mean([len(found) for found in from_classes]) < 1
