import numpy as np
import pytest

import respectra as rs
from tests.support import datasets, synthetic
from tests.support.assertions import assert_precise
from tests.support.searches import assert_nearest, units

CAMERA = synthetic.camera()
SMALL = {"n_representatives": 32, "n_neighbors": 200, "max_iter": 2}


@pytest.fixture(scope="module")
def data():
    spectra = synthetic.spectra(2000)
    return CAMERA.observe(spectra), spectra


@pytest.fixture(scope="module")
def primary(data):
    return rs.PolynomialRegression(3, camera=CAMERA).fit(*data)


def test_maps_fit_the_truth_of_pixels_with_the_nearest_estimates(primary, data):
    model = rs.APlusPlus(primary, loss="ls", penalty=0, **SMALL).fit(*data)
    rgb, spectra = (values.astype(float) for values in data)
    keys = units(primary.predict(rgb))
    for representative, matrix in zip(model.representatives, model.maps, strict=True):
        near = np.argsort(-keys @ representative)[:200]
        expected = rgb[near] @ np.linalg.lstsq(rgb[near], spectra[near])[0]
        assert_precise(rgb[near] @ matrix, expected)


def test_the_default_primary_is_pr_rels_of_order_six(data):
    fitted = rs.APlusPlus(camera=CAMERA, **SMALL).fit(*data).primary_
    assert (len(fitted.exponents), fitted.loss, fitted.camera) == (83, "rels", CAMERA)


def test_an_unfitted_primary_is_copied_and_lends_its_camera(data):
    given = rs.LinearRegression(camera=CAMERA)
    model = rs.APlusPlus(given, **SMALL).fit(None, data[1])
    assert not hasattr(given, "program_")
    assert model.camera == CAMERA
    assert_precise(model.primary_.predict(data[0]), given.fit(*data).predict(data[0]))


def test_a_fitted_primary_is_kept_as_it_was(data):
    given = rs.LinearRegression().fit(data[0][:50], data[1][:50, :9])
    estimates = given.predict(data[0])
    model = rs.APlusPlus(given, **SMALL).fit(*data)
    given.fit(*data)
    assert np.array_equal(model.primary_.predict(data[0]), estimates)
    assert_nearest(model.labels(data[0]), model.representatives, estimates)


@pytest.mark.parametrize("kind", ["a++", "a+", "baked"])
def test_any_primary(kind, primary, data, tmp_path):
    given = {"a++": rs.APlusPlus(primary, **SMALL), "a+": rs.APlus(**SMALL)}.get(kind)
    model = rs.APlusPlus(given or rs.bake(primary, cells=8), **SMALL).fit(*data)
    rgb = data[0][:300]
    assert_nearest(model.labels(rgb), model.representatives, model.primary_.predict(rgb))
    model.save(tmp_path / "model.npz")
    assert np.array_equal(rs.load(tmp_path / "model.npz").predict(rgb), model.predict(rgb))


def test_the_published_primary_and_dictionary(instruction_set):
    published = datasets.published("icvl_pr_rels")
    primary = rs.PolynomialRegression.from_coefficients(published["exponents"], published["matrix"])
    atoms = datasets.published("icvl_a_plus_plus_dictionary")["representatives"]
    random = np.random.default_rng(0)
    maps = random.normal(size=(len(atoms), 3, 31))
    model = rs.APlusPlus.from_parts(primary, atoms, maps)
    scenes = np.concatenate([cube[8::40, 8::40].reshape(-1, 31) for cube in datasets.cave_cubes()])
    rgb = np.vstack([scenes @ published["sensitivities"], random.random((400, 3))]).astype("f4")
    labels = model.labels(rgb)
    assert_nearest(labels, atoms, primary.predict(rgb))
    assert_nearest(labels, atoms, primary.reference(rgb), rounding=1e-5)
    assert_precise(model.predict(rgb), np.einsum("nc,ncb->nb", rgb, maps[labels]))


def test_parts_that_do_not_belong_together(primary, data):
    atoms, maps = np.ones((2, 31)), np.ones((2, 3, 31))
    with pytest.raises(ValueError, match="have 30 bands, but the primary gives 31"):
        rs.APlusPlus.from_parts(primary, atoms[:, 1:], maps)
    with pytest.raises(ValueError, match="takes 3 channels, not 2"):
        rs.APlusPlus.from_parts(primary, atoms, maps[:, 1:])
    with pytest.raises(ValueError, match="another camera"):
        rs.APlusPlus.from_parts(primary, atoms, maps, camera=rs.Camera.named("cie1964"))
    with pytest.raises(ValueError, match="not fitted"):
        rs.APlusPlus.from_parts(rs.LinearRegression(), atoms, maps)
    with pytest.raises(TypeError, match="primary must be a model"):
        rs.APlusPlus(64).fit(*data)
