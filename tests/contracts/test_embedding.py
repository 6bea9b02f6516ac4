import multiprocessing
import pickle
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import respectra as rs


def test_threads_share_a_model(model, image):
    fresh = pickle.loads(pickle.dumps(model))
    images = [image * (1 + number / 8) for number in range(8)]
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(fresh.predict, images))
    for pixels, spectra in zip(images, answers, strict=True):
        np.testing.assert_array_equal(spectra, model.predict(pixels))


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_fit_and_predict_after_fork(case, model, image):
    expected = model.predict(image)

    def child():
        np.testing.assert_allclose(model.predict(image), expected, 1e-5 * model.halo)
        assert case.fit().predict(image).shape == expected.shape

    process = multiprocessing.get_context("fork").Process(target=child, daemon=True)
    process.start()
    process.join(60)
    process.kill()
    assert process.exitcode == 0


def test_saved_and_loaded(model, image, tmp_path):
    model.save(tmp_path / "model.npz")
    loaded = rs.load(tmp_path / "model.npz")
    assert (type(loaded), repr(loaded)) == (type(model), repr(model))
    assert (loaded.camera, loaded.quantity) == (model.camera, model.quantity)
    np.testing.assert_array_equal(loaded.wavelengths, model.wavelengths)
    np.testing.assert_array_equal(loaded.predict(image), model.predict(image))


def test_out_is_filled_without_a_temporary(pixel_model, image):
    large = np.tile(image, (8, 8, 1))[::-1]
    out = pixel_model.predict(large)
    tracemalloc.start()
    pixel_model.predict(large, out=out)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < large.nbytes / 8


def test_input_and_numerical_state_are_untouched(model, image):
    image.flags.writeable = False
    model.predict(image)
    assert np.float32(1e-38) / np.float32(8) > 0
