"""Run each command, and record its exit status, its output and the files that it writes."""

import csv
import json
import shlex
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

from benchmarks.release.outputs import of_page

# A case copies one public file to its folder, and runs its commands there in order.
COMMANDS = {
    "explain-apply": (
        "tables/stulong.csv",
        "explain stulong.csv --rank Rank --target DEATH? --max-length 2 --n-jobs 1 --format json"
        " --save saved --ends ends.csv --histograms histograms.csv --report report.html",
        "apply saved stulong.csv --out marked.csv",
    ),
    "explain-options": (
        "tables/credit_g.csv",
        "explain credit_g.csv --score credit_amount --top 10% --bottom 150 --bins age=30,50"
        " --exclude job,housing --categorical existing_credits --n-jobs 1 --format csv",
        "explain credit_g.csv --score credit_amount --why 7 --n-jobs 1 --format json",
        "explain credit_g.csv --score amount",
    ),
    "fit-predict": (
        "formats/algae.txt",
        "fit algae.txt --method forest --n-jobs 1 --out saved",
        "predict saved algae.txt --format csv",
        "predict saved algae.txt --confidence 0.6 --format json",
    ),
    "evaluate": (
        "label_ranking/iris.csv",
        "evaluate iris.csv --labels L* --method neighbors,pairwise --missing 0,30% --repeats 1"
        " --folds 3 --n-jobs 1 --format json --curves curves.csv --report report.html",
        "evaluate iris.csv --labels L* --method loglinear --repeats 1 --n-jobs 1 --format csv",
    ),
    "consensus": (
        "formats/00008-00000003.soi",
        "consensus 00008-00000003.soi --format json",
        "consensus 00008-00000003.soi --unlisted last --format csv",
        "consensus 00008-00000003.soi",
    ),
    "demo": (None, "demo"),
}


def cases(data: Path):
    for name, (file, *commands) in COMMANDS.items():
        yield name, partial(run_all, file and data / file, commands)


def run_all(path, commands):
    if path:
        shutil.copyfile(path, path.name)
    given = set(Path().iterdir())
    outputs = {f"command {number}": run(command) for number, command in enumerate(commands, 1)}
    for file in sorted(set(Path().iterdir()) - given):
        if file.suffix in (".csv", ".html"):
            outputs[file.name] = parse(file.read_text("utf-8"), file.suffix[1:])
    return outputs


def run(command):
    words = shlex.split(command)
    done = subprocess.run(
        [sys.executable, "-m", "rankwise", *words], capture_output=True, encoding="utf-8"
    )
    # Whether a run says that it compiles depends on numba's cache, not on the version.
    said = [line for line in done.stderr.splitlines() if "compil" not in line.lower()]
    form = words[words.index("--format") + 1] if "--format" in words else "table"
    return {
        "status": done.returncode,
        "notes": said,
        "output": parse(done.stdout, form) if done.stdout else None,
    }


def parse(text, form):
    match form:
        case "json":
            return json.loads(text)
        case "csv":
            return list(csv.reader(text.splitlines(keepends=True)))
        case "html":
            return of_page(text)
    return {"printed": text}
