import numpy as np
import pytest

from tests.support import synthetic


def test_wrong_channel_count(model):
    with pytest.raises(ValueError, match=r"3 channels.*\(5, 6, 4\)"):
        model.predict(np.ones((5, 6, 4), np.float32))


def test_unusable_out(model, image):
    with pytest.raises(ValueError, match=r"out must have shape \(21, 29, 31\)"):
        model.predict(image, out=np.empty((21, 29, 30), np.float32))
    with pytest.raises(TypeError, match="int32"):
        model.predict(image, out=np.empty((21, 29, 31), np.int32))
    with pytest.raises(ValueError, match="read-only"):
        model.predict(image, out=np.broadcast_to(np.float32(0), (21, 29, 31)))
    out = np.ones((21, 29, 31), np.float32)
    with pytest.raises(ValueError, match="overlaps"):
        model.predict(out[..., :3], out=out)


def test_bad_thread_count(model, image):
    with pytest.raises(ValueError, match="threads"):
        model.predict(image, threads=0)


def test_not_fitted(case, image):
    with pytest.raises(ValueError, match="not fitted"):
        case.estimator(synthetic.camera()).predict(image)
