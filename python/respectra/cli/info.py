"""Describe a model, cube, photo or camera file, or with no file, this build.

examples:
  respectra info
  respectra info cube.hdr model.npz
  respectra info default --json         the bundled model"""

from __future__ import annotations

import argparse
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import respectra
from respectra.cli import options
from respectra.cli.messages import EXPECTED_ERRORS, describe, printable, report, span

Facts = dict[str, Any]

_OPTIONAL = ("rawpy", "pillow_heif", "zarr", "dask", "numba", "torch", "xarray", "cupy")
_TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".json")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="*", type=Path, metavar="FILE", help="files to describe")
    parser.add_argument("--json", action="store_true", help="print a line of JSON for each file")
    parser.add_argument("--camera-name", metavar="NAME", help="the camera, in a file of several")
    options.add_cube_options(parser)


def run(arguments: argparse.Namespace) -> int:
    failed = False
    for number, path in enumerate(arguments.files or [None]):
        try:
            facts = _build() if path is None else {"file": str(path), **_file(path, arguments)}
        except EXPECTED_ERRORS as error:
            report(f"error: {describe(error)}")
            failed = True
        else:
            print(json.dumps(facts) if arguments.json else "\n" * (number > 0) + _as_text(facts))
    return int(failed)


def _as_text(facts: Facts) -> str:
    width = max(map(len, facts)) + 2
    lines = []
    for name, value in facts.items():
        if name == "wavelengths" and value is not None:
            value = span(value)
        elif isinstance(value, list):
            value = ", ".join(map(str, value)) or "none"
        text = "not stated" if value is None else printable(value)
        lines.append(f"{name.replace('_', ' '):{width}}{text}")
    return "\n".join(lines)


def _build() -> Facts:
    import platform
    from importlib.util import find_spec

    import numpy as np

    present = [name for name in _OPTIONAL if find_spec(name)]
    return {
        "respectra": respectra.__version__,
        "python": platform.python_version(),
        "numpy": np.__version__,
        "system": f"{platform.system()} {platform.machine()}",
        "instruction_set": respectra.instruction_set(),
        "instruction_sets": list(respectra.instruction_sets()),
        "cuda_kernels": "built" if find_spec("respectra._cuda") else "not built",
        "optional_packages": present,
        "not_installed": [name for name in _OPTIONAL if name not in present],
    }


def _file(path: Path, arguments: argparse.Namespace) -> Facts:
    from respectra.io import FileError
    from respectra.io.reading import is_photo

    if str(path) == "default" and not path.exists():
        return _model(respectra.default_model())
    if _is_model(path):
        return _model(respectra.load(path))
    if path.suffix.lower() in _TABLE_SUFFIXES:
        return _camera(path, arguments)
    likely: Callable[[Path, argparse.Namespace], Facts] = _photo if is_photo(path) else _cube
    try:
        return likely(path, arguments)
    except FileError as error:
        if path.suffix.lower() not in (".mat", ".npz", ".npy", ".h5"):
            raise
        try:
            return _camera(path, arguments)
        except ValueError:
            raise error from None


def _is_model(path: Path) -> bool:
    import zipfile

    try:
        with zipfile.ZipFile(path) as archive:
            names = archive.namelist()
    except (zipfile.BadZipFile, IsADirectoryError, PermissionError):
        return False
    return "metadata.npy" in names and "array0.npy" in names


def _model(model: Any) -> Facts:
    camera = model.camera
    settings = {k: v for k, v in model.get_params(deep=False).items() if k != "camera"}
    return {
        "kind": "model",
        "method": type(model).__name__,
        "settings": [f"{name}={value!r}" for name, value in settings.items()],
        "input": "sRGB" if model.srgb else "linear camera values",
        "camera": camera and (camera.name or "unnamed"),
        "channels": model.channels,
        "bands": model.bands,
        "wavelengths": _listed(model.wavelengths),
        "quantity": model.quantity,
        "stages": [stage.kind for stage in model.program.stages] if model.per_pixel else "spatial",
    }


def _cube(path: Path, arguments: argparse.Namespace) -> Facts:
    import numpy as np

    cube = options.cube_from(arguments, path)
    facts = {
        "kind": "cube",
        **dict(zip(("rows", "columns", "bands"), cube.shape, strict=True)),
        "wavelengths": _listed(cube.wavelengths),
        "quantity": cube.quantity,
        **cube.metadata,
    }
    if cube.mask is not None:
        facts["masked_pixels"] = int(np.count_nonzero(~cube.mask))
    # Looking at every value of a cube that stays on disk could take minutes.
    if type(cube.data) is np.ndarray and (finite := cube.data[np.isfinite(cube.data)]).size:
        facts |= {"least": float(f"{finite.min():.4g}"), "most": float(f"{finite.max():.4g}")}
        facts["missing_values"] = cube.data.size - finite.size
    return facts


def _photo(path: Path, arguments: argparse.Namespace) -> Facts:
    from respectra.io.images import open_photo

    photo = open_photo(path)
    shape = dict(zip(("rows", "columns", "channels"), photo.values.shape, strict=True))
    read_as = f"{photo.values.dtype.name}, {'linear' if photo.encoding == 'linear' else 'sRGB'}"
    return {"kind": "photo", **shape, "read_as": read_as}


def _camera(path: Path, arguments: argparse.Namespace) -> Facts:
    camera = respectra.read_camera(path, arguments.camera_name)
    return {
        "kind": "camera",
        "name": camera.name,
        "channels": camera.channels,
        "bands": camera.bands,
        "wavelengths": _listed(camera.wavelengths),
        "peaks_in_nm": _listed(camera.wavelengths[camera.sensitivities.argmax(axis=0)]),
    }


def _listed(values: Any) -> list[float] | None:
    return None if values is None else values.tolist()
