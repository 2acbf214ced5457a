"""Check that the working tree gives the same results as a release, on the public data sets.

RANKWISE_DATA names the folder of those sets. Each version records its outputs in a process of its
own, through public names and the command line only. The exit status is 1 if a result differs.
Changes of wording are listed, and do not fail.
"""

import argparse
import io
import os
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from benchmarks.release.compare import Differences
from benchmarks.release.record import PARTS, find_cases, read

ROOT = Path(__file__).resolve().parents[2]
RELEASE = "a0d3007"


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks.release", description=__doc__)
    flag = parser.add_argument
    flag("--revision", default=RELEASE, help=f"the git revision to compare with; default {RELEASE}")
    flag("--source", type=Path, default=ROOT / "src", help="the code to check; default src")
    flag("--keep", type=Path, metavar="FOLDER", help="keep the release's recording, or reuse it")
    flag("--parts", nargs="+", choices=PARTS, default=list(PARTS), help="default all")
    flag("--match", default="", metavar="REGEX", help="only the cases with this in their name")
    flag("--show", type=int, default=20, metavar="N", help="changes to print of each kind")
    options = parser.parse_args()
    if not os.environ.get("RANKWISE_DATA"):
        parser.error("set RANKWISE_DATA to the folder of public data sets")
    return options


def git(*arguments: str) -> bytes:
    done = subprocess.run(["git", *arguments], cwd=ROOT, capture_output=True)
    if done.returncode:
        sys.exit(f"git {' '.join(arguments)} failed: {done.stderr.decode().strip()}")
    return done.stdout


def export(commit: str, folder: Path) -> Path:
    with zipfile.ZipFile(io.BytesIO(git("archive", "--format=zip", commit, "src"))) as archive:
        archive.extractall(folder)
    return folder / "src"


def mark_recording(folder: Path, commit: str) -> None:
    """Write down whose recording this is, and refuse one of another commit."""
    folder.mkdir(parents=True, exist_ok=True)
    mark = folder / "commit"
    if mark.exists() and mark.read_text() != commit:
        sys.exit(f"{folder} holds a recording of {mark.read_text()[:7]}. Name another folder.")
    mark.write_text(commit)


def record(source: Path, folder: Path, saved: Path, names: list[str]) -> None:
    """Record the cases with the code in `source`, on one thread. Each writes a file in `folder`."""
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join(map(str, (source, ROOT))),
        "RANKWISE_DATA": str(Path(os.environ["RANKWISE_DATA"]).resolve()),
        "COLUMNS": "120",
        **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS"), "1"),
    }
    command = [sys.executable, "-m", "benchmarks.release.record", source, folder, saved, *names]
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run(command, env=environment, cwd=scratch)


def main() -> int:
    options = parse_options()
    names = list(find_cases(options.parts, options.match))
    if not names:
        sys.exit(f"No case matches {options.match!r}.")
    commit = git("rev-parse", "--verify", f"{options.revision}^{{commit}}").decode().strip()
    differences = Differences()
    with tempfile.TemporaryDirectory() as scratch:
        old, new = (options.keep or Path(scratch, "old")).resolve(), Path(scratch, "new")
        mark_recording(old, commit)
        if missing := [name for name in names if read(old, name) is None]:
            print(f"Recording {len(missing)} cases with {options.revision}", flush=True)
            record(export(commit, Path(scratch, "release")), old, old / "saved", missing)
        print(f"Recording {len(names)} cases with {options.source}", flush=True)
        record(options.source.resolve(), new, old / "saved", names)
        for name in names:
            differences.add_case(name, read(old, name), read(new, name))
    print(differences.report(options.show))
    return 1 if differences.results else 0


if __name__ == "__main__":
    sys.exit(main())
