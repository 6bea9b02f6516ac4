"""Write a generated photo: 24 balls painted with the ColorChecker's measured reflectances.

example:
  respectra sample photo.jpg"""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from respectra.cli import options
from respectra.cli.messages import printable

if TYPE_CHECKING:
    from respectra._types import Array

_SUFFIXES = (".jpg", ".jpeg", ".png", ".tif", ".tiff", ".bmp", ".webp")
_ROWS, _COLUMNS, _CELL = 4, 6, 144
_RADIUS = 0.38
_TOWARDS_LIGHT = (-0.42, -0.42, 0.80)
_FLOOR = 0.28


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("photo", type=Path, metavar="PHOTO", help="a .jpg, .png or .tif to write")
    options.add_force(parser)


def run(arguments: argparse.Namespace) -> int:
    from respectra.cli.pictures import save_picture, to_srgb8

    path = arguments.photo
    if path.suffix.lower() not in _SUFFIXES:
        raise ValueError(f"{path}: the name must end in one of {', '.join(_SUFFIXES)}")
    options.refuse_overwrite(path, arguments.force)
    pixels = to_srgb8(render())
    save_picture(path, pixels)
    print(printable(f"{path}: {pixels.shape[1]} x {pixels.shape[0]} pixels, sRGB"))
    return 0


def render() -> Array:
    """The scene under D65, as (rows, columns, 3) linear sRGB."""
    import numpy as np

    cover, diffuse, gloss, floor = _ball()
    cells = cover * (diffuse * _paints()[:, :, None, None] + gloss) + (1 - cover) * _FLOOR * floor
    scene = cells.transpose(0, 2, 1, 3, 4).reshape(_ROWS * _CELL, _COLUMNS * _CELL, 3)
    return np.pad(scene, ((_CELL // 6,) * 2, (_CELL // 6,) * 2, (0, 0)), constant_values=_FLOOR)


def _paints() -> Array:
    from respectra.optics.balance import bare_camera, lit_camera
    from respectra.optics.resampling import resampling_matrix
    from respectra.optics.standards import colour_checker

    camera = lit_camera(bare_camera("srgb"), "D65", 1.0)
    wavelengths, patches = colour_checker()
    colours = camera.observe(patches @ resampling_matrix(wavelengths, camera.wavelengths))
    return colours.reshape(_ROWS, _COLUMNS, 3)


def _ball() -> tuple[Array, ...]:
    """For each pixel of a cell: the ball's cover, shading and gloss, and the floor's light."""
    import numpy as np

    y, x = (np.mgrid[:_CELL, :_CELL][..., None] + 0.5 - _CELL / 2) / (_RADIUS * _CELL)
    distance = np.hypot(x, y)
    normal = np.concatenate([x, y, np.sqrt(np.maximum(1 - distance**2, 0))], axis=-1)
    light = np.array(_TOWARDS_LIGHT) / np.linalg.norm(_TOWARDS_LIGHT)
    halfway = np.add(light, (0, 0, 1)) / np.linalg.norm(np.add(light, (0, 0, 1)))
    cover = np.clip((1 - distance) * _RADIUS * _CELL + 0.5, 0, 1)
    diffuse = 0.2 + 0.75 * np.maximum(normal @ light, 0)[..., None]
    gloss = 0.3 * np.clip(normal @ halfway, 0, 1)[..., None] ** 120
    shade = np.clip((1.18 - np.hypot(x - 0.14, y - 0.14)) / 0.45, 0, 1)
    return cover, diffuse, gloss, 1 - 0.85 * shade**2 * (3 - 2 * shade)
