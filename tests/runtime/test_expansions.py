import numpy as np
import pytest
from sklearn.preprocessing import PolynomialFeatures

import respectra as rs
from respectra.optics.illuminants import colour_science

PIXELS = np.random.default_rng(0).uniform(0.01, 2, (37, 3))


def test_polynomial_matches_scikit_learn(instruction_set):
    expected = PolynomialFeatures(6, include_bias=False).fit_transform(PIXELS)
    np.testing.assert_allclose(rs.polynomial_expansion(PIXELS), expected, rtol=1e-14)
    single = rs.polynomial_expansion(PIXELS.astype(np.float32))
    assert (single.shape, single.dtype) == ((37, 83), np.float32)
    np.testing.assert_allclose(single, expected, rtol=1e-6)


@pytest.mark.parametrize(("order", "terms"), [(2, 6), (3, 13), (4, 22)])
def test_root_polynomial_matches_colour_science(order, terms, instruction_set):
    expected = colour_science().characterisation.polynomial_expansion_Finlayson2015(PIXELS, order)
    ours = rs.root_polynomial_expansion(PIXELS, order)
    assert ours.shape == (37, terms)
    np.testing.assert_allclose(np.sort(ours), np.sort(expected), rtol=1e-13)


def test_terms_follow_the_listed_exponents():
    exponents = rs.root_polynomial_exponents()
    assert len(exponents) == 55
    expected = np.prod(PIXELS[:, None] ** (exponents / exponents.sum(axis=1)[:, None]), axis=2)
    np.testing.assert_allclose(rs.root_polynomial_expansion(PIXELS), expected, rtol=1e-13)


def test_odd_pixels_and_shapes():
    features = rs.root_polynomial_expansion([[[0, 4.0]], [[-1, 4]], [[np.inf, 4]]], 2)
    np.testing.assert_array_equal(features[:, 0], [[0, 4, 0], [-1, 4, 0], [np.nan] * 3])
    assert rs.polynomial_expansion(np.empty((0, 5, 3))).shape == (0, 5, 83)


def test_the_default_order_falls_as_channels_rise():
    orders = [rs.polynomial_exponents(channels).max() for channels in (1, 3, 4, 6, 16, 32)]
    assert orders == [6, 6, 6, 4, 2, 1]


@pytest.mark.parametrize("expansion", [rs.polynomial_expansion, rs.root_polynomial_expansion])
def test_limits(expansion):
    with pytest.raises(ValueError, match="limit of 2,000"):
        expansion(np.ones(32), 30)
    with pytest.raises(ValueError, match="1 to 32 channels"):
        expansion(np.ones(33))
    with pytest.raises(ValueError, match="order must be"):
        expansion(np.ones(3), 0)
