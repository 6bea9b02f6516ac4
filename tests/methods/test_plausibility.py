from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import respectra as rs
from tests.support import synthetic
from tests.support.assertions import assert_precise

CAMERA = synthetic.camera()
MODELS = {
    "LR": lambda: rs.LinearRegression(camera=CAMERA),
    "PR": lambda: rs.PolynomialRegression(3, camera=CAMERA),
    "RPR": lambda: rs.RootPolynomialRegression(3, loss="relad", camera=CAMERA),
    "RBFN": lambda: rs.RBFNetwork(12, loss="ls", camera=CAMERA),
    "A++": lambda: rs.APlusPlus(None, 24, max_iter=2, camera=CAMERA),
    "manifold": lambda: rs.ManifoldMapping(n_representatives=24, n_units=4, camera=CAMERA),
}
seeds = st.integers(0, 2**32 - 1)


@cache
def fitted(name):
    return MODELS[name]().fit(*synthetic.pairs())


@cache
def plausible(name, kind):
    if kind == "trained":
        return rs.PlausibleTraining(MODELS[name]()).fit(*synthetic.pairs())
    return rs.PlausibleCorrection(fitted(name), non_negative=kind == "non-negative")


def rough_spectra(seed):
    """Far less smooth than the training data."""
    random = np.random.default_rng(seed)
    return (synthetic.spectra(40, seed=seed) * random.uniform(0.2, 1.8, (40, 31))).astype("f4")


@pytest.mark.parametrize("kind", ["trained", "corrected", "non-negative"])
@pytest.mark.parametrize("name", MODELS)
@given(seed=seeds)
def test_spectra_give_back_their_colours(name, kind, seed):
    rgb = CAMERA.observe(rough_spectra(seed))
    spectra = plausible(name, kind).predict(rgb)
    assert_precise(CAMERA.observe(spectra), rgb)
    assert kind != "non-negative" or spectra.min() >= 0


@pytest.mark.parametrize("name", MODELS)
@given(seed=seeds)
def test_the_correction_never_raises_a_pixels_rmse(name, seed):
    truth = rough_spectra(seed)
    before, after = (
        np.linalg.norm(model.predict(CAMERA.observe(truth)) - truth, axis=1)
        for model in (fitted(name), plausible(name, "corrected"))
    )
    assert (after <= before * (1 + 1e-4)).all()


@pytest.mark.parametrize("kind", ["trained", "corrected"])
@pytest.mark.parametrize("name", MODELS)
def test_the_linear_correction_adds_no_stage(name, kind):
    assert len(plausible(name, kind).program.stages) == len(fitted(name).program.stages)


@given(seed=seeds)
def test_a_spectrum_splits_into_its_colour_and_a_black(seed):
    spectra = rough_spectra(seed).astype(float)
    fundamental, black = rs.split_metamer(spectra, CAMERA)
    assert_allclose(fundamental + black, spectra, atol=1e-12)
    assert_allclose(CAMERA.observe(black), 0, atol=1e-12)
    assert_allclose(fundamental @ black.T, 0, atol=1e-10)


@pytest.mark.parametrize("non_negative", [False, True])
def test_the_function_does_what_the_wrapper_does(non_negative):
    rgb = CAMERA.observe(rough_spectra(0))
    expected = plausible("RBFN", "non-negative" if non_negative else "corrected").predict(rgb)
    spectra = fitted("RBFN").predict(rgb)
    assert_precise(rs.correct_spectra(spectra, rgb, CAMERA, non_negative=non_negative), expected)
    rs.correct_spectra(spectra, rgb, CAMERA, non_negative=non_negative, out=spectra)
    assert_precise(spectra, expected)


def test_least_squares_training_is_a_regression_on_the_blacks():
    truth = synthetic.spectra(500).astype(float)
    rgb = CAMERA.observe(truth)
    inner = rs.PolynomialRegression(2, loss="ls", penalty=0, camera=CAMERA)
    fundamental, black = rs.split_metamer(truth, CAMERA)
    features = rs.polynomial_expansion(rgb, 2)
    expected = fundamental + features @ np.linalg.lstsq(features, black)[0]
    assert_precise(rs.PlausibleTraining(inner).fit(rgb, truth).predict(rgb), expected)


def test_relative_training_fits_better_than_correcting_afterwards():
    trained, corrected = (plausible("PR", kind) for kind in ("trained", "corrected"))
    rgb, truth = map(np.array, synthetic.pairs())
    errors = [np.square(model.predict(rgb) / truth - 1).mean() for model in (trained, corrected)]
    assert errors[0] < errors[1]


def test_a_camera_is_needed():
    with pytest.raises(ValueError, match="camera"):
        rs.PlausibleCorrection(rs.LinearRegression().fit(*synthetic.pairs()))


def test_spectra_of_another_shape_are_refused():
    with pytest.raises(ValueError, match=r"shape \(4, 31\)"):
        rs.correct_spectra(np.ones((4, 30)), np.ones((4, 3)), CAMERA)
