"""Reads curves over wavelength from text, JSON and array files."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from respectra._types import Array
from respectra.io import tables
from respectra.io.cells import split_rows
from respectra.io.containers import Container, open_container, short_name
from respectra.io.errors import FileError, listed, signature
from respectra.io.text import is_json, parse_json, read_text
from respectra.io.wavelengths import looks_like_wavelengths, to_nanometres
from respectra.optics.resampling import DEFAULT_WAVELENGTHS

_RIT_WAVELENGTHS = np.linspace(400.0, 720.0, 33)
_ANY = ""


@dataclass
class Curves:
    #: (bands,) ascending nanometres.
    wavelengths: Array
    #: (bands, curves).
    values: Array
    #: One a curve, empty where the file gives none.
    names: list[str]
    title: str | None = None
    #: Other numbers that a table gives for each curve, by the column's name in lower case.
    extras: dict[str, Array] = field(default_factory=dict)


def read_curves(
    path: Path, wavelengths: ArrayLike | None, usual_names: tuple[str, ...]
) -> dict[str, Curves]:
    """The sets of curves in a file, by name. `usual_names` are the arrays to prefer."""
    given = None if wavelengths is None else to_nanometres(wavelengths)
    if container := open_container(path):
        return _from_arrays(container, given, usual_names)
    if signature(path).startswith(b"\xd0\xcf\x11\xe0"):
        raise FileError("it is an Excel workbook; save the sheet as CSV")
    text = read_text(path)
    if is_json(path, text):
        return {_ANY: _from_json(parse_json(text), given)}
    rows = split_rows(text)
    if cameras := tables.named_blocks(rows, 3, len(_RIT_WAVELENGTHS)):
        grid = _RIT_WAVELENGTHS if given is None else given
        return {name: _tidy(grid, block.T, list("RGB"), name) for name, block in cameras.items()}
    table = tables.find_table(rows, given)
    curves = _tidy(table.wavelengths, table.values, table.names)
    curves.extras = table.extras
    return {_ANY: curves}


def pick(names: list[str], wanted: str | int | None, kind: str) -> int:
    """The position of the name that is wanted, forgiving case, spaces and punctuation."""

    def plain(name: object) -> str:
        return re.sub(r"[\W_]", "", str(name)).lower()

    if len(names) == 1 and (wanted is None or not names[0]):
        return 0
    if wanted is not None:
        exact = [i for i, name in enumerate(names) if plain(name) == plain(wanted)]
        ending = [i for i, name in enumerate(names) if plain(name).endswith(plain(wanted))]
        by_position = isinstance(wanted, int) or (wanted.isdecimal() and not any(names))
        if by_position and 0 <= int(wanted) < len(names):
            return int(wanted)
        if not by_position and len(exact or ending) == 1:
            return (exact or ending)[0]
    problem = f"it holds {len(names)} {kind}s" if wanted is None else f"it has no {kind} '{wanted}'"
    choices = listed(names) if any(names) else f"0 to {len(names) - 1}"
    raise FileError(f"{problem}; choose with name= (--{kind}-name on the command line): {choices}")


def _tidy(grid: Array | None, values: Array, names: list[str], title: str | None = None) -> Curves:
    if grid is None:
        raise FileError(
            "it states no wavelengths; add them as the first column, or give them with wavelengths="
        )
    if len(grid) != len(values):
        raise FileError(f"it has {len(values)} values a curve for {len(grid)} wavelengths")
    if len(grid) < 2 or values.size == 0:
        raise FileError("a curve needs values at two wavelengths or more")
    if not np.isfinite(values).all():
        spoilt = grid[~np.isfinite(values).all(axis=1)][0]
        raise FileError(f"a value at {spoilt:g} nm is not a finite number; correct or remove it")
    unique, first, position = np.unique(grid, return_index=True, return_inverse=True)
    if (differs := np.any(values != values[first][position], axis=1)).any():
        raise FileError(f"it gives {grid[differs][0]:g} nm twice with different values; keep one")
    return Curves(unique, values[first].astype(np.float64), names, title)


def _from_rawtoaces(document: dict[str, Any], given: Array | None) -> Curves:
    try:
        data = document["spectral_data"]
        samples, names = data["data"]["main"], [str(name) for name in data["index"]["main"]]
        stated = [float(key) for key in samples]
        values = np.array(list(samples.values()), np.float64).reshape(len(samples), len(names))
        header = document.get("header", {})
        title = " ".join(str(header[key]) for key in ("manufacturer", "model") if header.get(key))
    except (AttributeError, KeyError, TypeError, ValueError):
        raise FileError(
            "its spectral_data needs the curves' names under index.main, and under data.main a "
            "number for each of them at each wavelength"
        ) from None
    return _tidy(to_nanometres(stated) if given is None else given, values, names, title or None)


def _from_json(document: dict[str, Any], given: Array | None) -> Curves:
    if "spectral_data" in document:
        return _from_rawtoaces(document, given)
    lists = {}
    for name, value in document.items():
        if isinstance(value, list) and not all(isinstance(item, str) for item in value):
            try:
                lists[name] = np.array(value, np.float64)
            except (TypeError, ValueError):
                raise FileError(f"its list '{listed([name])}' must hold only numbers") from None
    found = list(_from_arrays(Container("JSON", lists), given, ()).values())
    if len(found) > 1:
        raise FileError("it holds several tables of curves; keep one")
    return found[0]


def _from_arrays(
    container: Container, given: Array | None, usual_names: tuple[str, ...]
) -> dict[str, Curves]:
    numeric = {k: a for k, a in container.numeric().items() if len(a.shape) <= 2 and a.size > 1}
    preferred = [key for key in numeric if short_name(key) in usual_names]
    vectors = [key for key, array in numeric.items() if array.size in array.shape]
    grid_keys = container.wavelength_keys() or [
        key for key in vectors if key not in preferred and _is_grid(container.load(key), given)
    ]
    grid = container.wavelengths(grid_keys[0]) if grid_keys and given is None else given
    if grid is None and container.find("tensor") and container.find("illumination"):
        grid = DEFAULT_WAVELENGTHS
    keys = preferred or [key for key in numeric if key not in grid_keys]
    keys = [key for key in keys if grid is None or len(grid) in numeric[key].shape] or keys
    if not keys:
        raise FileError(f"it holds no curves, only {container.contents()}")
    if len(keys) > 1 and set(keys) <= set(vectors) and len({numeric[k].size for k in keys}) == 1:
        columns = np.stack([container.load(key).ravel() for key in keys], axis=1)
        return {_ANY: _tidy(grid, columns, keys)}
    return {key if len(keys) > 1 else _ANY: _from_matrix(container.load(key), grid) for key in keys}


def _is_grid(vector: Array, given: Array | None) -> bool:
    # Unnamed values between 0.2 and 3 may be a rising curve, unless they are evenly spaced.
    values = vector.ravel().astype(np.float64)
    steps = np.diff(values)
    plain = values.min() > 100 or np.allclose(steps, steps[0], rtol=1e-3)
    return given is None and looks_like_wavelengths(values) and bool(plain)


def _from_matrix(stored: Array, grid: Array | None) -> Curves:
    matrix = stored.reshape(len(stored), -1)
    if grid is None:
        for side in sorted((matrix, matrix.T), key=len, reverse=True):
            if side.shape[1] > 1 and _is_grid(side[:, 0], None):
                grid, matrix = to_nanometres(side[:, 0]), side[:, 1:]
                break
    elif matrix.shape == (len(grid), len(grid)):
        raise FileError(f"either axis of its {matrix.shape} array could be wavelength; use a CSV")
    elif len(matrix) != len(grid) and matrix.shape[1] == len(grid):
        matrix = matrix.T
    return _tidy(grid, matrix, [""] * matrix.shape[1])
