"""The units of work: a method fitted once, and the ways in which that fit is scored."""

import inspect
import os
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from respectra._types import Array
from respectra.evaluation.contenders import Method
from respectra.evaluation.identity import digest, package_digest
from respectra.evaluation.scenes import Scene, as_cube, named_sources
from respectra.evaluation.splits import Split, make_splits, role_folders
from respectra.optics.camera import Camera
from respectra.optics.resampling import checked_wavelengths, same_wavelengths

# What the thesis trains A+ on (3.1.5).
TRAINING_PIXELS = 3_000_000
CONDITIONS = (
    *("data", "method", "variant", "exposure"),
    *("camera", "test_camera", "world", "training_pixels", "split"),
)


@dataclass(frozen=True, eq=False)
class Trial:
    """A method fitted on a split and scored on test scenes.

    `variant` is "", "baked" or "corrected". The test may use another camera, or the test scenes of
    another split. `colour` adds CIEDE2000, which costs more than every other score together.
    """

    method: Method
    setup: "Setup"
    split: Split
    exposure: float = 1.0
    variant: str = ""
    test_camera: Camera | None = None
    test_split: Split | None = None
    colour: bool = False

    @property
    def tested(self) -> Split:
        return self.test_split or self.split

    @property
    def camera(self) -> Camera:
        """The camera that takes the test images."""
        return self.test_camera or self.setup.camera

    @property
    def is_plain(self) -> bool:
        changed = self.variant or self.test_camera or self.test_split or self.colour
        return self.exposure == 1 and not changed

    @cached_property
    def fit_key(self) -> str:
        setup = self.setup
        settings = setup.camera.sensitivities.tobytes(), setup.camera.srgb, setup.pixels, setup.seed
        return digest(package_digest(), self.method.identity, self.split.identity, settings)

    @cached_property
    def key(self) -> str:
        test = self.camera.sensitivities.tobytes(), self.tested.identity
        return digest(self.fit_key, test, float(self.exposure), self.variant, self.colour)

    def condition(self) -> dict[str, Any]:
        """What tells this trial's scores from others, in a table of scenes."""
        setup = self.setup
        method = self.method.label, self.variant, self.exposure
        cameras = setup.camera.name, self.camera.name
        training = f"{self.split.world}/{self.tested.world}", setup.pixels, self.split.name
        return dict(zip(CONDITIONS, (setup.name, *method, *cameras, *training), strict=True))


@dataclass(frozen=True, eq=False)
class Setup:
    """Scenes in splits, the camera that photographs them, and how much of them a fit sees."""

    name: str
    splits: tuple[Split, ...]
    camera: Camera
    pixels: int | None = TRAINING_PIXELS
    seed: int = 0

    def trials(self, method: Method, **how: Any) -> tuple[Trial, ...]:
        return tuple(Trial(method, self, split, **how) for split in self.splits)

    def single(self) -> "Setup":
        """With the first split alone: the thesis's single validation."""
        return replace(self, splits=self.splits[:1])

    def capped(self, pixels: int) -> "Setup":
        return replace(self, pixels=min(pixels, self.pixels or pixels))

    def describe(self) -> str:
        tested = len({scene.name for split in self.splits for scene in split.test})
        splits = "one split" if len(self.splits) == 1 else f"{len(self.splits)} splits"
        cap = f", at most {self.pixels:,} training pixels" if self.pixels else ""
        return f"{self.name}: {splits}, {tested} test scene{'s' * (tested > 1)}{cap}."


def prepare(
    scenes: Any,
    *,
    camera: Any = "cie1964",
    splits: Any = None,
    border: int = 0,
    pixels: int | None = TRAINING_PIXELS,
    wavelengths: Any = None,
    random_state: int = 0,
    read_options: dict[str, Any] | None = None,
) -> Setup:
    """Settle what every protocol shares. Only the first scene is opened.

    Args:
        scenes: A folder of cubes; a list of paths, `Cube`s or arrays; or a mapping from name to
            those. A folder with `train` and `test` subfolders (and maybe `validation`) is split so.
        camera: A `Camera` or its name. It makes the images, and is given to each method.
        splits: "four-fold" (the default), "single", or your own: one or more mappings from
            "train", "validation" and "test" to scene names or positions, or a JSON file of them.
        border: Pixels dropped from each edge of each image, in training and in scoring.
        pixels: The most that a fit sees, drawn equally from its scenes. None is all of them.
        wavelengths: A grid to resample to. Plain arrays are taken to be on it, or on the camera's.
        random_state: Seeds the training sample, and each method that is made here.
        read_options: Arguments for `read_cube`.
    """
    if border < 0 or random_state < 0 or (pixels is not None and pixels < 1):
        raise ValueError("border and random_state must be 0 or more, and pixels 1 or more")
    options = read_options or {}
    sources, plan = _sources_and_plan(scenes)
    grid = (
        _grid(sources, camera, options) if wavelengths is None else checked_wavelengths(wavelengths)
    )
    named = {
        name: Scene(name, source, grid, wavelengths is not None, border, options)
        for name, source in sources.items()
    }
    name = Path(scenes).resolve().name if isinstance(scenes, str | os.PathLike) else "scenes"
    chosen = make_splits(named, plan if splits is None else splits)
    return Setup(name, chosen, camera_on(camera, grid), pixels and int(pixels), random_state)


def camera_on(camera: Any, wavelengths: Array) -> Camera:
    """A camera on the scenes' grid, from itself, its name, or a function of the grid."""
    if inspect.isfunction(camera):
        return camera(wavelengths)
    if isinstance(camera, str):
        return Camera.named(camera, wavelengths)
    found = Camera.of(camera)
    return (
        found if same_wavelengths(found.wavelengths, wavelengths) else found.resample(wavelengths)
    )


def _sources_and_plan(scenes: Any) -> tuple[dict[str, Any], Any]:
    roles = {
        role: {f"{folder.name}/{name}": source for name, source in named_sources(folder).items()}
        for role, folder in role_folders(scenes).items()
    }
    if not roles:
        return named_sources(scenes), "four-fold"
    sources = {name: source for found in roles.values() for name, source in found.items()}
    return sources, {role: list(found) for role, found in roles.items()}


def _grid(sources: dict[str, Any], camera: Any, read_options: dict[str, Any]) -> Array:
    if not sources:
        raise ValueError("there are no scenes; pass a folder or a list of cubes")
    name, first = next(iter(sources.items()))
    stated = as_cube(first, read_options).wavelengths
    if stated is None and isinstance(first, Path):
        raise ValueError(
            f"{name} does not state its wavelengths; give them with --cube-wavelengths, "
            "or in Python with read_options={'wavelengths': ...}"
        )
    return Camera.of(camera).wavelengths if stated is None else checked_wavelengths(stated)
