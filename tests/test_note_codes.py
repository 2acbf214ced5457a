"""docs/appendix/notes.md lists every code that the source gives a note, with its severity."""

import ast
import re
from pathlib import Path

import rankwise

PAGE = Path(__file__).parent.parent / "docs" / "appendix" / "notes.md"


LISTED = re.findall(r"^\| `([a-z0-9-]+)` \| (info|warning) \|", PAGE.read_text("utf-8"), re.M)
NODES = [
    node
    for path in Path(rankwise.__file__).parent.rglob("*.py")
    for node in ast.walk(ast.parse(path.read_text("utf-8")))
]


def test_every_note_is_listed_with_its_severity():
    made = set()
    for call in NODES:
        if isinstance(call, ast.Call) and ast.unparse(call.func) == "Note":
            given = {one.arg: one.value for one in call.keywords}
            code, severity = call.args[1], given.get("severity", ast.Constant("info"))
            if isinstance(code, ast.Constant) and isinstance(severity, ast.Constant):
                made.add((code.value, severity.value))
    assert ("score-copied", "warning") in made
    assert made - set(LISTED) == set()


def test_every_listed_code_is_in_the_source_and_listed_once():
    codes = [code for code, _ in LISTED]
    assert set(codes) - {node.value for node in NODES if isinstance(node, ast.Constant)} == set()
    assert len(set(codes)) == len(codes)
