import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from respectra.io import Cube
from tests.support.files import GRID, cube


def ramp(grid):
    return Cube(np.broadcast_to(grid, (2, 3, len(grid))), grid, illumination=2 * grid)


@pytest.mark.parametrize(
    "grid", [np.arange(380.0, 750, 2.5), np.arange(380.0, 750, 37), np.r_[380:561:5, 540:750:5.0]]
)
def test_resampling_keeps_a_straight_line(grid):
    moved = ramp(grid).resample(GRID)
    assert_allclose(moved.data, np.broadcast_to(GRID, (2, 3, 31)))
    assert_allclose(moved.illumination, 2 * GRID)
    assert_array_equal(moved.wavelengths, GRID)


def test_a_narrow_line_between_the_new_bands_is_kept():
    grid = np.arange(380.0, 750)
    moved = Cube((grid == 543)[None, None] * 1.0, grid).resample(GRID)
    assert_allclose(moved.data[0, 0], (GRID == 540) / 10, atol=1e-12)


def test_a_missing_value_spoils_only_its_band():
    grid = np.arange(380.0, 750)
    moved = Cube(np.where(np.isin(grid, (382, 541)), np.nan, 1)[None, None], grid).resample(GRID)
    assert_allclose(moved.data[0, 0], np.where(GRID == 540, np.nan, 1))


def test_a_band_count_is_not_a_match():
    with pytest.raises(ValueError, match="band count"):
        Cube(cube()).resample(GRID)
    assert_allclose(ramp(GRID + 20).resample(GRID[2:]).data[0, 0], GRID[2:])
