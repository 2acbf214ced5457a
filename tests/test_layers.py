import ast
from pathlib import Path

import rankwise

LAYERS = [
    {"errors", "wording"},
    {"files", "kernels"},
    {"tables", "rankings", "report"},
    {"rankers", "ranking_files", "scanning"},
    {"explanation", "evaluation"},
    {"storage"},
    {"cli"},
    {"__init__", "__main__"},
]
LEVEL = {name: level for level, names in enumerate(LAYERS) for name in names}


def imported(path):
    """The packages of rankwise that a file imports from. The lazy public names count as the top."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            start = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for parts in (f"{start}{one.name}.".split(".") for one in node.names):
                if parts[0] == "rankwise" and parts[1] != "__version__":
                    yield parts[1] if parts[1] in LEVEL else "__init__"


def test_each_layer_imports_only_from_those_below():
    root = Path(rankwise.__file__).parent
    imports = {
        (path.relative_to(root).parts[0].removesuffix(".py"), target)
        for path in root.rglob("*.py")
        for target in imported(path)
    }
    assert ("explanation", "tables") in imports
    upward = {(a, b) for a, b in imports if a != b and LEVEL[b] >= LEVEL[a]}
    assert upward == {("cli", "__init__")}


def test_every_public_name_exists():
    assert [getattr(rankwise, name).__name__ for name in rankwise.__all__] == rankwise.__all__
