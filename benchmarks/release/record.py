"""Run cases with one version of rankwise, and write the outputs of each to a file.

A case is a function with no arguments, named like `tables/heart`. It runs in an empty folder and
returns its outputs. In the part `files` it returns what `files.reload` needs instead.
"""

import contextlib
import gzip
import json
import os
import re
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Iterable
from importlib import import_module
from pathlib import Path
from typing import Any

import rankwise
from benchmarks.release import files
from benchmarks.release.outputs import plain

PARTS = ("tables", "rankings", "commands", "files")


def find_cases(parts: Iterable[str] = PARTS, match: str = "") -> dict[str, Callable[..., Any]]:
    data = Path(os.environ["RANKWISE_DATA"])
    cases = {
        f"{part}/{name}": case
        for part in parts
        for name, case in import_module(f"benchmarks.release.{part}").cases(data)
    }
    return {name: case for name, case in cases.items() if re.search(match, name)}


def read(folder: Path, name: str) -> Any:
    """The recorded outputs of a case, or None if there are none."""
    path = folder / f"{name}.json.gz"
    return json.loads(gzip.decompress(path.read_bytes())) if path.exists() else None


def write(folder: Path, name: str, outputs: Any) -> None:
    path = folder / f"{name}.json.gz"
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_suffix(".part")
    unfinished.write_bytes(gzip.compress(json.dumps(plain(outputs)).encode(), compresslevel=1))
    unfinished.replace(path)


def main(source: str, folder: str, saved: str, *names: str) -> None:
    if not Path(rankwise.__file__).is_relative_to(source):
        sys.exit(f"rankwise was imported from {rankwise.__file__}, not from {source}.")
    cases = find_cases()
    is_release = Path(saved).is_relative_to(folder)
    for name in names:
        start = time.perf_counter()
        with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
            try:
                outputs = cases[name]()
                if name.startswith("files/"):
                    outputs = files.reload(*outputs, Path(saved, Path(name).name), is_release)
                write(Path(folder), name, outputs)
            except Exception:  # The case has no recording, which the comparison reports.
                traceback.print_exc()
        print(f"{time.perf_counter() - start:6.1f} s  {name}", file=sys.stderr)


if __name__ == "__main__":
    main(*sys.argv[1:])
