import ast
from pathlib import Path

import rankwise


def test_type_checkers_see_the_names_that_are_imported_on_first_use():
    nodes = ast.walk(ast.parse(Path(rankwise.__file__).read_text()))
    imports = [node for node in nodes if isinstance(node, ast.ImportFrom)]
    typed = {name.asname: node.module for node in imports for name in node.names if name.asname}
    typed = {name: module for name, module in typed.items() if not name.startswith("_")}
    assert typed == {name: f"rankwise.{module}" for name, module in rankwise._MODULES.items()}
