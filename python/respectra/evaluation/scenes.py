"""Scenes that stay on disk until they are needed, and training samples of them."""

import os
import zlib
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from respectra._types import Array
from respectra.evaluation.identity import digest, file_stamps
from respectra.io import Cube, find_cubes, read_cube
from respectra.optics.resampling import same_wavelengths

Value = TypeVar("Value")

# Room for all of CAVE, and for a 30,000-pixel sample of each of ICVL's 200 scenes.
KEPT_BYTES = {"scenes": 2**29, "samples": 2**30, "radiances": 2**27}
_TILE = 64


@dataclass(frozen=True, eq=False)
class Truth:
    """A scene in memory: read-only, finite (rows, columns, bands) float32, black where masked."""

    spectra: Array
    mask: Array | None = None
    light: Array | None = None

    @property
    def nbytes(self) -> int:
        return self.spectra.nbytes


@dataclass(frozen=True, eq=False)
class Scene:
    """A named file or `Cube`, and how to read it."""

    name: str
    source: Any
    wavelengths: Array
    resample: bool = False
    border: int = 0
    read_options: dict[str, Any] = field(default_factory=dict)

    @cached_property
    def identity(self) -> str:
        source = self.source
        if isinstance(source, Path):
            content: Any = file_stamps(source)
        else:
            content = np.asarray(source.data), source.wavelengths, source.mask, source.illumination
        settings = self.wavelengths.tobytes(), self.resample, self.border, self.read_options
        return digest(self.name, content, settings)

    @cached_property
    def bytes_on_disk(self) -> int:
        stamps = file_stamps(self.source) if isinstance(self.source, Path) else []
        return sum(stamp[1] for stamp in stamps)

    def read(self, library: "Library") -> Truth:
        cube = as_cube(self.source, self.read_options)
        try:
            return _settled(self._on_grid(cube), self.border)
        except ValueError as error:
            raise ValueError(f"{self.name}: {error}") from error

    def _on_grid(self, cube: Cube) -> Cube:
        if cube.wavelengths is None and not isinstance(self.source, Path):
            if cube.shape[2] != len(self.wavelengths):
                raise ValueError(
                    f"it has {cube.shape[2]} bands, not {len(self.wavelengths)}; pass "
                    "wavelengths=, or a camera on the spectra's own grid"
                )
            return cube
        stated = cube.wavelengths
        if (
            not self.resample
            and stated is not None
            and not same_wavelengths(stated, self.wavelengths)
        ):
            raise ValueError(
                "its wavelengths differ from the first scene's; choose a common grid with "
                "wavelengths= (--wavelengths on the command line)"
            )
        return cube.resample(self.wavelengths)


def as_cube(source: Path | Cube, read_options: dict[str, Any]) -> Cube:
    return read_cube(source, **read_options) if isinstance(source, Path) else source


def named_sources(scenes: Any) -> dict[str, Path | Cube]:
    """Name each scene of a folder, a mapping, or a sequence of paths, cubes and arrays."""
    if isinstance(scenes, str | os.PathLike):
        scenes = find_cubes(scenes)
    if isinstance(scenes, Mapping):
        return {str(name): _source(scene) for name, scene in scenes.items()}
    if isinstance(scenes, Cube) or getattr(scenes, "ndim", 4) != 4:
        raise TypeError("scenes must be a folder or a list of cubes; this is a single cube")
    sources = [_source(scene) for scene in scenes]
    names = [
        source.stem if isinstance(source, Path) else f"scene {number}"
        for number, source in enumerate(sources, 1)
    ]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(
            f"two scenes are called {repeated[0]!r}, and a copy would be tested on what it "
            "trained; remove or rename one"
        )
    return dict(zip(names, sources, strict=True))


def _source(scene: Any) -> Path | Cube:
    if isinstance(scene, str | os.PathLike):
        return Path(scene).absolute()
    if isinstance(scene, Cube):
        return scene
    spectra = np.asarray(scene)
    if spectra.ndim not in (2, 3) or spectra.dtype.kind not in "fiu":
        raise ValueError(
            "a scene is a real (rows, columns, bands) or (pixels, bands) array, "
            f"not {spectra.dtype} of shape {spectra.shape}"
        )
    return Cube(spectra if spectra.ndim == 3 else spectra[:, None])


def _settled(cube: Cube, border: int) -> Truth:
    rows, columns, _ = cube.shape
    # One column is a list of spectra, which has no edges.
    border = border if columns > 1 else 0
    inside = (slice(border, rows - border), slice(border, columns - border))
    if min(rows, columns) <= 2 * border:
        raise ValueError(f"a border of {border} leaves nothing of {rows} x {columns} pixels")
    spectra = np.array(cube.data[inside], np.float32, order="C")
    valid = np.isfinite(np.einsum("rcb->rc", spectra))
    if cube.mask is not None:
        valid &= cube.mask[inside]
    spectra[~valid] = 0
    if spectra.max() <= 0:
        raise ValueError("it has no valid pixel above zero; remove it from the scenes")
    spectra.flags.writeable = False
    return Truth(spectra, None if valid.all() else valid, cube.illumination)


class Library:
    """Reads scenes, and keeps the first that fit in memory.

    Every fit walks the scenes in one order, so dropping the oldest would drop each before its turn.
    """

    def __init__(self) -> None:
        self._kept: dict[Any, Any] = {}
        self._room = dict(KEPT_BYTES)

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return Library, ()

    def remember(self, shelf: str, key: Any, make: Callable[[], Value]) -> Value:
        if (shelf, key) in self._kept:
            return self._kept[shelf, key]
        value: Any = make()
        if value.nbytes <= self._room[shelf]:
            self._room[shelf] -= value.nbytes
            self._kept[shelf, key] = value
        return value

    def truth(self, scene: Scene) -> Truth:
        return self.remember("scenes", scene.identity, lambda: scene.read(self))

    def sample(self, scene: Scene, count: int | None, seed: int, tiles: bool = False) -> Array:
        """Images (n, rows, columns, bands) with about `count` of a scene's pixels; None is all.

        They are the whole scene if it is no larger, and otherwise one column of random valid
        pixels, or random `tiles`.
        """

        def draw() -> Array:
            random = np.random.default_rng([seed, zlib.crc32(os.fsencode(scene.name))])
            images = (_tiles if tiles else _pixels)(self.truth(scene), count, random)
            images.flags.writeable = False
            return images

        return self.remember("samples", (scene.identity, count, seed, tiles), draw)

    def samples(
        self, scenes: Sequence[Scene], count: int | None, seed: int, tiles: bool = False
    ) -> Sequence[Array]:
        """Every image of each scene's `sample`. Whole scenes are read only when indexed."""
        if count is None:
            return _Streamed(scenes, lambda scene: self.sample(scene, None, seed, tiles)[0])
        return [image for scene in scenes for image in self.sample(scene, count, seed, tiles)]


@dataclass(frozen=True)
class _Streamed(Sequence[Array]):
    scenes: Sequence[Scene]
    read: Callable[[Scene], Array]

    def __len__(self) -> int:
        return len(self.scenes)

    def __getitem__(self, index: Any) -> Any:
        return self.read(self.scenes[index])


def _pixels(truth: Truth, count: int | None, random: np.random.Generator) -> Array:
    rows, columns, bands = truth.spectra.shape
    chosen = np.arange(rows * columns) if truth.mask is None else np.flatnonzero(truth.mask)
    if count is not None and count < len(chosen):
        chosen = np.sort(random.choice(chosen, count, replace=False))
    if len(chosen) == rows * columns:
        return truth.spectra[None]
    return truth.spectra.reshape(-1, bands)[chosen][None, :, None]


def _tiles(truth: Truth, count: int | None, random: np.random.Generator) -> Array:
    rows, columns, _ = truth.spectra.shape
    if count is None or count >= rows * columns:
        return truth.spectra[None]
    height, width = min(rows, _TILE), min(columns, _TILE)
    limits = [rows - height + 1, columns - width + 1]
    corners = random.integers(limits, size=(max(1, count // (height * width)), 2))
    return np.stack(
        [truth.spectra[top : top + height, left : left + width] for top, left in corners]
    )
