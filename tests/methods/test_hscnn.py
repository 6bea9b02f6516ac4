import numpy as np
import pytest

import respectra as rs
from tests.support import synthetic
from tests.support.assertions import assert_precise

pytest.importorskip("torch")
CAMERA = synthetic.camera()
IMAGE, CUBE = (part[0] for part in synthetic.pairs(1, seed=50))


def small(steps=150):
    return rs.HSCNNR(1, 16, patch_size=12, batch_size=4, n_steps=steps, camera=CAMERA)


@pytest.fixture(scope="module")
def model():
    return small().fit(*synthetic.pairs())


def test_the_default_is_the_thesis_architecture():
    model = rs.HSCNNR(patch_size=4, batch_size=1, n_steps=1)
    model.fit(*synthetic.pairs(1, size=(4, 4)))
    shapes = [kernel.shape for kernel in model.kernels_]
    assert shapes == [(256, 3, 3, 3), *[(256, 256, 3, 3)] * 19, (31, 256, 3, 3)]
    assert rs.HSCNNR().patch_size == 50


def test_training_lowers_the_error_on_an_unseen_scene(model):
    untrained = small(1).fit(*synthetic.pairs())
    assert -model.score(IMAGE, CUBE) < min(0.2, -untrained.score(IMAGE, CUBE))


def test_tiles_leave_no_seam(model):
    image = np.tile(IMAGE, (13, 10, 1))
    assert_precise(model.predict(image), model.reference(image))


def test_the_file_holds_no_pickle(model, tmp_path):
    model.save(tmp_path / "model.npz")
    with np.load(tmp_path / "model.npz", allow_pickle=False) as members:
        assert not any(array.dtype.hasobject for array in members.values())
    assert np.array_equal(rs.load(tmp_path / "model.npz").predict(IMAGE), model.predict(IMAGE))


def test_plausible_training_gives_exact_colour_with_the_offset():
    model = rs.PlausibleTraining(small(20)).fit(*synthetic.pairs())
    assert model.model_.offset_ > 0
    assert_precise(CAMERA.observe(model.predict(IMAGE)), IMAGE)


def test_the_exposure_wrappers_reach_the_network():
    augmented = rs.ExposureAugmentation(small(2), beta=5).fit(*synthetic.pairs())
    assert augmented.model_.exposure_range == 5
    mapped = rs.ChromaticityMapping(small(20)).fit(*synthetic.pairs())
    assert_precise(mapped.predict(8 * IMAGE) / 8, mapped.predict(IMAGE), 1e-6)
