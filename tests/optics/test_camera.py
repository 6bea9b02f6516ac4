import numpy as np
import pytest

import respectra as rs
from respectra.optics.camera import CAMERA_NAMES
from respectra.optics.illuminants import colour_science
from tests.support import datasets


def test_sensitivities_are_used_as_given():
    camera = rs.Camera([450, 550], [[2, 0, 1], [0, 30, 1]])
    np.testing.assert_array_equal(camera.observe([[[1.0, 2.0]]]), [[[2, 60, 3]]])
    assert camera.observe(np.ones((0, 2), np.float32)).dtype == np.float32


@pytest.mark.parametrize("name", CAMERA_NAMES)
def test_named_cameras(name):
    camera = rs.Camera.named(name)
    np.testing.assert_array_equal(camera.wavelengths, np.arange(400, 701, 10))
    assert camera.sensitivities.sum(axis=0).max() == pytest.approx(1)


def test_cie1964_is_the_thesis_camera():
    published = datasets.published("icvl_pr_rels")["sensitivities"]
    np.testing.assert_allclose(rs.Camera.named("cie1964").sensitivities, published, atol=1e-5)


def test_colour_science_curves_are_accepted():
    curves = colour_science().MSDS_CAMERA_SENSITIVITIES["Nikon 5100 (NPL)"]
    np.testing.assert_array_equal(rs.Camera.of(curves).sensitivities, curves.values)


def test_resampling_keeps_a_peak_that_falls_between_the_new_samples():
    fine = np.arange(380, 721)
    camera = rs.Camera(fine, np.c_[fine == 503, np.ones(len(fine))]).resample([490, 500, 510])
    np.testing.assert_allclose(camera.sensitivities, [[0, 1], [0.1, 1], [0, 1]])


def test_resampling_to_the_same_spacing_changes_nothing():
    camera = rs.Camera.named("cie1964")
    part = camera.resample(np.arange(420, 681, 10))
    np.testing.assert_array_equal(part.sensitivities, camera.sensitivities[2:-2])


def test_a_curve_continues_only_where_it_has_fallen_to_zero():
    camera = rs.Camera([400, 410, 420], [0, 1, 0.5])
    np.testing.assert_allclose(camera.resample([390, 400, 405]).sensitivities[:, 0], [0, 0, 0.5])
    with pytest.raises(ValueError, match="beyond the known 400-420 nm"):
        camera.resample([410, 420, 430])


@pytest.mark.parametrize(
    ("wavelengths", "sensitivities", "message"),
    [
        ([400, 500], np.ones((3, 2)), r"shape \(2, any\)"),
        ([500, 400], np.ones((2, 3)), "rising"),
        ([400, 500], [[1, np.nan], [1, 1]], "finite"),
        ([400, 500], np.ones((2, 33)), "1 to 32 channels"),
        ([400, 500], np.zeros((2, 3)), "zero"),
    ],
)
def test_bad_cameras_are_refused(wavelengths, sensitivities, message):
    with pytest.raises(ValueError, match=message):
        rs.Camera(wavelengths, sensitivities)
