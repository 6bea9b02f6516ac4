"""Turns whatever goes wrong inside a file library into one line that names the file."""

import importlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType


class FileError(ValueError):
    """A file is damaged, ambiguous, too large, or not what was asked for."""

    path: Path | None = None


@contextmanager
def reading(path: Path, kind: str) -> Iterator[None]:
    """Report any failure to read `path` as `kind` ("a cube") as a `FileError` that names it.

    Errors of the operating system, such as a missing file, and missing extras pass unchanged.
    """
    try:
        yield
    except ImportError:
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.filename is not None:
            raise
        if isinstance(error, FileError) and error.path is not None:
            raise
        named = FileError(f"{path}: {_cause(error, kind)}")
        named.path = path
        raise named from error


def _cause(error: Exception, kind: str) -> str:
    if isinstance(error, FileError):
        return str(error)
    if isinstance(error, MemoryError):
        return f"there is not enough memory to read it as {kind}"
    detail = " ".join(str(error).split())[:200] or type(error).__name__
    return f"cannot be read as {kind}; it is damaged or incomplete, so get a new copy ({detail})"


def signature(path: Path) -> bytes:
    """The first bytes of a file, which say what it is more reliably than its name."""
    with path.open("rb") as file:
        head = file.read(32)
    if not head:
        raise FileError("the file is empty; get a new copy")
    return head


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ImportError(f"{purpose} need an extra: pip install 'respectra[{extra}]'") from error


def listed(names: Iterable[object], most: int = 30) -> str:
    """Names for a message, cut short so that it stays a line."""
    texts = [" ".join(str(name).split())[:40] for name in names]
    rest = f" and {len(texts) - most} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + rest
