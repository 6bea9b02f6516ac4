"""Progress of long fits, shown only on a terminal."""

import sys
from collections.abc import Iterable
from typing import TypeVar

Item = TypeVar("Item")

# Work that ends sooner than this many seconds shows nothing.
_PATIENCE = 1.0


def progress(items: Iterable[Item], label: str, total: int | None = None) -> Iterable[Item]:
    """`items`, with a bar on standard error that is cleared at the end."""
    if sys.stderr is None or not sys.stderr.isatty():
        return items
    from tqdm import tqdm

    layout = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"
    return tqdm(items, label, total, leave=False, delay=_PATIENCE, bar_format=layout)
