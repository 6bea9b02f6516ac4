"""The classes that a model file may hold."""

import dataclasses
from typing import Any, ClassVar, Self

import numpy as np

from respectra._types import Array


class Storable:
    """Saved by class name and state, so both are part of the model file's format.

    A dataclass's state is its constructor's arguments, which `__post_init__` must check: they may
    come from a damaged file.
    """

    classes: ClassVar[dict[str, type["Storable"]]] = {}

    def __init_subclass__(cls) -> None:
        Storable.classes.setdefault(cls.__name__, cls)

    def _state(self) -> dict[str, Any]:
        fields = dataclasses.fields(self)  # type: ignore[arg-type]
        return {field.name: getattr(self, field.name) for field in fields if field.init}

    @classmethod
    def _from_state(cls, state: dict[str, Any]) -> Self:
        return cls(**state)

    def _freeze(self, field: str, shape: tuple[int | None, ...], dtype: Any = np.float64) -> Array:
        """Replace a field by a checked, read-only copy. None in `shape` is any positive length."""
        array = checked_array(getattr(self, field), field, shape, dtype)
        object.__setattr__(self, field, array)
        return array


def checked_array(
    values: Any, name: str, shape: tuple[int | None, ...], dtype: Any = np.float64
) -> Array:
    """A finite, read-only copy of `values`. None in `shape` is any positive length."""
    given = np.asarray(values)
    if given.dtype.kind not in "biuf":
        raise TypeError(f"{name} must hold real numbers, not {given.dtype}")
    fits = given.ndim == len(shape) and all(
        length > 0 if wanted is None else length == wanted
        for length, wanted in zip(given.shape, shape, strict=True)
    )
    if not fits:
        expected = ", ".join("any" if wanted is None else str(wanted) for wanted in shape)
        raise ValueError(f"{name} must have shape ({expected}), not {given.shape}")
    if not np.isfinite(given).all():
        raise ValueError(f"{name} must be finite, but holds NaN or infinity")
    array = given.astype(dtype, order="C")
    if array.dtype.kind in "iu" and not np.array_equal(array, given):
        raise ValueError(f"{name} must hold whole numbers")
    array.flags.writeable = False
    return array
