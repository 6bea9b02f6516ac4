import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import respectra as rs
from respectra.evaluation import simulate
from tests.support import synthetic
from tests.support.contenders import WAVELENGTHS

CAMERA = synthetic.camera()
GREY = np.full((60, 60, 31), 0.25, np.float32)


def test_a_clean_image_is_the_cameras_own_values():
    cube, camera = synthetic.scene(), rs.Camera(WAVELENGTHS, 7 * CAMERA.sensitivities)
    assert_array_equal(simulate(cube, camera).pixels, camera.observe(cube))
    assert simulate(cube, camera, exposure="auto").pixels.mean() == pytest.approx(0.18)


def test_quantisation_puts_white_at_full_scale():
    camera = rs.Camera(WAVELENGTHS, 7 * CAMERA.sensitivities)
    photograph = simulate(GREY, camera, bits=12)
    assert photograph.exposure == pytest.approx(1 / 7)
    assert photograph.pixels.dtype == np.uint16
    assert_array_equal(photograph.pixels, round(1024 * 65535 / 4095))
    assert_array_equal(simulate(GREY, camera, bits=8, encoding="srgb").pixels, 137)


def test_clipping_is_refused_unless_chosen():
    with pytest.raises(ValueError, match="would clip"):
        simulate(4095 * GREY, CAMERA, bits=8)
    assert simulate(GREY, CAMERA, bits=8, exposure=5).clipped == 1


def test_noise_has_the_stated_variance_and_a_seed():
    noisy = simulate(GREY, CAMERA, photons=1000, read_noise=0.01).pixels
    assert noisy.mean() == pytest.approx(0.25, abs=1e-3)
    assert noisy.var() == pytest.approx(0.25 / 1000 + 0.01**2, rel=0.05)
    assert_array_equal(noisy, simulate(GREY, CAMERA, photons=1000, read_noise=0.01).pixels)


@pytest.mark.parametrize("pattern", ["RGGB", "BGGR", "GRBG", "GBRG"])
def test_a_mosaic_samples_one_channel_and_restores_a_ramp(pattern):
    row, column = np.mgrid[:7, :10]
    cube = (0.1 + 0.03 * row + 0.05 * column)[..., None] * np.linspace(0.2, 1, 31)
    clean = CAMERA.observe(cube)
    raw = simulate(cube, CAMERA, mosaic=pattern, demosaic=False).pixels
    sites = [clean[at // 2, at % 2, "RGB".index(letter)] for at, letter in enumerate(pattern)]
    assert_allclose(raw[:2, :2].ravel(), sites, 1e-6)
    restored = simulate(cube, CAMERA, mosaic=pattern).pixels
    assert_allclose(restored[1:-1, 1:-1], clean[1:-1, 1:-1], 1e-5)
    assert_allclose(simulate(GREY, CAMERA, mosaic=pattern).pixels, 0.25, 1e-5)


def test_jpeg_loses_more_at_lower_quality():
    cube = synthetic.scene()
    exact = simulate(cube, CAMERA, bits=8).pixels.astype(int)
    good, poor = (np.abs(simulate(cube, CAMERA, jpeg=q).pixels - exact).mean() for q in (95, 10))
    assert 0 < good < poor


def test_a_light_tints_reflectance_and_is_refused_for_radiance():
    red, green, blue = simulate(GREY, CAMERA, illuminant=2800).pixels[0, 0]
    assert red == pytest.approx(0.25)
    assert red > green > blue
    with pytest.raises(ValueError, match="already lit"):
        simulate(rs.Cube(GREY, WAVELENGTHS, "radiance"), CAMERA, illuminant=2800)


def test_masked_pixels_stay_invalid_through_noise():
    cube = rs.Cube(GREY, WAVELENGTHS, mask=~np.eye(60, dtype=bool))
    pixels = simulate(cube, CAMERA, photons=100, exposure="auto").pixels
    assert_array_equal(np.isfinite(pixels).all(axis=2), cube.mask)


@pytest.mark.parametrize(
    "options",
    [{"bits": 17}, {"jpeg": 0}, {"jpeg": 9, "bits": 12}, {"photons": 0}, {"exposure": -1}],
)
def test_bad_options_are_refused(options):
    with pytest.raises(ValueError, match="must be"):
        simulate(GREY, CAMERA, **options)
