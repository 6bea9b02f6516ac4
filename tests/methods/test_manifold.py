import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.manifold import Isomap

import respectra as rs
from tests.support import synthetic

CAMERA = synthetic.camera()


def bumps(count, seed, peaks=(470, 630)):
    """A curved, two-dimensional family: the place of a peak, and its height."""
    random = np.random.default_rng(seed)
    places, heights = random.uniform(*peaks, (count, 1)), random.uniform(0.3, 0.8, (count, 1))
    return 0.1 + heights * np.exp(-0.5 * ((CAMERA.wavelengths - places) / 45) ** 2)


def error(model, spectra):
    return -model.score(CAMERA.observe(spectra), spectra)


@pytest.mark.parametrize("refine", [True, False])
def test_it_beats_a_linear_map_on_a_curved_family(refine):
    model = rs.ManifoldMapping(refine=refine, camera=CAMERA).fit(None, bumps(3000, 0))
    linear = rs.LinearRegression(camera=CAMERA).fit(None, bumps(3000, 0))
    assert error(model, bumps(500, 1)) < 0.5 * error(linear, bumps(500, 1))


@pytest.mark.parametrize("dimensions", [1, 2, 6])
def test_the_embedding_is_isomaps_in_any_dimension(dimensions):
    model = rs.ManifoldMapping(dimensions, camera=CAMERA).fit(None, synthetic.spectra(1500))
    expected = Isomap(n_neighbors=8, n_components=dimensions, eigen_solver="dense")
    expected = expected.fit_transform(model.representatives_)
    assert_allclose(np.abs(model.embedding_), np.abs(expected), atol=1e-6)


def test_the_residual_variance_falls_until_the_true_dimension():
    curve = rs.residual_variance(bumps(3000, 0), 4, n_representatives=200)
    assert curve[0] > 3 * curve[1]
    assert curve[1] - curve[3] < 0.2 * (curve[0] - curve[1])
    (line,) = rs.plot_residual_variance(curve).lines
    assert_allclose(line.get_xydata(), np.c_[1:5, curve])


def test_islands_of_spectra_are_bridged():
    islands = np.vstack([bumps(1000, 0, (460, 470)), 3 * bumps(1000, 1, (630, 640))])
    model = rs.ManifoldMapping(n_neighbors=4, camera=CAMERA).fit(None, islands)
    assert np.isfinite(model.embedding_).all()
    assert error(model, islands) < 0.05


def test_too_few_different_spectra_are_refused():
    with pytest.raises(ValueError, match="at least 3 different spectra"):
        rs.ManifoldMapping(camera=CAMERA).fit(None, np.tile(bumps(2, 0), (50, 1)))
