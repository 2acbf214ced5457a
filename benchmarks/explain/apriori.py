"""The rules by pysubgroup's Apriori: on the rows of the two ends, its WRAcc is leverage.

The clock starts with the ends already cut, and stops before any rule is given its text.
"""

import gc
import sys
from importlib.metadata import version

import numpy as np
import pandas as pd
import pysubgroup as ps

from benchmarks.explain.workload import make_ends, min_gap
from benchmarks.harness import timed


def measure(max_length: int) -> dict:
    top, bottom = make_ends()
    frame = pd.DataFrame(np.vstack([top, bottom])).add_prefix("x")
    frame["end"] = np.repeat([0, 1], len(top))
    gc.disable()  # Apriori holds millions of objects, which the collector would scan many times.
    seconds, n_rules = timed(lambda: sum(count_rules(frame, end, max_length) for end in (0, 1)))
    return {"seconds": seconds, "n_rules": n_rules, "tool": f"pysubgroup {version('pysubgroup')}"}


def count_rules(frame: pd.DataFrame, end: int, max_length: int) -> int:
    size = len(frame) // 2
    task = ps.SubgroupDiscoveryTask(
        frame,
        ps.BinaryTarget("end", end),
        [
            ps.EqualitySelector(column, level)
            for column in frame.columns.drop("end")
            for level in frame[column].unique()
        ],
        ps.WRAccQF(),  # Its optimistic estimate prunes at the same support that Eclat is given.
        result_set_size=sys.maxsize,
        depth=max_length,
        # Half a row below the threshold, so that rounding cannot move a rule across it.
        min_quality=(min_gap(size) - 0.5) / (4 * size),
    )
    with np.errstate(invalid="ignore"):  # A conjunction that matches no row has a quality of 0/0.
        return len(ps.Apriori().execute(task).results)
