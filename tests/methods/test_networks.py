from functools import cache

import numpy as np
import pytest
from scipy.optimize import nnls

import respectra as rs
from respectra.optics.metamers import black_basis
from tests.support import synthetic
from tests.support.assertions import assert_precise

CAMERA = synthetic.camera()
QUICK = {"hidden": (32, 32), "n_steps": 500, "n_networks": 2, "cells": 64}


def shaded_pairs(seeds):
    """Scenes at unrelated exposures, in which shadows hide a pattern that the camera cannot see."""
    black = black_basis(CAMERA.sensitivities)
    ripple = np.cos(np.pi * np.arange(31)) @ black @ black.T
    cubes = []
    for seed in seeds:
        cube = synthetic.scene(seed=seed)
        cube /= cube.mean(axis=2, keepdims=True)
        cube[16:] = 0.05 * (cube[16:] + 0.5 * cube[16:].min(axis=2, keepdims=True) * ripple)
        cubes.append(cube * 5.0 ** (seed % 4))
    return [CAMERA.observe(cube) for cube in cubes], cubes


@cache
def fitted(name):
    return getattr(rs, name)(camera=CAMERA, **QUICK).fit(*shaded_pairs(range(8)))


@pytest.fixture(params=["PixelNet", "SceneNet"])
def model(request):
    return fitted(request.param)


@pytest.fixture
def image():
    return CAMERA.observe(synthetic.scene(seed=50))


@pytest.mark.parametrize("channels", [3, 5])
def test_pixel_net_beats_a_linear_map_on_unseen_scenes(channels):
    camera = synthetic.camera(channels)
    training, test = (synthetic.pairs(12, channels, seed=seed) for seed in (0, 100))
    network = rs.PixelNet(camera=camera, **QUICK | {"n_steps": 1500}).fit(*training)
    assert network.score(*test) > rs.LinearRegression(camera=camera).fit(*training).score(*test)


def test_scene_net_uses_relative_brightness():
    test = shaded_pairs(range(20, 24))
    assert -fitted("SceneNet").score(*test) < -0.85 * fitted("PixelNet").score(*test)


def test_spectra_are_non_negative_and_give_back_the_colour(model, image):
    spectra = model.predict(image)
    assert spectra.min() >= 0
    assert_precise(CAMERA.observe(spectra), image, 1e-5)


@pytest.mark.parametrize("exposure", [1e-6, 0.5, 3, 4095])
def test_scaling_the_image_scales_the_spectra(model, image, exposure):
    assert_precise(model.predict(exposure * image), exposure * model.predict(image))


def test_an_impossible_colour_gets_the_nearest_and_a_flag(model):
    colours = np.array([[0.02, 1, 0.02], [0.6, -0.2, 0.5], [0.4, 0.5, 0.4]])
    spectra, uncertainty = model.predict(colours, return_uncertainty=True)
    nearest = CAMERA.observe([nnls(CAMERA.sensitivities.T, colour)[0] for colour in colours])
    assert spectra.min() >= 0
    np.testing.assert_allclose(CAMERA.observe(spectra), nearest, atol=1e-2)
    assert uncertainty.unreachable.tolist() == [True, True, False]


def test_without_a_camera_the_data_imply_one(image):
    spectra = rs.PixelNet(**QUICK).fit(*synthetic.pairs()).predict(image)
    assert_precise(CAMERA.observe(spectra), image, 1e-3)


def test_the_units_of_the_spectra_do_not_matter():
    rgb, cubes = synthetic.pairs()
    scores = [
        rs.PixelNet(**QUICK).fit(rgb, [k * c for c in cubes]).score(rgb, [k * c for c in cubes])
        for k in (1, 1e14)
    ]
    assert scores[1] == pytest.approx(scores[0], rel=0.05)


def test_a_camera_that_did_not_take_the_images_is_refused():
    rgb, cubes = synthetic.pairs()
    with pytest.raises(ValueError, match=r"differs from camera\.observe"):
        rs.PixelNet(camera=CAMERA).fit([2 * image for image in rgb], cubes)


@pytest.mark.parametrize("name", ["PixelNet", "SceneNet"])
@pytest.mark.parametrize("pixels", [1, 5, 70])
def test_a_few_pixels_are_enough(name, pixels):
    spectra = synthetic.spectra(pixels)
    model = getattr(rs, name)(camera=CAMERA, **QUICK | {"n_steps": 200}).fit(None, spectra)
    assert model.score(None, spectra) > -0.2


@pytest.mark.parametrize(
    "options", [{"hidden": 64}, {"hidden": (0,)}, {"n_steps": 2.5}, {"cells": 10**6}, {"layers": 1}]
)
def test_unusable_settings_are_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        rs.SceneNet(**options).fit(*synthetic.pairs())


def test_tiles_agree_with_the_whole_given_its_level():
    model, ((image,), _) = fitted("SceneNet"), shaded_pairs([30])
    whole = model.predict(image)
    np.testing.assert_array_equal(model.predict(image[16:], level=model.level(image)), whole[16:])
    np.testing.assert_array_equal(np.vstack(list(model.predict_strips(image, rows=5))), whole)
    assert not np.allclose(model.predict(image[16:]), whole[16:], rtol=0.05)


def test_each_image_of_a_batch_has_its_own_level():
    model, batch = fitted("SceneNet"), np.array(shaded_pairs([30, 31, 32])[0])
    apart = np.array([model.predict(image) for image in batch])
    np.testing.assert_array_equal(model.predict(batch), apart)
    np.testing.assert_array_equal(model.predict(batch, level=model.level(batch)), apart)
    planes = model.predict(batch.transpose(0, 3, 1, 2), channel_axis=1)
    np.testing.assert_array_equal(planes.transpose(0, 2, 3, 1), apart)
    assert_precise(apart, model.reference(batch))


@pytest.mark.parametrize("level", [0, np.nan, [1, 2]])
def test_an_unusable_level_is_refused(image, level):
    with pytest.raises(ValueError, match="level must be"):
        fitted("SceneNet").predict(image, level=level)
