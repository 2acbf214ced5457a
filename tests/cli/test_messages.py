"""Every option that a message advises exists on each command that can print the message."""

import ast
import re
from functools import cache
from pathlib import Path

import pytest

import rankwise
from rankwise.cli.messages import OPTION, as_flags, flag_for
from rankwise.cli.parser import build_parser

SOURCE = Path(rankwise.__file__).parent
[COMMANDS] = [action.choices for action in build_parser()._actions if action.choices]

TABLES = ("reading/cells", "reading/formats", "reading/layout", "reading/file_options")
RANKINGS = (*TABLES, "reading/rankings", "rankings")
TRAINING = (*RANKINGS, "features", "rankers", "cli/ranking_flags")
REACHES = {
    "explain": (*TABLES, "reading/stream", "explanation", "rules", "features", "core/cluster"),
    "apply": (*TABLES, "rules", "storage"),
    "compare": (*TABLES, "comparison"),
    "fit": (*TRAINING, "storage"),
    "predict": (*TABLES, "features", "rankers/uncertainty/forecast", "storage"),
    "evaluate": (*TRAINING, "evaluation", "core/cluster"),
    "consensus": (*RANKINGS, "aggregation/consensus"),
    "segments": (*RANKINGS, "subgroups"),
    "leaderboard": (*RANKINGS, "reading/votes", "leaderboards"),
}
# Functions, and arguments that no command passes on from its user.
PYTHON_ONLY = {
    *("center", "diagnosis", "end", "estimator", "explain", "files", "incomplete", "metric", "n"),
    *("n_estimators", "n_rounds", "oob_score", "orders", "prefit", "ranker", "rankers", "scores"),
    *("k", "moves", "read_table", "rows", "solver", "strengths", "theta", "why", "leaderboard"),
    *("predict_within", "tolerance"),
}
# Options of a step that the command skips.
SKIPPED = {
    "explain": {"movers", "text"},
    "segments": {"segment"},
    "fit": {"budget", "confidence", "costs", "label"},
    "predict": {"categorical", "text"},
    "evaluate": {"confidence", "label", "sample_weight", "weight"},
    "consensus": {"exclude", "groups", "id"},
    "leaderboard": {"exclude", "id"},
}


@cache
def texts(path):
    """The strings of a module, without its docstrings. A field of an f-string becomes {}."""
    found, parts = [], set()
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Expr):
            parts.add(node.value)
        elif isinstance(node, ast.JoinedStr):
            parts.update(node.values)
            found.append("".join(v.value if type(v) is ast.Constant else "{}" for v in node.values))
        elif isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in parts:
            found.append(node.value)
    return found


@pytest.mark.parametrize("name", REACHES)
def test_a_command_has_every_option_that_its_messages_name(name):
    command, missing = COMMANDS[name], set()
    assert [part for part in REACHES[name] if not any(SOURCE.glob(f"{part}*"))] == []
    for path in SOURCE.rglob("*.py"):
        module = path.relative_to(SOURCE).as_posix()
        if module.startswith((*REACHES[name], f"cli/commands/{name}")):
            if re.search("plackett_luce|connections", module) and name != "leaderboard":
                continue
            if module == "rankings/weights.py" and name not in ("leaderboard", "segments"):
                continue
            for text in texts(path):
                for option, value in re.findall(OPTION, text):
                    is_needed = option not in PYTHON_ONLY | SKIPPED.get(name, set())
                    if is_needed and not flag_for(command, option, value.strip("{}") or None):
                        missing.add((module, option))
                flags = set(re.findall(r"(?<![\w-])--[a-z][a-z-]+", text)) - {"--upgrade"}  # pip's
                if not module.startswith("cli/"):
                    missing |= {(module, f) for f in flags - set(command._option_string_actions)}
    assert not missing


@pytest.mark.parametrize(
    ("name", "option", "spelled"),
    [
        ("fit", "`sample_weight`", "--weight"),
        ("evaluate", "`groups`", "--group"),
        ("fit", "`oob_score=False`", "`oob_score=False` (in Python)"),
        ("fit", "`columns`", "`columns` (in Python)"),
        ("explain", "`columns`", "--columns"),
        ("predict", "`model`", "`model` (in Python)"),
        ("apply", "`header=False`", "--no-header"),
        ("apply", "`all_rows=True`", "--all-rows"),
        ("apply", "`all_rows=False`", "`all_rows=False` (in Python)"),
    ],
)
def test_the_commands_parser_decides_how_advice_is_spelled(name, option, spelled):
    assert as_flags(f"Give {option}.", COMMANDS[name]) == f"Give {spelled}."


def test_only_options_are_rewritten_as_flags():
    message = "Cannot read a`b`.csv. It's '`c`', \"O'Neil `d`\". Give `top=3` or `model=\"svm\"`."
    expected = message.partition("Give")[0] + "Give --top 3 or --model svm."
    assert as_flags(message, COMMANDS["explain"]) == expected
