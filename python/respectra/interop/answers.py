"""What `predict` returns, as a list of arrays for an adapter to convert."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any


def arrays_of(answer: Any) -> list[Any]:
    """The spectra, then any bounds and flags. Only the flags have no axis of bands."""
    if not isinstance(answer, tuple):
        return [answer]
    spectra, uncertainty = answer
    return [spectra, uncertainty.lower, uncertainty.upper, uncertainty.flags]


def with_arrays(answer: Any, arrays: Sequence[Any]) -> Any:
    """An answer like this one, of other arrays."""
    if not isinstance(answer, tuple):
        return arrays[0]
    spectra, lower, upper, flags = arrays
    return spectra, replace(answer[1], lower=lower, upper=upper, flags=flags)


def converted(answer: Any, convert: Callable[[Any], Any], out: Any = None) -> Any:
    """The answer with each array converted, except that `out`, if given, is its spectra."""
    spectra, *others = arrays_of(answer)
    return with_arrays(answer, [convert(spectra) if out is None else out, *map(convert, others)])
