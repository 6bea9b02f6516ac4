import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import respectra as rs
from tests.support import synthetic
from tests.support.assertions import assert_precise

MATRIX = np.random.default_rng(0).uniform(0.1, 1, (27, 5))


def pair(seed, size=(40, 50)):
    """An image, and spectra that are linear in each pixel's nine colours."""
    image = np.random.default_rng(seed).uniform(0.1, 1, (*size, 3))
    padded = np.pad(image, ((1, 1), (1, 1), (0, 0)), "edge")
    return image, sliding_window_view(padded, (3, 3), (0, 1)).reshape(*size, 27) @ MATRIX


def fit(make, **options):
    return make(**options).fit(*map(list, zip(*map(pair, range(4)), strict=True)))


@pytest.mark.parametrize("patch", [3, 5])
@pytest.mark.parametrize("size", [(1, 1), (2, 5000), (300, 131)])
def test_a_linear_map_of_the_neighbourhood_is_recovered_in_any_tile(patch, size):
    image, cube = pair(9, size)
    assert_precise(fit(rs.LinearRegression, patch=patch).predict(image), cube, 2e-3)


@pytest.mark.parametrize("make", [rs.PolynomialRegression, rs.RootPolynomialRegression])
def test_neighbours_help_the_other_regressions(make):
    alone, patched = (-fit(make, order=2, patch=patch).score(*pair(9)) for patch in (1, 3))
    assert patched < 0.85 * alone


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_bad_neighbour_counts_as_the_centre(bad):
    model, image = fit(rs.LinearRegression, patch=3), pair(9, (5, 5))[0]
    image[2, 2] = image[2, 3]
    expected = model.predict(image)[2, 3]
    image[2, 2, 1] = bad
    spectra = model.predict(image)
    assert np.array_equal(spectra[2, 3], expected)
    assert np.argwhere(np.isnan(spectra).any(axis=2)).tolist() == [[2, 2]]


def test_lists_of_pixels_are_refused():
    spectra = synthetic.spectra(200)
    with pytest.raises(ValueError, match="neighbours"):
        rs.LinearRegression(patch=3).fit(spectra[:, :3], spectra)
    with pytest.raises(ValueError, match="neighbours"):
        fit(rs.LinearRegression, patch=3).predict(spectra[:, :3])
