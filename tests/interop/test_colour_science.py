"""colour-science's objects serve wherever a camera or a light does."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import respectra as rs
from respectra.optics.illuminants import colour_science
from tests.support import synthetic

GRID = np.arange(400, 701, 10)


@pytest.fixture
def curves():
    return colour_science().MultiSpectralDistributions(synthetic.camera().sensitivities, GRID)


def test_estimators_and_their_files(curves, image, tmp_path):
    cubes = synthetic.pairs()[1]
    expected = rs.PlausibleCorrection(rs.LinearRegression(camera=synthetic.camera())).fit(
        None, cubes
    )
    rs.PlausibleCorrection(rs.LinearRegression(camera=curves)).fit(None, cubes).save(
        tmp_path / "m.npz"
    )
    model = rs.load(tmp_path / "m.npz")
    assert model.camera == synthetic.camera()
    assert_array_equal(model.predict(image), expected.predict(image))


def test_for_camera_relighting_and_another_camera(curves, image):
    colour = colour_science()
    sensor, light = (
        colour.MSDS_CAMERA_SENSITIVITIES["Nikon 5100 (NPL)"],
        colour.SDS_ILLUMINANTS["FL2"],
    )
    model = rs.for_camera(sensor, illuminant=light)
    named = rs.for_camera(rs.Camera(sensor.wavelengths, sensor.values), illuminant="FL2")
    assert_array_equal(model.predict(image), named.predict(image))
    assert_array_equal(
        model.relight(light).predict(image),
        model.relight((light.wavelengths, light.values)).predict(image),
    )
    assert_allclose(
        model.through(curves).predict(image), model.through(synthetic.camera()).predict(image)
    )


def test_evaluation(curves):
    errors = [
        rs.evaluation.cross_validate(
            "lr", synthetic.pairs()[1], camera=camera, splits="single"
        ).mean("mrae")
        for camera in (curves, synthetic.camera())
    ]
    assert errors[0] == errors[1]
