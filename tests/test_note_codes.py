"""docs/notes.md lists every code that the source gives a note, with its severity."""

import ast
import re
from pathlib import Path

import rankwise

PAGE = Path(__file__).parent.parent / "docs" / "notes.md"


def codes_in_the_source():
    for path in Path(rankwise.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            is_note = isinstance(node, ast.Call) and ast.unparse(node.func) == "Note"
            if is_note and isinstance(node.args[1], ast.Constant):
                given = {one.arg: ast.unparse(one.value).strip("'") for one in node.keywords}
                yield node.args[1].value, given.get("severity", "info")


def test_the_page_lists_each_code_once_with_its_severity():
    listed = re.findall(r"^\| `([a-z0-9-]+)` \| (info|warning) \|", PAGE.read_text("utf-8"), re.M)
    assert sorted(listed) == sorted(set(codes_in_the_source()))
    assert len({code for code, _ in listed}) == len(listed)
