import numpy as np
import pytest

import respectra as rs
from respectra.optics.illuminants import illuminant_power
from tests.support import synthetic
from tests.support.assertions import assert_precise

GRID = np.arange(400, 701, 10)
IMAGE = synthetic.camera().observe(synthetic.scene(seed=9))


@pytest.fixture(scope="module", params=["default", "polynomial", "scene"])
def model(request):
    if request.param == "default":
        return rs.default_model()
    estimator = rs.SceneNet(n_steps=100) if request.param == "scene" else rs.PolynomialRegression(3)
    return estimator.set_params(camera=synthetic.camera()).fit(
        *synthetic.pairs(), quantity="reflectance"
    )


def test_chosen_bands(model, tmp_path):
    spectra = model.predict(IMAGE)
    model.select_bands([400, 555, 700]).save(tmp_path / "three.npz")
    folded = rs.load(tmp_path / "three.npz")
    expected = np.dstack([spectra[..., 0], spectra[..., 15:17].mean(axis=2), spectra[..., 30]])
    assert_precise(folded.predict(IMAGE), expected)
    assert folded.wavelengths.tolist() == [400, 555, 700]
    assert model.bands == 31


def test_relighting_and_relighting_again(model):
    warm, cool = (illuminant_power(name, GRID) for name in ("A", "D65"))
    relit = model.relight("A")
    assert relit.quantity == "radiance"
    assert_precise(relit.predict(IMAGE), model.predict(IMAGE) * warm / warm.max())
    assert_precise(relit.relight(cool, source="A").predict(IMAGE), model.predict(IMAGE) * cool)


def test_filter_curves_on_their_own_grid(model):
    fine = np.arange(350, 800, 2)
    curve = np.exp(-0.5 * ((fine - 553) / 12) ** 2)
    folded = model.through((fine, curve))
    expected = [np.interp(fine, GRID, spectrum) @ curve for spectrum in model.predict(IMAGE)[0]]
    np.testing.assert_allclose(folded.predict(IMAGE)[0, :, 0], expected, rtol=1e-4)
    assert folded.wavelengths is None


def test_another_camera_under_another_light(model):
    camera, light = rs.Camera.named("nikon-d5100"), illuminant_power("A", GRID)
    expected = camera.observe(model.predict(IMAGE) * light) / camera.observe(light)
    assert_precise(model.through(camera, "A").predict(IMAGE), expected)


def test_the_photo_s_own_camera_and_light_give_the_photo():
    assert_precise(rs.default_model().through("srgb", "D65").predict(IMAGE), IMAGE)


@pytest.mark.parametrize(
    ("fold", "cause"),
    [
        (lambda m: m.select_bands([550, 710]), "beyond the known 400-700 nm"),
        (lambda m: m.through(([650, 700, 750], [0, 1, 1])), "50% of its response beyond"),
        (lambda m: m.through("srgb"), "pass an illuminant"),
        (lambda m: m.relight("A").through("srgb", "A"), "has its light already"),
        (lambda m: m.relight("A").relight("D65"), "as source"),
        (lambda m: m.relight("A").relight("D65", GRID > 400), "almost no power at 400 nm"),
        (lambda m: m.relight("A", source="D65"), "leave source out"),
        (lambda m: m.through("srgb", "A").select_bands([550]), "no wavelengths"),
    ],
)
def test_what_the_model_cannot_know_is_refused(fold, cause):
    with pytest.raises(ValueError, match=cause):
        fold(rs.default_model())
