"""Writes that either finish or leave what was there whole."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from respectra._types import PathLike


@contextmanager
def replacing(path: PathLike, *, folder: bool = False) -> Iterator[Path]:
    """Yield an unused sibling of `path`, which replaces it if the block succeeds.

    The block creates a file there, or a folder if `folder` is set. A link is written through, and
    what is replaced passes on its permissions.
    """
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot write {path}: the folder {target.parent} does not exist")
    if target.exists() and not (target.is_dir() if folder else target.is_file()):
        wanted = "folder" if folder else "file"
        raise FileExistsError(f"cannot write {path}: it exists and is not a {wanted}")
    temporary = target.with_name(f".partial-{os.urandom(6).hex()}{target.suffix}")
    try:
        yield temporary
        if target.exists():
            temporary.chmod(target.stat().st_mode)
        if target.is_dir():
            _swap_folders(temporary, target)
        else:
            temporary.replace(target)
    finally:
        if temporary.is_dir():
            shutil.rmtree(temporary)
        temporary.unlink(missing_ok=True)


def _swap_folders(new: Path, target: Path) -> None:
    """A rename cannot replace a full folder, so the old one steps aside first."""
    old = target.rename(target.with_name(f"{target.name}.previous-{os.urandom(6).hex()}"))
    try:
        new.rename(target)
    except BaseException:
        old.rename(target)
        raise
    shutil.rmtree(old)
