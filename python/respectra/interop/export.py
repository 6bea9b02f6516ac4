"""Models as the C API reads them, and where its header and library are installed."""

import zlib
from pathlib import Path

import numpy as np

from respectra import _core
from respectra._files import replacing
from respectra._types import PathLike
from respectra.methods.base import Model
from respectra.runtime import cpu
from respectra.runtime.packing import pack

# Raise this, here and in cpp/c_api/model.cpp, whenever a stage's `packed` entries change meaning.
EXPORT_VERSION = 1


def export(model: Model, path: PathLike) -> None:
    """Write a fitted model as a file that the C API runs, with no Python in the process.

    The model must need only the pixel, or the pixel and its image's level. The file holds the
    kernels' own tables, so `load` does not read it: keep what `save` writes as well.
    """
    data = exported_bytes(model)
    with replacing(path) as temporary:
        temporary.write_bytes(data)


def exported_bytes(model: Model) -> bytes:
    """A packed block of the program and its description, then the block's Adler-32."""
    if not isinstance(model, Model):
        raise TypeError(f"export takes a respectra model, not {type(model).__name__}")
    description = {
        "export_version": EXPORT_VERSION,
        "wavelengths": np.array([] if model.wavelengths is None else model.wavelengths, float),
        "quantity": model.quantity,
        "srgb": model.srgb,
        "needs_level": needs_level(model),
    }
    block = pack(description | model.program.packed())
    return block + zlib.adler32(block).to_bytes(4, "little")


def needs_level(model: Model) -> bool:
    """Whether the program needs the image's level. Raises if it needs more than that to run."""
    if not model.halo and not model.program.stages[0].previous:
        if model.per_pixel:
            return False
        # A wrapper may take a level and still do work of its own around the program.
        probe = np.linspace(0.1, 0.9, 4 * model.channels).reshape(2, 2, -1)
        options = model.image_options(probe)
        if set(options) == {"level"} and np.array_equal(
            model.predict(probe), cpu.run(model.program, probe, **options)
        ):
            return True
    raise ValueError(
        f"this {type(model).__name__} needs more than the pixel and its image's level, so cannot "
        "be exported, compiled or differentiated; call its predict, or use a per-pixel model"
    )


def get_cmake_dir() -> str:
    """The folder to give CMake as `respectra_DIR`, for `find_package(respectra)`."""
    return _installed("lib/cmake/respectra")


def get_include() -> str:
    """The folder that holds `respectra/respectra.h`."""
    return _installed("include")


def get_library_dir() -> str:
    """The folder that holds the shared library, for `-lrespectra`."""
    return _installed("lib")


def _installed(name: str) -> str:
    # In an editable install, only the compiled module lies beside what CMake installed.
    return str(Path(_core.__file__).parent / name)
