import ast
import re
import subprocess
import sys
from pathlib import Path

import pytest

from rankwise.cli import commands
from rankwise.cli.parser import find_commands

RELEASED = ["explain", "apply", "fit", "predict", "evaluate", "consensus", "demo"]
GREET = '''"""Greet someone."""
HELP_ORDER = 15
def add_flags(parser):
    parser.add_argument("name")
def run(args):
    print("Hello,", args.name)
'''


def listed_commands(run):
    return re.findall(r"^    (\w+)", run().out, re.M)


def test_help_lists_the_commands_in_the_released_order(run):
    assert [name for name in listed_commands(run) if name in RELEASED] == RELEASED


def test_a_new_command_is_one_file(run, tmp_path, monkeypatch, request):
    (tmp_path / "greet.py").write_text(GREET)
    monkeypatch.setattr(commands, "__path__", [*commands.__path__, str(tmp_path)])
    request.addfinalizer(lambda: sys.modules.pop("rankwise.cli.commands.greet"))
    assert run("greet", "Ada").out == "Hello, Ada\n"
    assert listed_commands(run)[:3] == ["explain", "greet", "apply"]


def test_help_imports_no_slow_library():
    code = "import sys; from rankwise import cli; cli.run([]); print(*sys.modules, file=sys.stderr)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    imported = set(done.stderr.split())
    assert "rankwise.cli.commands.explain" in imported
    assert imported.isdisjoint({"numpy", "polars", "numba", "scipy", "sklearn", "rich", "jinja2"})


@pytest.mark.parametrize("name", find_commands())
def test_no_command_imports_another(name):
    tree = ast.parse(Path(find_commands()[name].__file__).read_text())
    imports = [node for node in ast.walk(tree) if isinstance(node, ast.Import | ast.ImportFrom)]
    assert [
        line for line in map(ast.unparse, imports) if re.search(r"commands|from \.", line)
    ] == []
