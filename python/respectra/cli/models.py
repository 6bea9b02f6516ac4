"""The options that choose a model: a file, the default, or one made for a camera and light."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

import respectra
from respectra.cli import options

if TYPE_CHECKING:
    from respectra._types import Array
    from respectra.methods.base import Model
    from respectra.optics.camera import Camera

_STEP = 10
_PRIOR_RANGE = (380, 1000)
#: 400-700 nm is used for a camera if it holds this much of each channel's sensitivity.
_ENOUGH = 0.95


def add_model_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("the model (default: sRGB photos to reflectance under D65)")
    group.add_argument("-m", "--model", type=Path, metavar="FILE", help="a saved model")
    add_optics(group)
    options.add_encoding(group)


def add_optics(group: Any) -> None:
    options.add_camera(group)
    options.add_illuminant(group, "the scene's light (default: D65; 'unknown' gives radiance)")
    group.add_argument(
        "--white",
        type=options.numbers,
        metavar="R,G,B",
        help="the linear value of a perfect white in the images (default: 1, white-balanced)",
    )


def model_from(arguments: argparse.Namespace, wanted: list[float] | None = None) -> Model:
    """The model of `add_model_options`. One that is made here reaches the `wanted` wavelengths."""
    is_custom = any(getattr(arguments, name) for name in ("camera", "illuminant", "white"))
    if arguments.model is None:
        return made_to_order(arguments, wanted) if is_custom else respectra.default_model()
    if is_custom:
        raise ValueError(
            "a saved model already has its camera and light; "
            "give either --model, or --camera, --illuminant and --white"
        )
    return respectra.load(arguments.model)


def model_name(arguments: argparse.Namespace, model: Model) -> str:
    """What a cube says about the model that made it."""
    if arguments.model is not None:
        return f"{type(model).__name__} ({arguments.model.name})"
    light = Path(arguments.illuminant or "D65").name
    return f"respectra {respectra.__version__}, bundled prior, {light} light"


def made_to_order(arguments: argparse.Namespace, wanted: list[float] | None = None) -> Model:
    """A model from the bundled prior, for the camera, light and white of `add_optics`."""
    from respectra.optics.balance import bare_camera

    camera = options.camera_from(arguments) or bare_camera("srgb")
    if not camera.srgb:
        camera = options.camera_from(arguments, _grid_for(camera, wanted or [])) or camera
    unknown = arguments.illuminant == "unknown"
    light = None if unknown else options.illuminant_from(arguments) or "D65"
    return respectra.for_camera(camera, light, white_from(arguments))


def white_from(arguments: argparse.Namespace) -> Any:
    values = arguments.white or [1.0]
    return values[0] if len(values) == 1 else values


def _grid_for(camera: Camera, wanted: list[float]) -> Array:
    """The usual grid, unless the camera sees well beyond it or bands beyond it are wanted."""
    import numpy as np

    from respectra.optics.resampling import DEFAULT_WAVELENGTHS

    low, high = DEFAULT_WAVELENGTHS[[0, -1]]
    measured = camera.wavelengths
    areas = np.abs(camera.sensitivities) * np.gradient(measured)[:, None]
    inside = areas[(measured >= low) & (measured <= high)].sum(axis=0) / areas.sum(axis=0)
    if inside.min() < _ENOUGH:
        low, high = np.clip(measured[[0, -1]], *_PRIOR_RANGE).round(3)
        low, high = _STEP * np.ceil(low / _STEP), _STEP * np.floor(high / _STEP)
    low, high = min([low, *wanted]), max([high, *wanted])
    return _STEP * np.arange(np.floor(low / _STEP), np.ceil(high / _STEP) + 1)
