"""Zarr folders, versions 2 and 3."""

from pathlib import Path
from typing import Any

from respectra._files import replacing
from respectra.io import lazy
from respectra.io.description import Description, Strips, blocks
from respectra.io.errors import import_extra
from respectra.io.formats.hdf5 import attributes

_CHUNK_ROWS, _CHUNK_COLUMNS = 128, 512


def is_store(path: Path) -> bool:
    return any((path / name).is_file() for name in ("zarr.json", ".zgroup", ".zarray"))


def open_arrays(path: Path) -> dict[str, lazy.Sliceable]:
    zarr = import_extra("zarr", "zarr", "Zarr files")
    root = zarr.open(path, mode="r")
    if isinstance(root, zarr.Array):
        return _with_attributes("array", root)
    arrays = attributes("", root.attrs)
    for name, node in root.members(max_depth=None):
        if isinstance(node, zarr.Array):
            arrays |= _with_attributes(name, node)
    return arrays


def _with_attributes(name: str, array: lazy.Sliceable) -> dict[str, lazy.Sliceable]:
    # Version 3 has a field for what xarray keeps in this attribute in version 2.
    axes = {"_ARRAY_DIMENSIONS": getattr(array.metadata, "dimension_names", None)}
    return {name: array} | attributes(name, {**axes, **array.attrs})


def write(path: Path, strips: Strips, description: Description) -> None:
    import asyncio
    from concurrent.futures import ThreadPoolExecutor

    zarr = import_extra("zarr", "zarr", "Zarr files")
    if path.is_dir() and any(path.iterdir()) and not is_store(path):
        raise FileExistsError(f"{path} is a folder of other files; choose another name")
    rows = min(_CHUNK_ROWS, description.rows_within(16 * lazy.STRIP_BYTES))
    _, columns, bands = description.shape

    async def create(folder: Path) -> Any:
        open_group = zarr.api.asynchronous.open_group
        group = await open_group(folder, mode="w", attributes=description.texts)
        for name, vector in description.vectors.items():
            array = await group.create_array(
                name, shape=vector.shape, dtype=vector.dtype, dimension_names=["bands"]
            )
            await array.setitem(..., vector)
        return await group.create_array(
            "cube",
            shape=description.shape,
            dtype=description.dtype,
            chunks=(rows, min(columns, _CHUNK_COLUMNS), bands),
            compressors=None,
            fill_value=float("nan"),
            dimension_names=["y", "x", "bands"],
        )

    # When one of its writes fails, Zarr's own event loop goes on with the others, in a folder that
    # is being removed. `asyncio.run` waits for them; it has a thread in case this one has a loop.
    with replacing(path, folder=True) as temporary, ThreadPoolExecutor(1) as pool:
        cube = pool.submit(asyncio.run, create(temporary)).result()
        for first, block in blocks(strips, description, rows):
            pool.submit(asyncio.run, cube.setitem(slice(first, first + len(block)), block)).result()
