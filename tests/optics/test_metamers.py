import numpy as np
import pytest
from scipy.optimize import nnls

from respectra.optics import metamers
from tests.support import synthetic

CURVES = synthetic.camera().sensitivities


def test_a_spectrum_is_its_fundamental_plus_a_black():
    spectra = synthetic.spectra(50).astype(float)
    blacks = metamers.black_basis(CURVES)
    assert blacks.shape == (31, 28)
    np.testing.assert_allclose(blacks.T @ CURVES, 0, atol=1e-14)
    fundamentals = spectra @ CURVES @ metamers.fundamental_matrix(CURVES)
    np.testing.assert_allclose(fundamentals + spectra @ blacks @ blacks.T, spectra, atol=1e-12)


def test_a_repeated_channel_adds_nothing():
    curves = CURVES[:, [0, 1, 1, 2]]
    assert metamers.black_basis(curves).shape == (31, 28)
    np.testing.assert_allclose(metamers.fundamental_matrix(curves), np.linalg.pinv(curves), 0, 1e-9)


def test_a_spectrum_with_the_right_colour_is_left_alone():
    spectra = synthetic.spectra(20).astype(float).reshape(4, 5, 31)
    np.testing.assert_allclose(metamers.correct(spectra, spectra @ CURVES, CURVES), spectra, 1e-9)


def test_high_bands_take_most_of_the_change():
    estimate = np.where(np.arange(31) % 2, 1, 0.01)
    change = metamers.correct(estimate, 1.1 * estimate @ CURVES, CURVES) - estimate
    assert np.abs(change[::2]).max() < 0.002 * change.max()


@pytest.mark.parametrize("channels", [1, 3, 5])
def test_any_colour_gets_the_nearest_that_a_spectrum_has(channels):
    curves = synthetic.camera(channels).sensitivities
    colours = np.random.default_rng(0).uniform(-0.3, 1, (60, channels))
    spectra = metamers.correct(synthetic.spectra(60) - 0.05, colours, curves)
    nearest = np.array([nnls(curves.T, colour)[0] for colour in colours]) @ curves
    assert spectra.min() >= 0
    least, misses = (np.linalg.norm(c - colours, axis=1) for c in (nearest, spectra @ curves))
    assert least.max() > 0.1
    assert np.median(misses - least) < 1e-5
    # The last of the gap would take an enormous spike where the camera is nearly blind.
    assert (misses - least).max() < 5e-3
