"""A sample of a model's own errors, from which its intervals and flags are worked out."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np

from respectra._storable import Storable
from respectra._types import Array
from respectra.optics.camera import Camera
from respectra.solvers.intervals import Intervals, optimism

if TYPE_CHECKING:
    from respectra.methods.estimator import Estimator
    from respectra.solvers.training_set import TrainingSet

# Half a megabyte for 31 bands, and at most twice that unless there are very many.
_MOST_PIXELS, _MOST_VALUES, _LEAST_PIXELS = 2048, 2**17, 256
# A model that looks beyond the pixel is tried on this many images, in windows of this side.
_MOST_IMAGES, _WINDOWS, _WINDOW = 16, 4, 24

# Colours, estimates, errors, and a number for each row's scene.
Rows = tuple[Array, Array, Array, Array]


@dataclass(frozen=True, eq=False)
class Calibration(Storable):
    """(n, channels) `colours` with their (n, bands) `estimates`, and the `errors` (truth less
    estimate) to expect on new scenes. Rows in one of the `groups` come from one scene.

    `camera` bounds the colours that a spectrum can have, if it is known.
    """

    colours: Array
    estimates: Array
    errors: Array
    groups: Array
    camera: Camera | None = None

    def __post_init__(self) -> None:
        count, channels = self._freeze("colours", (None, None), np.float32).shape
        self._freeze("errors", self._freeze("estimates", (count, None), np.float32).shape, "f4")
        self._freeze("groups", (count,), np.int32)
        if not self.colours.any(axis=1).all():
            raise ValueError("a calibration's colours must not be black")
        if self.camera is not None and Camera.of(self.camera).channels != channels:
            raise ValueError("a calibration's camera must have its colours' channels")

    def check_fits(self, channels: int, bands: int) -> None:
        if (self.colours.shape[1], self.estimates.shape[1]) != (channels, bands):
            raise ValueError("the calibration is for a model with other channels or bands")

    def fold(self, matrix: Array) -> "Calibration":
        """The calibration of the model that gives `spectrum @ matrix`."""
        return replace(self, estimates=self.estimates @ matrix, errors=self.errors @ matrix)

    def repeated(self, predict: Callable[[Array], Array]) -> "Calibration":
        """The same truths, against another model's estimates."""
        estimates = predict(self.colours)
        return replace(self, estimates=estimates, errors=self.errors + (self.estimates - estimates))

    def intervals(self, confidence: float) -> Intervals:
        if not 0 < confidence < 1:
            raise ValueError(
                f"confidence is a share between 0 and 1, such as 0.9, not {confidence}"
            )
        latest = self._memory.get("intervals")
        if latest is None or latest[0] != confidence:
            rows = (self.colours, self.estimates, self.errors, self.groups)
            latest = self._memory["intervals"] = confidence, Intervals.fit(*rows, confidence)
        return latest[1]

    @cached_property
    def _memory(self) -> dict[str, Any]:
        return {}


def sample_size(bands: int) -> int:
    return max(min(_MOST_PIXELS, _MOST_VALUES // bands), _LEAST_PIXELS)


def calibrate(
    model: "Estimator",
    training: "TrainingSet",
    validation: "TrainingSet | None",
) -> Calibration | None:
    """Try a fitted model on its data.

    Errors on training pixels are enlarged to what new scenes should give. They join those on any
    validation pixels, because a few scenes alone are a poor guide to the next.
    """
    count = sample_size(model.bands) // (1 if validation is None else 2)
    colours, estimates, errors, groups = rows = _rows(model, training, count)
    parts = [(colours, estimates, errors * optimism(*rows), 2 * groups)]
    if validation is not None:
        colours, estimates, errors, groups = _rows(model, validation, count)
        parts.append((colours, estimates, errors, 2 * groups + 1))
    colours, estimates, errors, groups = map(np.concatenate, zip(*parts, strict=True))
    return Calibration(colours, estimates, errors, groups, model.camera) if len(groups) else None


def _rows(model: "Estimator", data: "TrainingSet", count: int) -> Rows:
    if not model.halo and not model.image_options(data.preview.rgb[:1]):
        sample = data.preview[:count]
        estimates = model._predict_knowing(sample.rgb, sample.spectra)
        rgb, spectra, groups = sample.rgb, sample.spectra, data.preview_groups[:count]
    else:
        parts = zip(*_from_images(model, data, count), strict=True)
        rgb, spectra, estimates, groups = map(np.concatenate, parts)
        order = np.random.default_rng(0).permutation(len(rgb))[:count]
        rgb, spectra, estimates, groups = (a[order] for a in (rgb, spectra, estimates, groups))
    with np.errstate(over="ignore", invalid="ignore"):
        colours, errors = rgb.astype(np.float32), (spectra - estimates).astype(np.float32)
    usable = np.isfinite(errors).all(axis=1) & estimates.any(axis=1) & colours.any(axis=1)
    return colours[usable], estimates[usable], errors[usable], groups[usable]


def _from_images(
    model: "Estimator", data: "TrainingSet", count: int
) -> Iterator[tuple[Array, Array, Array, Array]]:
    """Colours, spectra, estimates and groups from evenly spaced scenes."""
    scenes = sorted({strip.scene for strip in data.strips if strip.count})
    scenes = scenes[:: -(-len(scenes) // _MOST_IMAGES)]
    images = data.subset([strip for strip in data.strips if strip.scene in scenes]).images()
    random = np.random.default_rng(0)
    for group, image in enumerate(islice(images, _MOST_IMAGES)):
        rgb = image.rgb if image.valid.all() else np.where(image.valid[..., None], image.rgb, 0)
        options = model.image_options(rgb)
        picks = random.choice(np.flatnonzero(image.valid), -(-count // len(scenes)))
        places = np.unravel_index(picks, image.valid.shape)
        parts: list[Any] = [places]
        if model.halo and rgb.ndim == 3:
            parts = [_window(*centre) for centre in np.transpose(places)[:_WINDOWS]]
        for part in parts:
            valid = image.valid[part]
            estimates = model.predict(rgb[part], **options)[valid]
            groups = np.full(len(estimates), group)
            yield rgb[part][valid], image.spectra[part][valid], estimates, groups


def _window(row: int, column: int) -> tuple[slice, ...]:
    return tuple(slice(max(at - _WINDOW // 2, 0), at + _WINDOW // 2) for at in (row, column))
