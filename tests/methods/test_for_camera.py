import numpy as np
import pytest

import respectra as rs
from respectra.optics.balance import bare_camera, lit_camera
from respectra.optics.encodings import linear_to_srgb
from respectra.optics.illuminants import illuminant_power
from respectra.optics.resampling import DEFAULT_WAVELENGTHS, resampling_matrix
from respectra.optics.standards import colour_checker
from tests.support import synthetic
from tests.support.assertions import assert_precise

NIKON = rs.Camera.named("nikon-d5100")


def chart(wavelengths=DEFAULT_WAVELENGTHS):
    grid, patches = colour_checker()
    return patches @ resampling_matrix(grid, wavelengths)


def test_a_known_light_gives_reflectance():
    white = np.array([0.5, 1, 0.7])
    model = rs.for_camera(NIKON, "A", white)
    light = illuminant_power("A", NIKON.wavelengths)
    rgb = NIKON.observe(chart() * light) / NIKON.observe(light) * white
    spectra = model.predict(rgb)
    assert model.quantity == "reflectance"
    assert rs.metrics.mrae(chart(), spectra) < 0.08
    assert_precise(model.camera.observe(spectra), rgb, 1e-5)


def test_an_unknown_light_gives_radiance():
    model = rs.for_camera(NIKON, illuminant=None)
    assert (model.quantity, model.camera) == ("radiance", NIKON)
    for light in "D65", "A":
        truth = chart() * illuminant_power(light, NIKON.wavelengths)
        assert rs.metrics.mrae(truth, model.predict(NIKON.observe(truth))) < 0.3


@pytest.mark.parametrize(
    ("channels", "bands", "most"), [(1, 31, 0.8), (5, 301, 0.05), (3, 7, 0.08)]
)
def test_any_channels_and_grid(channels, bands, most):
    model = rs.for_camera(synthetic.camera(channels, bands), "D50")
    truth = chart(model.wavelengths)
    rgb = model.camera.observe(truth)
    spectra = model.predict(rgb)
    assert spectra.min() >= 0
    assert rs.metrics.mrae(truth, spectra) < most
    assert_precise(model.camera.observe(spectra), rgb)


def test_an_infrared_channel():
    grid = np.arange(400, 1001, 10)
    curves = np.exp(-0.5 * ((grid[:, None] - [610, 540, 460, 850]) / 35) ** 2)
    leaf = rs.for_camera(rs.Camera(grid, curves), 5500).predict([0.07, 0.12, 0.04, 0.55])
    assert leaf[grid == 670] < 0.15 < 0.4 < leaf[grid >= 760].min()


def test_noise_in_many_similar_channels_is_not_amplified():
    model = rs.for_camera(synthetic.camera(16))
    rgb = model.camera.observe(chart()) * np.random.default_rng(0).normal(1, 0.01, (24, 16))
    assert rs.metrics.mrae(chart(), model.predict(rgb)) < 0.09


def test_srgb_is_lit_once_and_its_white_is_white():
    default = rs.default_model().camera
    again = lit_camera(bare_camera(default), "D65", 1)
    np.testing.assert_allclose(again.sensitivities, default.sensitivities, atol=1e-12)
    warm = lit_camera(bare_camera("srgb"), "A", 1)
    assert warm.srgb
    np.testing.assert_allclose(warm.observe(np.ones(31)), 1)


def test_no_white_keeps_the_camera_s_balance():
    white = NIKON.observe(illuminant_power("A", NIKON.wavelengths))
    np.testing.assert_allclose(lit_camera(NIKON, "A", None).observe(np.ones(31)), white / white[0])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"white": (1, 1)}, "white must have shape"),
        ({"white": 0}, "must be positive"),
        ({"white": (0.5, 1, 1), "illuminant": None}, "unknown light"),
        ({"noise": 5}, "noise is a share"),
        ({"camera": rs.Camera([900, 1100], [1, 1]), "illuminant": 3000}, "360-1000 nm"),
        ({"camera": rs.Camera([450, 650], [[1, 0], [1, 0]])}, "channel 1 sees nothing"),
    ],
)
def test_bad_arguments_are_named(options, cause):
    with pytest.raises(ValueError, match=cause):
        rs.for_camera(**{"camera": NIKON} | options)


def test_a_chart_is_nearly_as_good_as_the_sensitivities():
    known = rs.for_camera(NIKON, "FL2", (0.4, 0.8, 0.5))
    noise = np.random.default_rng(0).normal(1, 0.01, (4, 6, 3))
    model = rs.for_chart(known.camera.observe(chart()).reshape(4, 6, 3) * noise)
    others = np.sqrt(chart() * np.roll(chart(), 7, axis=0))
    errors = [
        rs.metrics.mrae(others, m.predict(known.camera.observe(others))) for m in (known, model)
    ]
    assert errors[1] < 1.15 * errors[0]
    assert model.camera.sensitivities.min() >= 0


def test_a_chart_in_an_srgb_photo():
    rgb = rs.default_model().camera.observe(chart())
    codes = np.round(255 * linear_to_srgb(rgb.clip(0))).astype(np.uint8)
    assert rs.metrics.mrae(chart(), rs.for_chart(codes, encoding="srgb").predict(codes)) < 0.09


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [(np.flipud, "order"), (linear_to_srgb, "not linear"), (lambda rgb: rgb[:18], "24 patches")],
)
def test_values_that_no_camera_gives_are_refused(spoil, cause):
    with pytest.raises(ValueError, match=cause):
        rs.for_chart(spoil(NIKON.observe(chart())))
