"""What the commands say on the terminal. Results go to standard output, and the rest to errors."""

import sys
from collections.abc import Iterable
from itertools import pairwise
from typing import Any

#: What bad input raises. Anything else is a fault of ours, and keeps its traceback.
EXPECTED_ERRORS = (ValueError, TypeError, OSError, ImportError, MemoryError)


def printable(text: object) -> str:
    """One line without control characters, which a file could use to drive the terminal."""
    return "".join(c if c.isprintable() else "?" for c in " ".join(str(text).split()))


def report(message: str) -> None:
    print(f"respectra: {printable(message)}", file=sys.stderr)


def describe(error: BaseException) -> str:
    if isinstance(error, OSError) and error.strerror and error.filename:
        return f"{error.filename}: {error.strerror[0].lower()}{error.strerror[1:]}"
    if isinstance(error, MemoryError):
        return f"not enough memory ({error})" if str(error) else "not enough memory"
    return str(error)


def progress(
    items: Iterable[Any] | None, label: str, unit: str = "", total: int | None = None
) -> Any:
    """A tqdm bar over `items`, shown only on a terminal, and only once the work has taken 0.5 s."""
    from tqdm import tqdm

    return tqdm(items, printable(label), total, False, unit=f" {unit}", disable=None, delay=0.5)


def span(wavelengths: Any) -> str:
    """Wavelengths in a few words, such as "400-700 nm in steps of 10"."""
    if wavelengths is None:
        return "wavelengths not stated"
    if len(wavelengths) <= 5:
        return ", ".join(f"{wavelength:g}" for wavelength in wavelengths) + " nm"
    steps = {round(float(after - before), 3) for before, after in pairwise(wavelengths)}
    spacing = f" in steps of {steps.pop():g}" if len(steps) == 1 else ", unevenly spaced"
    return f"{min(wavelengths):g}-{max(wavelengths):g} nm{spacing}"
