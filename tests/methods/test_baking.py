import pytest

import respectra as rs
from respectra.optics.encodings import XYZ_TO_SRGB
from tests.support import synthetic
from tests.support.assertions import assert_precise, pixel_errors


@pytest.mark.parametrize("method", [rs.RootPolynomialRegression, rs.PolynomialRegression])
def test_the_reported_error_is_the_real_one(method):
    images, cubes = synthetic.pairs()
    model = method(order=3, camera=synthetic.camera()).fit(images, cubes)
    baked = rs.bake(model, rgb=images[0])
    errors = pixel_errors(baked.predict(images[0]), model.predict(images[0]))
    assert baked.error_["mean"] == pytest.approx(errors.mean(), rel=1e-3)
    assert baked.error_["max"] == pytest.approx(errors.max(), rel=1e-3)
    assert baked.error_["mean"] < 0.005 < rs.bake(model, cells=2).error_["mean"]
    assert baked.program.exposure_invariant == model.program.exposure_invariant


@pytest.mark.parametrize("scale", [1e-6, 1, 4095])
def test_colours_with_negative_channels_are_inside_the_lattice(scale):
    observer = rs.Camera.named("cie1931")
    camera = rs.Camera(observer.wavelengths, scale * observer.sensitivities @ XYZ_TO_SRGB)
    spectra = synthetic.spectra(2000) ** 4
    colours = camera.observe(spectra)
    assert (colours < 0).any()
    model = rs.LinearRegression(camera=camera).fit(colours, spectra)
    assert_precise(rs.bake(model).predict(colours), model.predict(colours))


def test_only_three_channels_are_baked():
    with pytest.raises(ValueError, match="3 channels, not 4"):
        rs.bake(rs.LinearRegression().fit(*synthetic.pairs(channels=4)))
