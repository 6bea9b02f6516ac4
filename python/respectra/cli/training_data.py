"""The cubes and images of `respectra fit`, read when they are needed."""

import argparse
import dataclasses
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from respectra._types import Array, Quantity
from respectra.cli import options
from respectra.io import Cube, lazy
from respectra.io.errors import listed
from respectra.io.images import find_photos, open_photo
from respectra.optics.camera import Camera

_KEPT_BYTES = 2**29


class OnDemand(Sequence[Any]):
    """What `read` gives for each path. The first results are kept while they fit in memory."""

    def __init__(self, paths: list[Any], read: Callable[[Any], Any]) -> None:
        self._paths, self._read = paths, read
        self._kept: dict[int, Any] = {}
        self._room = _KEPT_BYTES

    def __len__(self) -> int:
        return len(self._paths)

    def __getitem__(self, number: Any) -> Any:
        if number in self._kept:
            return self._kept[number]
        item = self._read(self._paths[number])
        size = (item.data if isinstance(item, Cube) else item).nbytes
        if size <= self._room:
            self._kept[number], self._room = item, self._room - size
        return item


@dataclasses.dataclass
class TrainingFiles:
    arguments: argparse.Namespace
    grid: Array | None
    camera: Camera | None
    quantity: Quantity | None

    def pairs(self, paths: list[Path]) -> tuple[OnDemand | None, OnDemand]:
        """The `rgb` and `spectra` arguments of `fit`."""
        if not paths:
            raise ValueError("every cube is named for validation, so none is left to learn from")
        cubes = OnDemand(paths, self._cube)
        if not self.arguments.images:
            return None, cubes
        given = self.arguments.images
        photos = [photo for path in given for photo in find_photos(path)]
        only_pair = len(paths) == len(given) == 1 and given[0].is_file()
        matched = photos if only_pair else [_partner(path, photos) for path in paths]

        def image(number: int) -> Array:
            return self._image(matched[number], paths[number], cubes[number])

        return OnDemand(list(range(len(paths))), image), cubes

    def _cube(self, path: Path) -> Cube:
        cube = options.cube_from(self.arguments, path)
        try:
            if self.grid is None and cube.wavelengths is not None:
                raise ValueError("it states its wavelengths, and the first cube does not")
            if self.quantity and cube.quantity not in (None, self.quantity):
                raise ValueError(f"it holds {cube.quantity}, not {self.quantity}; leave it out")
            cube = cube if self.grid is None else cube.resample(self.grid)
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from error
        # Fitting reads a strip at a time, which would decode a compressed cube again and again.
        data = lazy.settled(cube.data, _KEPT_BYTES)
        if border := self.arguments.border:
            inside = np.zeros(cube.shape[:2], bool)
            inside[border:-border, border:-border] = True
            cube = dataclasses.replace(
                cube, mask=inside if cube.mask is None else inside & cube.mask
            )
        return dataclasses.replace(cube, data=data)

    def _image(self, path: Path, cube_path: Path, cube: Cube) -> Array:
        space = "srgb" if self.camera is not None and self.camera.srgb else "camera"
        photo = open_photo(path, encoding=self.arguments.encoding, space=space)  # type: ignore[arg-type]
        if photo.values.shape[:2] != cube.shape[:2]:
            raise ValueError(
                f"{path} has {photo.values.shape[:2]} pixels and {cube_path} {cube.shape[:2]}; "
                "a pair must line up pixel for pixel"
            )
        return np.asarray(photo.linear())


def _partner(cube: Path, photos: list[Path]) -> Path:
    """The image with the cube's name, or that name and a tag: scene.png or scene_clean.png."""
    name = (cube.name if cube.is_dir() and cube.suffix != ".zarr" else cube.stem).lower()
    others = [photo for photo in photos if photo.resolve() != cube.resolve()]
    start = name.removesuffix("_ms") + "_"
    found = [photo for photo in others if photo.stem.lower() == name] or [
        photo
        for photo in others
        if photo.stem.lower().startswith(start) and photo.stem[len(start) :].isalpha()
    ]
    if len(found) != 1:
        problem = f"several images ({listed(p.name for p in found)})" if found else "no image"
        raise ValueError(f"{cube} has {problem} among --images; each cube needs one of its name")
    return found[0]
