"""Physical plausibility: spectra that give back the colours they were recovered from.

Lin, *A Practical Study on Recovering Spectra from RGB Images*, 2023, chapter 7.
"""

from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from respectra._types import Array
from respectra.methods.base import Model
from respectra.methods.estimator import Estimator
from respectra.methods.wrapper import Wrapper
from respectra.optics.camera import Camera
from respectra.optics.metamers import fundamental_matrix
from respectra.runtime import cpu, reference
from respectra.runtime.program import Program
from respectra.runtime.requests import spectra_shape
from respectra.runtime.stages.correction import Correction
from respectra.runtime.stages.projection import Projection
from respectra.runtime.stages.relay import Relay
from respectra.solvers.camera_check import sensitivities_for
from respectra.solvers.colour_constraint import constrained_change, weighted_fundamental
from respectra.solvers.compute import Compute
from respectra.solvers.training_set import TrainingSet

_RELATIVE_LOSSES = ("rels", "relad")
_GRAM_PIXELS = 2**14
# The constrained solve takes the cube of terms times channels.
_MOST_UNKNOWNS = 1536
_BLOCK_VALUES = 2**22


def split_metamer(spectra: Any, camera: Any) -> tuple[Array, Array]:
    """The fundamental metamer and the metameric black of (..., bands) spectra. Section 7.2.1.

    They add up to the spectra. The first depends only on the colour, and the second has none.

    >>> camera = Camera([450, 550, 650], [[1], [1], [0]])
    >>> [part.round(3).tolist() for part in split_metamer([0.1, 0.3, 0.7], camera)]
    [[0.2, 0.2, 0.0], [-0.1, 0.1, 0.7]]
    """
    camera = Camera.of(camera)
    colours = camera.observe(spectra)
    fundamental = colours @ fundamental_matrix(camera.sensitivities).astype(colours.dtype)
    return fundamental, np.asarray(spectra) - fundamental


def correct_spectra(
    spectra: Any,
    rgb: Any,
    camera: Any,
    *,
    non_negative: bool = False,
    out: Array | None = None,
    threads: int | None = None,
    encoding: str | None = None,
) -> Array:
    """Any program's `spectra` (..., bands), changed so that `camera` sees them as `rgb`.

    `rgb` (..., channels) is decoded as in `predict`, and `non_negative` is as in
    `PlausibleCorrection`. The result is float32, or fills `out`, which may be `spectra` itself.
    """
    camera, spectra, rgb = Camera.of(camera), np.asarray(spectra), np.asarray(rgb)
    shape = spectra_shape(rgb.shape, camera.channels, camera.bands)
    if spectra.shape != shape or spectra.dtype.kind != "f":
        raise ValueError(
            f"these colours and this camera need float spectra of shape {shape}, not "
            f"{spectra.dtype} of shape {spectra.shape}; put bands last, on the camera's wavelengths"
        )
    out = cpu.prepare_output(rgb, shape, out, None)
    program = _correction_program(camera, bool(non_negative))
    # Blocks keep a converted copy of the spectra small.
    step = max(_BLOCK_VALUES * len(spectra) // max(spectra.size, 1), 1)
    starts = range(0, len(spectra), step)
    for block in (
        [slice(start, start + step) for start in starts] if rgb.ndim > 1 else [slice(None)]
    ):
        options: dict[str, Any] = {"srgb": camera.srgb, "context": spectra[block]}
        if np.may_share_memory(out, spectra):
            options["context"] = spectra[block].astype(np.float32)
        cpu.run(program, rgb[block], out[block], threads, encoding, **options)
    return out


class PlausibleCorrection(Wrapper):
    """`model`, with each spectrum corrected to have its pixel's colour. Section 7.3.

    Around a model that is already fitted, it works at once.

    By default the fundamental metamer is replaced. That never raises a pixel's RMSE, and it folds
    into the model's arrays, but it may leave negative bands. With `non_negative`, each band moves
    in proportion to its own square and none goes below zero; a colour that no real spectrum has
    becomes the nearest one that some spectrum does have.
    """

    def __init__(self, model: Model, non_negative: bool = False, *, camera: Any = None) -> None:
        self.non_negative = non_negative
        super().__init__(model, camera=camera)

    def _fit(
        self, training: TrainingSet, validation: TrainingSet | None, compute: Compute
    ) -> Program:
        sensitivities_for(training, _camera_of(self))
        if isinstance(self.model, Estimator):
            self._fit_model(training, validation, compute)
        return self._from_fitted(self.model_)

    def _from_fitted(self, model: Model) -> Program:
        camera = _camera_of(self)
        if getattr(model, "folded_", False):
            raise ValueError(
                "this model no longer gives the spectra that its camera saw; correct it first, and "
                "then call select_bands, relight or through"
            )
        if (camera.channels, camera.bands) != (model.channels, model.bands):
            raise ValueError(
                f"the model takes {model.channels} channels to {model.bands} bands, but the camera "
                f"has {camera.channels} and {camera.bands}; resample it to the model's wavelengths"
            )
        if self.non_negative:
            return model.program.then(Correction.of(camera.sensitivities))
        return _with_fundamental(model.program, camera.sensitivities)


class PlausibleTraining(Wrapper):
    """Trains a copy of `model` to recover only the metameric black. Section 7.2.

    The fundamental metamer comes from the pixel, so colours are exact, at no cost in prediction.

    Under least squares, regressing the black's coefficients gives the same map as regressing the
    spectrum and keeping its black, which is how it is done. Those coefficients are signed, so a
    relative loss stays on the spectrum, and is minimised subject to exact colour. `HSCNNR` outputs
    the coefficients themselves, with the offset of section 7.2.4.
    """

    def _fit(
        self, training: TrainingSet, validation: TrainingSet | None, compute: Compute
    ) -> Program:
        sensitivities = sensitivities_for(training, _camera_of(self))
        if self._innermost_takes("output"):
            return self._fit_model(training, validation, compute, output="black")
        program = self._fit_model(training, validation, compute)
        if getattr(self.innermost, "loss", None) not in _RELATIVE_LOSSES:
            return _with_fundamental(program, sensitivities)
        sample = training.preview[:_GRAM_PIXELS]
        weights = np.maximum(sample.spectra, training.summary.floor, dtype=float) ** -2
        if sample.weights is not None:
            weights *= sample.weights[:, None]
        first, *later = program.stages
        unknowns = (first.rows + first.channels) * first.channels
        if isinstance(first, Projection) and not later and unknowns <= _MOST_UNKNOWNS:
            program = Program.of(_constrained(first, sample.rgb, weights, sensitivities))
        # Elsewhere the best that folds is one way to spread each channel's miss over the bands.
        prices = np.square(sample.rgb, dtype=float).sum(axis=1) @ weights
        return _with_fundamental(program, sensitivities, prices)


def _camera_of(wrapper: Wrapper) -> Camera:
    if wrapper.camera is None:
        raise ValueError(
            f"{type(wrapper).__name__} needs the camera's sensitivities; pass camera= to the model "
            "or to the wrapper"
        )
    return Camera.of(wrapper.camera)


def _with_fundamental(program: Program, sensitivities: Array, prices: Any = None) -> Program:
    """Equation 7.17, or its form with a price on each band's squared change."""
    bands = len(sensitivities)
    fundamental = weighted_fundamental(sensitivities, np.ones(bands) if prices is None else prices)
    return program.fold(np.eye(bands) - sensitivities @ fundamental, fundamental)


def _constrained(stage: Projection, rgb: Array, weights: Array, sensitivities: Array) -> Projection:
    """A regression's own minimum among the tables whose colours are exact."""
    features = reference.run(Program.of(replace(stage, table=np.eye(stage.rows), skip=None)), rgb)
    table, colours = stage.table, stage.row_colours()
    skips = colours is None or stage.skip is not None
    if colours is None or skips:
        skip = np.zeros_like(sensitivities.T) if stage.skip is None else stage.skip
        features, table = np.c_[features, rgb], np.vstack([table, skip])
        colours = np.eye(len(table), stage.channels, -stage.rows)
    misses = colours - table @ sensitivities
    table = table + constrained_change(features, weights, misses, sensitivities)
    return replace(stage, table=table[: stage.rows], skip=table[stage.rows :] if skips else None)


@lru_cache(maxsize=8)
def _correction_program(camera: Camera, non_negative: bool) -> Program:
    if non_negative:
        return Program.of(Correction.of(camera.sensitivities))
    relay = Program.of(Relay.identity(camera.channels, camera.bands))
    return _with_fundamental(relay, camera.sensitivities)
