"""The model file: an `.npz` archive of plain arrays and one JSON document. It holds no code.

The document is `{"format": "respectra-model", "version": 1, "model": value}`. A value is JSON's
own, or an object with one tag: `array` (a member's name), `float` (infinity or NaN), `tuple`,
`dict`, or `class` with its `state`.
"""

import importlib
import json
import math
import pkgutil
import zipfile
import zlib
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np

from respectra._files import replacing
from respectra._storable import Storable
from respectra._types import Array, PathLike

FORMAT_VERSION = 1
_FORMAT = "respectra-model"
_DOCUMENT = "metadata"
# The thesis's largest model, HSCNN-R, takes 45 MB.
_MOST_BYTES = 2**31
_MOST_DOCUMENT_BYTES = 2**24
_PACKAGES = ("runtime.stages", "runtime", "optics", "methods", "solvers")
# What zipfile, NumPy, json and our own constructors raise when bytes are not what they claim.
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, NotImplementedError, RuntimeError),
    *(ValueError, TypeError, LookupError, AttributeError, ArithmeticError),
    *(MemoryError, SyntaxError, TokenError),
)


def write(path: PathLike, model: Storable, compress: bool = False) -> None:
    arrays: dict[str, Any] = {}
    document = {"format": _FORMAT, "version": FORMAT_VERSION, "model": _encode(model, arrays)}
    arrays[_DOCUMENT] = np.frombuffer(json.dumps(document).encode(), np.uint8)
    with replacing(path) as temporary, temporary.open("wb") as file:
        (np.savez_compressed if compress else np.savez)(file, **arrays)


def read(path: PathLike) -> Any:
    with Path(path).open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                document = _document(archive)
                if document["version"] <= FORMAT_VERSION:
                    return _decode(document["model"], archive, set())
        except _DAMAGE as error:
            cause = " ".join(str(error).split()) or type(error).__name__
            raise ValueError(
                f"{path} is damaged or is not a respectra model ({cause}); save the model again"
            ) from error
    raise ValueError(
        f"{path} has model format {document['version']}, newer than this release's "
        f"{FORMAT_VERSION}; upgrade respectra"
    )


def _document(archive: zipfile.ZipFile) -> Any:
    if sum(member.file_size for member in archive.infolist()) > _MOST_BYTES:
        raise ValueError(f"it unpacks to more than the limit of {_MOST_BYTES >> 30} GiB")
    if f"{_DOCUMENT}.npy" not in archive.namelist():
        raise ValueError("it has no model metadata")
    if archive.getinfo(f"{_DOCUMENT}.npy").file_size > _MOST_DOCUMENT_BYTES:
        raise ValueError(f"its metadata is past the limit of {_MOST_DOCUMENT_BYTES >> 20} MiB")
    document = json.loads(_read_array(archive, _DOCUMENT).tobytes())
    if document["format"] != _FORMAT:
        raise ValueError("its metadata names another format")
    return document


def _read_array(archive: zipfile.ZipFile, name: str) -> Array:
    member = archive.getinfo(f"{name}.npy")
    with archive.open(member) as stream:
        np.lib.format.read_magic(stream)
        shape, _, dtype = np.lib.format.read_array_header_1_0(stream)
        if stream.tell() + math.prod(shape) * max(dtype.itemsize, 1) != member.file_size:
            raise ValueError(f"array {name} is not the size that it claims")
        stream.seek(0)
        return np.lib.format.read_array(stream, allow_pickle=False)


def _encode(value: Any, arrays: dict[str, Any]) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": str(value)}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        name = f"array{len(arrays)}"
        arrays[name] = value
        return {"array": name}
    if isinstance(value, list):
        return [_encode(item, arrays) for item in value]
    if isinstance(value, tuple):
        return {"tuple": [_encode(item, arrays) for item in value]}
    if isinstance(value, dict) and all(isinstance(key, str) for key in value):
        return {"dict": {key: _encode(item, arrays) for key, item in value.items()}}
    if Storable.classes.get(type(value).__name__) is type(value):
        return {"class": type(value).__name__, "state": _encode(value._state(), arrays)["dict"]}
    raise TypeError(f"a model file cannot hold a {type(value).__name__}; use numbers or arrays")


def _decode(value: Any, archive: zipfile.ZipFile, seen: set[str]) -> Any:
    if isinstance(value, list):
        return [_decode(item, archive, seen) for item in value]
    if not isinstance(value, dict):
        return value
    if "array" in value:
        # Reading a member many times would get round the limit on size.
        if value["array"] in seen:
            raise ValueError(f"it uses {value['array']} twice")
        seen.add(value["array"])
        return _read_array(archive, value["array"])
    if "float" in value:
        return float(value["float"])
    if "tuple" in value:
        return tuple(_decode(value["tuple"], archive, seen))
    if "dict" in value:
        return {key: _decode(item, archive, seen) for key, item in value["dict"].items()}
    return _find_class(value["class"])._from_state(_decode({"dict": value["state"]}, archive, seen))


def _find_class(name: str) -> type[Storable]:
    """Import our own modules until one defines the class, so that files need not say which."""
    for package in _PACKAGES:
        for module in pkgutil.iter_modules(
            [str(Path(__file__).parents[1] / package.replace(".", "/"))]
        ):
            if name in Storable.classes:
                return Storable.classes[name]
            importlib.import_module(f"respectra.{package}.{module.name}")
    if name not in Storable.classes:
        raise ValueError(f"it holds a {name}, which this release does not define")
    return Storable.classes[name]
