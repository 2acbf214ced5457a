"""Reproduce the papers' results, print them beside the published ones, and update the docs.

RANKWISE_DATA names the folder of public data sets. A light run prints, and leaves the docs alone.
"""

import os
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from benchmarks.harness import ROOT, finish, judge
from benchmarks.papers import mallows, yrank
from benchmarks.papers.mallows_table import METHODS, RATES, SETS
from benchmarks.papers.page import write_section

# Each has `sections(options)`, which yields a `Section` for each marked place in papers.md.
PARTS = {"yrank": yrank, "mallows": mallows}


def parse(argv: list[str]) -> Namespace:
    parser = ArgumentParser("python -m benchmarks.papers", description=__doc__)
    flag = parser.add_argument
    flag("--only", nargs="+", choices=PARTS, default=list(PARTS))
    flag("--docs", type=Path, help="the folder of papers.md; makes even a light run write there")
    flag("--n-jobs", type=int, help="folds at once; default one on each core")
    flag("--cache", type=Path, default=ROOT / ".papers_cache", help="finished results")
    flag("--keep-stale", action="store_true", help="reuse results though the code has changed")
    flag = parser.add_argument_group("a light run").add_argument
    flag("--sets", nargs="+", choices=SETS, default=SETS)
    flag("--methods", nargs="+", choices=METHODS, default=METHODS)
    flag("--rates", nargs="+", type=float, choices=RATES, default=RATES)
    flag("--repeats", type=int, default=5)
    options = parser.parse_args(argv)

    if not os.environ.get("RANKWISE_DATA"):
        parser.error("set RANKWISE_DATA to the public data sets; see docs/appendix/papers.md")
    options.data = Path(os.environ["RANKWISE_DATA"])
    sizes = ("sets", "methods", "rates", "repeats")
    if all(getattr(options, name) == parser.get_default(name) for name in sizes):
        options.docs = options.docs or ROOT / "docs/appendix"
    return options


def main(argv: list[str]) -> None:
    options = parse(argv)
    for part in options.only:
        for section in PARTS[part].sections(options):
            print(f"## {section.name}\n\n{section.markdown}\n", flush=True)
            for failure in section.failures:
                judge(f"reproducing the paper: {failure}", met=False)
            if options.docs:
                write_section(options.docs / "papers.md", section)


if __name__ == "__main__":
    main(sys.argv[1:])
    finish()
