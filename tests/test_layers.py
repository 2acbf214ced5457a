import re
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
]
LEVEL = {name: level for level, names in enumerate(LAYERS) for name in names}


def test_each_layer_imports_only_from_those_below():
    root = Path(rankwise.__file__).parent
    imports = {
        (path.relative_to(root).parts[0].removesuffix(".py"), target)
        for path in root.rglob("*.py")
        for target in re.findall(r"from rankwise\.(\w+)", path.read_text())
    }
    assert ("explanation", "tables") in imports
    upward = {(a, b) for a, b in imports if a != b and a in LEVEL and LEVEL[b] >= LEVEL[a]}
    assert upward == set()


def test_every_public_name_exists():
    assert [getattr(rankwise, name).__name__ for name in rankwise.__all__] == rankwise.__all__
