"""Answers that are linear in the spectrum, built into a model so that no cube is ever made."""

import copy
import numbers
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from respectra._types import Array, Quantity
from respectra.optics.balance import bare_camera, lit_camera
from respectra.optics.camera import Camera
from respectra.optics.illuminants import illuminant_power
from respectra.optics.resampling import checked_wavelengths, interpolation_matrix

if TYPE_CHECKING:
    from respectra.methods.base import Model

AnyModel = TypeVar("AnyModel", bound="Model")

# A curve may have this share of its response beyond the model's wavelengths.
_NEGLIGIBLE = 0.01
# A band that had less than this share of the light's peak holds nothing to relight.
_UNLIT = 1e-3


def select_bands(model: AnyModel, wavelengths: Any) -> AnyModel:
    """The model that gives only these wavelengths, interpolating linearly between its own."""
    chosen = checked_wavelengths(np.atleast_1d(wavelengths))
    return _folded(model, interpolation_matrix(_grid(model), chosen), chosen, model.quantity)


def relight(model: AnyModel, illuminant: Any, source: Any = None) -> AnyModel:
    """The model that gives radiance under `illuminant`.

    A radiance model also needs `source`, the light that the scene was in. Names and temperatures
    are scaled to a peak of 1 over the model's wavelengths; curves are used as given.
    """
    grid = _grid(model)
    gains = _power(illuminant, grid)
    if model.quantity == "reflectance":
        if source is not None:
            raise ValueError("reflectance holds no light to take out; leave source out")
    elif source is None:
        raise ValueError(
            "this model gives radiance; pass the light that the scene was in as source"
        )
    else:
        before = _power(source, grid)
        if before.min() < _UNLIT * before.max():
            raise ValueError(
                f"the source has almost no power at {grid[before.argmin()]:g} nm, so nothing is "
                "known there; use select_bands to leave out such wavelengths"
            )
        gains = gains / before
    return _folded(model, np.diag(gains), grid, "radiance")


def through(model: AnyModel, camera: Any, illuminant: Any = None, white: Any = 1.0) -> AnyModel:
    """The model that gives another camera's channels, or the responses of filter curves.

    `camera` is a `Camera`, its name, "srgb", or `(wavelengths, curves)`. Without an `illuminant`
    it observes the model's spectra as they are. With one, a reflectance model's surfaces are lit
    by it, and balanced to `white` as in `for_camera`.
    """
    grid = _grid(model)
    if isinstance(camera, tuple | list) and len(camera) == 2:
        camera = Camera(*camera)
    if illuminant is None and isinstance(camera, str) and model.quantity == "reflectance":
        raise ValueError(f"reflectance needs a light to be seen by {camera}; pass an illuminant")
    if illuminant is not None and model.quantity != "reflectance":
        raise ValueError("radiance has its light already; use relight, and leave illuminant out")
    if isinstance(camera, str) or illuminant is not None:
        camera = bare_camera(camera)
    camera = _within(Camera.of(camera), grid)
    if illuminant is not None:
        camera = lit_camera(camera, illuminant, white)
    matrix = interpolation_matrix(grid, camera.wavelengths) @ camera.sensitivities
    return _folded(model, matrix, None, model.quantity)


def _grid(model: "Model") -> Array:
    if model.program and model.wavelengths is not None:
        return model.wavelengths
    raise ValueError(
        "this model's outputs have no wavelengths; fit it with camera= or wavelengths="
    )


def _power(illuminant: Any, grid: Array) -> Array:
    power = illuminant_power(illuminant, grid)
    return power / power.max() if isinstance(illuminant, str | numbers.Real) else power


def _within(camera: Camera, grid: Array) -> Camera:
    """The camera without the wavelengths beyond `grid`, where it must be all but blind."""
    # As in resampling, grids that went through float32 or micrometres count as the same.
    inside = np.abs(camera.wavelengths - np.clip(camera.wavelengths, grid[0], grid[-1])) <= 1e-3
    responses = np.abs(camera.sensitivities)
    lost = responses[~inside].sum(axis=0) / np.maximum(responses.sum(axis=0), 1e-300)
    if lost.max() > _NEGLIGIBLE:
        raise ValueError(
            f"curve {lost.argmax()} has {lost.max():.0%} of its response beyond the model's "
            f"{grid[0]:g}-{grid[-1]:g} nm; use a wider model, or resample the curves to its range"
        )
    curves = camera.sensitivities[inside]
    return Camera(camera.wavelengths[inside], curves, name=camera.name, srgb=camera.srgb)


def _folded(model: AnyModel, matrix: Array, grid: Array | None, quantity: Quantity) -> AnyModel:
    """A copy that gives `spectrum @ matrix`. Its `camera` still describes its input."""
    folded = copy.copy(model)
    folded.program_ = model.program.fold(matrix)
    folded.wavelengths_, folded.quantity_ = grid, quantity
    if model.calibration_ is not None:
        folded.calibration_ = model.calibration_.fold(matrix)
    return folded
