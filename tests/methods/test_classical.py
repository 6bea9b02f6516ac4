"""Linear basis, metamer set and Bayesian recovery, against their definitions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize

import respectra as rs
from respectra.optics.illuminants import illuminant_power
from tests.support import synthetic
from tests.support.assertions import assert_precise

CAMERA = synthetic.camera()
SPECTRA, UNSEEN = synthetic.spectra(2000), synthetic.spectra(200, seed=1)
# Narrow peaks, whose most probable metamers would go negative if they could.
PEAKS = np.exp(-0.5 * ((CAMERA.wavelengths - np.array([[460], [530], [620]])) / 35) ** 2) + 0.01


def test_a_linear_basis_recovers_spectra_in_its_span():
    spectra = np.random.default_rng(0).random((100, 3)) @ SPECTRA[:3]
    model = rs.LinearBasis(camera=CAMERA).fit(None, spectra)
    assert_precise(model.predict(CAMERA.observe(SPECTRA[:3])), SPECTRA[:3])


def test_a_linear_basis_inverts_the_lighting_matrix():
    basis = np.linalg.svd(SPECTRA.astype(float), full_matrices=False)[2][:3]
    rgb = CAMERA.observe(UNSEEN)
    expected = rgb @ np.linalg.inv(basis @ CAMERA.sensitivities) @ basis
    assert_precise(rs.LinearBasis(camera=CAMERA).fit(None, SPECTRA).predict(rgb), expected)
    assert_precise(rs.LinearBasis().fit(CAMERA.observe(SPECTRA), SPECTRA).predict(rgb), expected)


@pytest.fixture(scope="module")
def metamer_set():
    return rs.MetamerSetRecovery(camera=CAMERA).fit(None, SPECTRA)


def test_metamers_have_the_colour_and_no_negative_band(metamer_set, instruction_set):
    rgb = CAMERA.observe(np.vstack([UNSEEN, PEAKS]))
    spectra = metamer_set.predict(rgb)
    assert spectra.min() >= 0
    assert_precise(CAMERA.observe(spectra), rgb)


@pytest.mark.parametrize("truth", [UNSEEN[0].astype(float), *PEAKS])
def test_the_metamer_is_the_most_probable_of_its_set(metamer_set, truth):
    stage, rgb = metamer_set.program.stages[0], CAMERA.observe(truth)
    scaled = stage.spreads[:, None] * stage.basis
    limits = [
        {"type": "eq", "fun": lambda white: CAMERA.observe(white @ scaled) - rgb},
        {"type": "ineq", "fun": lambda white: white @ scaled},
    ]
    options = {"ftol": 1e-12, "maxiter": 500}
    best = minimize(lambda x: x @ x, np.ones(len(scaled)), constraints=limits, options=options)
    assert_precise(metamer_set.predict(rgb), best.x @ scaled, 2e-3)


def test_bayesian_recovery_is_a_light_times_a_surface():
    model = rs.BayesianRecovery(camera=CAMERA).fit(None, SPECTRA)
    rgb = CAMERA.observe(np.vstack([UNSEEN, PEAKS]))
    lights, surfaces = model.decompose(rgb)
    assert lights.min() > 0
    assert surfaces.min() >= 0
    assert_allclose(lights * surfaces, model.predict(rgb), 1e-5)
    assert_precise(CAMERA.observe(lights * surfaces), rgb, 0.01)


def test_bayesian_recovery_tells_the_light_on_dull_surfaces():
    model = rs.BayesianRecovery(camera=CAMERA).fit(None, SPECTRA + 2)
    lights = [illuminant_power(kelvin, CAMERA.wavelengths) for kelvin in (3000, 6000, 15_000)]
    found = model.decompose(CAMERA.observe(np.array([x / x.max() for x in lights])))[0]
    assert (np.diff(found[:, 5] / found[:, 25]) > 0).all()


@pytest.mark.parametrize("make", [rs.LinearBasis, rs.MetamerSetRecovery, rs.BayesianRecovery])
def test_more_components_than_bands_are_refused(make):
    with pytest.raises(ValueError, match="n_components must be a whole number from 1 to 31"):
        make(32, camera=CAMERA).fit(None, SPECTRA)
