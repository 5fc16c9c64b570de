"""No test runs a benchmark, so this one checks that the names which they take from the Lab still exist."""

import ast
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path


def test_all_that_the_benchmarks_import_from_the_lab_exists():
    files = (Path(__file__).parents[1] / "benchmarks").rglob("*.py")
    nodes = [node for file in files for node in ast.walk(ast.parse(file.read_text(encoding="utf-8")))]
    imports = [node for node in nodes if isinstance(node, ast.ImportFrom) and node.module.startswith("arenalab")]
    assert imports
    for module, name in {(node.module, each.name) for node in imports for each in node.names}:
        assert hasattr(import_module(module), name) or find_spec(f"{module}.{name}"), (module, name)
