"""Describe rankwise's public interface, and say where one description breaks another.

A description maps each name to its parameters, or to None if it is not called. What a call returns
is named after that call, as in `read_table().frame`, since its class may move. After a release:

    python -m tests.interface

adds the names that the docs show to `released_interface.json`.
"""

import inspect
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl

import rankwise

RELEASED = Path(__file__).with_name("released_interface.json")
DISPLAYS = ("_repr_html_", "__rich__", "__rich_console__")


def parameters(function):
    """The signature as it is written, without types: ["data", "*", "score=None"]."""
    written = []
    for one in inspect.signature(function).parameters.values():
        if one.kind is one.KEYWORD_ONLY and not any(word[0] == "*" for word in written):
            written.append("*")
        written.append(str(one.replace(annotation=one.empty)))
        if one.kind is one.POSITIONAL_ONLY:
            written = [*(word for word in written if word != "/"), "/"]
    return written


def examples():
    """An instance of each public class, fitted if it can be, and of each class that is returned."""
    rng = np.random.default_rng(0)
    X = pl.DataFrame({"age": rng.integers(20, 80, 120), "town": rng.choice(["Ayr", "Bath"], 120)})
    old = (X["age"] > 50).to_numpy()
    Y = pl.DataFrame({"tea": 2 - old, "ale": 1 + old})
    ex = rankwise.explain(X, score=X["age"].to_numpy(), top=30, n_jobs=1)
    middle = next(row for row in range(120) if row not in ex.ends["id"])
    result = rankwise.evaluate(rankwise.PairwiseRanker(), X, Y, repeats=1, folds=2, n_jobs=1)
    rankers = [
        rankwise.AutoRanker(n_jobs=1),
        rankwise.ConformalRanker(rankwise.MallowsNeighborsRanker(n_jobs=1)),
        rankwise.ConstraintRanker(),
        rankwise.ForestRanker(20, oob_score=True, n_jobs=1),
        rankwise.LogLinearRanker(),
        rankwise.MallowsNeighborsRanker(n_jobs=1),
        rankwise.PairwiseRanker(),
        rankwise.ScoreRanker(n_estimators=20, n_jobs=1),
    ]
    scored = X.with_row_index("id").with_columns(later=rng.random(120))
    public = [
        *(ranker.fit(X, Y) for ranker in rankers),
        rankwise.MultiLabelClassifier(rankwise.PairwiseRanker()).fit(X, Y - 1),
        rankwise.ScorecardClassifier().fit(X, old),
        rankwise.Mallows.fit(Y),
        rankwise.consensus(Y),
        rankwise.read_rankings(X.hstack(Y), labels=Y.columns),
        rankwise.PlackettLuce.fit(Y),
        rankwise.leaderboard(Y),
        rankwise.segments(X, Y, n_jobs=1),
        rankwise.compare(scored, scored, id="id", score=("age", "later"), n_jobs=1),
        ex.notes[0],
        ex,
        result,
    ]
    return {type(one).__name__: one for one in public} | {
        "read_table()": rankwise.read_table(X),
        "scan_table()": rankwise.scan_table("rows.csv"),
        "Explanation.why()": ex.why(middle),
        "Explanation.why().place": ex.why(middle).place,
        "Explanation.why().missed[0]": ex.why(middle).missed[0],
        "Evaluation.diagnose()": result.diagnose(X, rankwise.explain),
    }


def members(instance):
    """Methods, properties, fields and fitted attributes. scikit-learn's methods count by name."""
    for name in dir(instance):
        is_hidden = (name.startswith("_") and name not in DISPLAYS) or (
            hasattr(str, name) and isinstance(instance, str)
        )
        if is_hidden or not hasattr(instance, name):
            continue
        member = getattr(instance, name)
        is_ours = inspect.ismethod(member) and member.__module__.startswith("rankwise")
        yield name, parameters(member) if is_ours and name not in DISPLAYS else None


def describe_library():
    found = {"__version__": None} if hasattr(rankwise, "__version__") else {}
    public = {name: getattr(rankwise, name) for name in rankwise.__all__}
    for name, value in public.items():
        if inspect.isclass(value) and issubclass(value, Exception):
            found |= {f"{name} is {base.__name__}": None for base in value.__mro__[1:-2]}
        else:
            found[name] = parameters(value)
    for owner, instance in examples().items():
        found |= {f"{owner}.{name}": value for name, value in members(instance)}
    return found


def help_of(*command):
    return subprocess.run(
        [sys.executable, "-m", "rankwise", *command, "--help"],
        env=os.environ | {"COLUMNS": "1000", "NO_COLOR": "1"},
        capture_output=True,
        encoding="utf-8",
        check=True,
    ).stdout


def flags(command, text):
    """Each flag in a help text, whether it takes a value, and each value if there is a list."""
    for spellings in re.findall(r"^  (-\S+(?: \S+)*)", text, re.M):
        value = re.search(r" ([^-\s]\S*)$", spellings)
        for flag in re.findall(r"(?:^|, )(-[\w-]+)", spellings):
            yield f"{command} {flag}{' VALUE' if value else ''}"
            if value and value[1].startswith("{"):
                yield from (f"{command} {flag} {one}" for one in value[1][1:-1].split(","))


def describe_commands():
    overview = help_of()
    found = dict.fromkeys(flags("rankwise", overview))
    for name in re.findall(r"^    ([a-z][\w-]*)", overview, re.M):
        text = help_of(name)
        found[f"rankwise {name}"] = ["argument"] * len(re.findall(r"^  [A-Z]+\b", text, re.M))
        found |= dict.fromkeys(flags(f"rankwise {name}", text))
    return found


def breaks(old, new):
    """A sentence for each name of `old` that is gone from `new`, or whose calls may break."""
    found = []
    for name, before in old.items():
        if name not in new:
            found.append(f"{name} is gone")
        elif before is not None and (new[name] is None or not accepts(before, new[name])):
            found.append(f"{name} took {before}, and now takes {new[name]}")
    return found


def accepts(old, new):
    """Whether each call that fits the parameters `old` means the same with `new`."""
    required = _required(old)  # These may gain a default.
    new = [name if (name := word.partition("=")[0]) in required else word for word in new]
    (old_places, old_names), (new_places, new_names) = _ways_to_pass(old), _ways_to_pass(new)
    return (
        new_places[: len(old_places)] == old_places
        and set(old_names) <= set(new_names)
        and all(word in new for word in old if word.startswith("*") and word != "*")
        and len(_required(new)) <= len(_required(old))
    )


def _ways_to_pass(written):
    """The parameters that can be passed by place, and those that can be passed by name."""
    star = next((i for i, word in enumerate(written) if word[0] == "*"), len(written))
    slash = written.index("/") if "/" in written else 0
    return [
        [word for word in part if word[0] not in "*/"] for part in (written[:star], written[slash:])
    ]


def _required(written):
    return [word for word in written if "=" not in word and word[0] not in "*/"]


def documented(described, docs):
    """Leave out the members that no page shows as code."""
    code = " ".join(re.findall(r"`+([^`]+)`+", docs))
    words = {*re.findall(r"\w+", code), *DISPLAYS}
    return {k: v for k, v in described.items() if "." not in k or k.rpartition(".")[2] in words}


if __name__ == "__main__":
    docs = " ".join(page.read_text("utf-8") for page in RELEASED.parents[1].glob("docs/**/*.md"))
    earlier, now = json.loads(RELEASED.read_text()), describe_library() | describe_commands()
    kept = {name: now.get(name, value) for name, value in earlier.items()}
    described = sorted((kept | documented(now, docs)).items())
    lines = (f"{json.dumps(name)}: {json.dumps(value)}" for name, value in described)
    RELEASED.write_text("{\n" + ",\n".join(lines) + "\n}\n")
