"""CI does not run the benchmarks, so check that the internal names they use still exist."""

import ast
from pathlib import Path

import pytest

FOLDER = Path(__file__).parents[2] / "benchmarks"
# Those in release/ also run against the released version, whose modules have other names.
FILES = [
    path
    for path in sorted(FOLDER.rglob("*.py"))
    if path.parent.name != "release" and "from rankwise." in path.read_text(encoding="utf-8")
]


@pytest.mark.parametrize("path", FILES, ids=lambda path: str(path.relative_to(FOLDER)))
def test_what_a_benchmark_imports_or_patches_exists(path):
    nodes = list(ast.walk(ast.parse(path.read_text(encoding="utf-8"))))
    names = {}
    for node in nodes:
        if isinstance(node, ast.ImportFrom) and node.module.startswith("rankwise"):
            exec(ast.unparse(node), names)
    calls = [node for node in nodes if isinstance(node, ast.Call)]
    patched = [call.args[:2] for call in calls if ast.unparse(call.func) == "mock.patch.object"]
    for owner, attribute in patched:
        assert hasattr(names[owner.id], attribute.value)
