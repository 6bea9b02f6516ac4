from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import respectra as rs
from tests.support import synthetic
from tests.support.assertions import assert_precise

CAMERA = synthetic.camera()
SMALL = {"n_representatives": 24, "max_iter": 2}
INVARIANT = {
    "LR": lambda: rs.LinearRegression(camera=CAMERA),
    "RPR": lambda: rs.RootPolynomialRegression(3, camera=CAMERA),
    "A+": lambda: rs.APlus(camera=CAMERA, **SMALL),
    "sparse coding": lambda: rs.SparseCoding(camera=CAMERA, **SMALL),
    "linear basis": lambda: rs.LinearBasis(camera=CAMERA),
    "metamer set": lambda: rs.MetamerSetRecovery(camera=CAMERA),
    "Bayesian": lambda: rs.BayesianRecovery(n_lights=6, camera=CAMERA),
    "white-balanced": lambda: rs.WhiteBalancedRBF(12, camera=CAMERA),
    "mapped PR": lambda: rs.ChromaticityMapping(rs.PolynomialRegression(3, camera=CAMERA)),
    "mapped RBFN": lambda: rs.ChromaticityMapping(rs.RBFNetwork(12, camera=CAMERA)),
    "mapped A++": lambda: rs.ChromaticityMapping(rs.APlusPlus(camera=CAMERA, **SMALL)),
    "mapped patches": lambda: rs.ChromaticityMapping(
        rs.PolynomialRegression(2, patch=3, camera=CAMERA)
    ),
}
IMAGE, CUBE = (part[0] for part in synthetic.pairs(1, seed=50, size=(12, 16)))


@cache
def fitted(name):
    return INVARIANT[name]().fit(*synthetic.pairs())


def unguarded():
    return rs.PolynomialRegression(4, linear_continuation=False, camera=CAMERA)


@pytest.mark.parametrize("name", INVARIANT)
@given(stops=st.integers(-20, 20))
def test_scaling_the_image_scales_its_spectra(name, stops):
    model, gain = fitted(name), np.float32(2.0**stops)
    assert_precise(model.predict(gain * IMAGE) / gain, model.predict(IMAGE), 1e-6)


@pytest.mark.parametrize("name", INVARIANT)
def test_so_does_a_gain_that_rounds(name):
    model, gain = fitted(name), np.float32(3.7)
    assert_precise(model.predict(gain * IMAGE) / gain, model.predict(IMAGE), 2e-4, ties=0.02)


def test_mapping_is_the_model_on_chromaticities():
    model = fitted("mapped PR")
    norms = IMAGE.sum(axis=-1, keepdims=True)
    assert_precise(model.predict(IMAGE), norms * model.model_.predict(IMAGE / norms))


def test_mapping_a_fitted_model_needs_no_training_and_leaves_it_alone():
    source = unguarded().fit(*synthetic.pairs())
    before = source.predict(IMAGE)
    mapped = rs.ChromaticityMapping(source)
    assert_precise(mapped.predict(8 * IMAGE) / 8, mapped.predict(IMAGE), 1e-6)
    assert rs.metrics.mrae(CUBE, mapped.predict(IMAGE)) < 1.5 * rs.metrics.mrae(CUBE, before)
    assert np.array_equal(source.predict(IMAGE), before)


def test_augmentation_tames_a_polynomial_within_its_range():
    plain = unguarded().fit(*synthetic.pairs())
    augmented = rs.ExposureAugmentation(unguarded(), beta=5).fit(*synthetic.pairs())
    errors = [-model.score(4 * IMAGE, 4 * CUBE) for model in (augmented, plain)]
    assert errors[0] < min(0.25, errors[1] / 2)


@pytest.mark.parametrize("beta", [0.5, np.inf, np.nan])
def test_beta_is_checked(beta):
    with pytest.raises(ValueError, match="beta"):
        rs.ExposureAugmentation(unguarded(), beta).fit(*synthetic.pairs())


def test_only_models_can_be_wrapped():
    with pytest.raises(TypeError, match="wraps a respectra model"):
        rs.ChromaticityMapping("pr")
