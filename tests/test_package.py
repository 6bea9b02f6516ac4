"""The package's shape: its layers, its public names and their stubs."""

import ast
from pathlib import Path

import pytest

import respectra as rs

PACKAGE = Path(rs.__file__).parent
LAYERS = {
    "optics": 0,
    "runtime": 1,
    "solvers": 2,
    "methods": 3,
    "io": 3,
    "evaluation": 4,
    "interop": 4,
    "cli": 5,
}


def imported_names(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_point_one_way(layer):
    above = tuple(f"respectra.{name}." for name in LAYERS if LAYERS[name] > LAYERS[layer])
    upward = [
        (path.name, name)
        for path in (PACKAGE / layer).rglob("*.py")
        for name in imported_names(path)
        if f"{name}.".startswith(above)
    ]
    assert upward == []


def test_every_public_name_loads_and_has_a_stub():
    stubbed = {name.rpartition(".")[2] for name in imported_names(PACKAGE / "__init__.pyi")}
    assert stubbed == set(rs.__all__)
    assert all(getattr(rs, name) is not None for name in rs.__all__)
