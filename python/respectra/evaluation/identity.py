"""Digests that change whenever a result could: what makes it safe to resume."""

import ast
import glob
import hashlib
import os
import pickle
import sys
import sysconfig
from collections.abc import Iterator
from functools import cache
from importlib.util import resolve_name
from pathlib import Path
from types import FunctionType, ModuleType, SimpleNamespace
from typing import Any

import respectra

# These only choose or present results, so editing them keeps what was computed.
_BYSTANDERS = {"__pycache__", "cli", "interop", "reporting", "thesis.py"}


def digest(*values: Any) -> str:
    """A digest of values, and of the code of each class and function among them.

    What cannot be pickled, or has no source file, gets a digest that never recurs.
    """
    found = hashlib.sha256()
    pickler = _NotingPickler(SimpleNamespace(write=found.update), protocol=4)
    try:
        pickler.dump(values)
        for name in sorted(_with_local_imports(pickler.modules)):
            found.update(_code_of(sys.modules[name]))
    except Exception:  # A user's object may raise anything when it is pickled.
        return os.urandom(16).hex()
    return found.hexdigest()[:32]


def file_stamps(path: Path) -> list[tuple[str, int, int, int]]:
    """The path, size and times of each file of a cube. Hashing a data set would take minutes."""
    if path.is_dir():
        files = list(path.rglob("*"))
    else:
        # An ENVI header's data is beside it, under its stem.
        files = [path, path.with_suffix(""), *path.parent.glob(f"{glob.escape(path.stem)}.*")]
    facts = {str(file.resolve()): file.stat() for file in files if file.is_file()}
    return sorted((name, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for name, s in facts.items())


@cache
def package_digest() -> str:
    """A digest of this package's code and data, since a version number lags behind a checkout."""
    found = hashlib.sha256()
    for root in map(Path, respectra.__path__):
        for file in sorted(root.rglob("*")):
            if file.is_file() and not _BYSTANDERS.intersection(file.relative_to(root).parts):
                found.update(file.read_bytes())
    return found.hexdigest()


class _NotingPickler(pickle.Pickler):
    def __init__(self, file: Any, protocol: int) -> None:
        super().__init__(file, protocol)
        # Without a memo, equal values give equal bytes whether or not they are one object.
        self.fast = True
        self.modules: set[str] = set()

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, type | FunctionType):
            self.modules.add(value.__module__)
        return NotImplemented


def _is_local(module: ModuleType) -> bool:
    """Whether a module is the user's own, and so may change without a new version."""
    package = module.__name__.partition(".")[0]
    if package == "respectra" or package in sys.stdlib_module_names:
        return False
    file = vars(module).get("__file__")
    if file is None:
        return package == "__main__"
    libraries = (sysconfig.get_path("purelib"), sysconfig.get_path("platlib"))
    return not any(Path(file).is_relative_to(library) for library in libraries)


def _with_local_imports(names: set[str]) -> set[str]:
    """These modules, and every module of the user's own that they import, however indirectly."""
    found, waiting = set(names), [name for name in names if _is_local(sys.modules[name])]
    while waiting:
        for name in set(_imports(sys.modules[waiting.pop()])) - found:
            if name in sys.modules and _is_local(sys.modules[name]):
                found.add(name)
                waiting.append(name)
    return found


def _imports(module: ModuleType) -> Iterator[str]:
    for node in ast.walk(ast.parse(Path(vars(module)["__file__"]).read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            origin = resolve_name("." * node.level + (node.module or ""), module.__package__)
            yield from (origin, *(f"{origin}.{alias.name}" for alias in node.names))


def _code_of(module: ModuleType) -> bytes:
    """Raises KeyError for a notebook or prompt, whose code is in no file."""
    package = module.__name__.partition(".")[0]
    if package == "respectra" or package in sys.stdlib_module_names:
        return b""
    version = vars(sys.modules.get(package, module)).get("__version__")
    return f"{version}".encode() + Path(vars(module)["__file__"]).read_bytes()
