import numpy as np
import pytest

import respectra as rs
from respectra.optics.illuminants import illuminant_power
from tests.support import synthetic
from tests.support.assertions import assert_precise

CAMERA = synthetic.camera()


def light(kelvin):
    power = illuminant_power(kelvin, CAMERA.wavelengths)
    return power / power.max()


@pytest.fixture(scope="module")
def model():
    lights = np.array([light(kelvin) for kelvin in (2800, 3500, 4500, 6500, 9000, 15_000)])
    cubes = [synthetic.scene(64, 64, seed=seed) * power for seed, power in enumerate(lights)]
    return rs.WhiteBalancedRBF(20, illuminants=lights, camera=CAMERA).fit(None, cubes)


@pytest.mark.parametrize("kelvin", [3100, 11_000])
def test_it_finds_an_unseen_light_and_the_radiance(model, kelvin):
    cube = synthetic.scene(64, 64, seed=40) * light(kelvin)
    image = CAMERA.observe(cube)
    assert rs.metrics.angular_error(light(kelvin), model.image_options(image)["illuminant"]) < 5
    assert rs.metrics.mrae(cube, model.predict(image)) < 0.15


def test_radiance_is_reflectance_times_the_light_in_tiles_too(model):
    image = CAMERA.observe(synthetic.scene(150, 150, seed=41) * light(4000))
    options, whole = model.image_options(image), model.predict(image)
    assert_precise(model.reflectance(image) * options["illuminant"], whole)
    assert np.array_equal(model.predict(image[20:50, 30:40], **options), whole[20:50, 30:40])


def test_a_white_without_some_channel_is_refused(model):
    with pytest.raises(ValueError, match="white must be positive"):
        model.predict(np.ones((2, 2, 3)), white=[1, 0, 1])
