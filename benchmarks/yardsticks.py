"""The standard image, and the physical limits that timings are measured against."""

from functools import cache

import numpy as np

import respectra as rs
from respectra._core import limits
from tests.support import datasets

STANDARD_SIZE = (1300, 1392)


def mosaic(tiles, size):
    """Square (side, side, values) tiles laid in rows, repeated as needed, and cropped to `size`."""
    side = len(tiles[0])
    image = np.empty((*size, tiles[0].shape[-1]), tiles[0].dtype)
    corners = [(top, left) for top in range(0, size[0], side) for left in range(0, size[1], side)]
    for number, (top, left) in enumerate(corners):
        window = image[top : top + side, left : left + side]
        window[:] = tiles[number % len(tiles)][: window.shape[0], : window.shape[1]]
    return image


@cache
def camera():
    return rs.Camera.named("cie1964")


@cache
def standard_cube():
    """(1300, 1392, 31) float32: a mosaic of the CAVE scenes."""
    return mosaic(datasets.cave_cubes(), STANDARD_SIZE)


@cache
def standard_image():
    """The standard cube through the CIE 1964 observer."""
    return camera().observe(standard_cube())


@cache
def training_pairs():
    """Images and cubes of every other CAVE scene, so half the standard image is unseen."""
    cubes = [cube[4:-4, 4:-4] for cube in datasets.cave_cubes()[::2]]
    return [camera().observe(cube) for cube in cubes], cubes


def fill(out, threads=None):
    """W: streaming stores over the whole of a contiguous array."""
    limits.fill(out, threads)


def read(array, threads=None):
    """Loads over the whole of a contiguous array."""
    limits.read(array, threads)


def multiply_adds(count, threads=None):
    """This many float32 multiply-adds from registers, at the active instruction set's peak."""
    limits.multiply_adds(int(count), threads)
