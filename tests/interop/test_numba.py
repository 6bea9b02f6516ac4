import os
import subprocess
import sys
import weakref

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import respectra as rs
from respectra.interop.c_api import handle_of
from tests.support import synthetic
from tests.support.embedding import Blurring

numba = pytest.importorskip("numba")


@numba.njit
def predict(model, rgb, out, encoding, level):
    return model.predict(rgb, out, encoding=encoding, level=level)


@numba.njit
def by_pixel(model, image):
    out = np.empty((*image.shape[:2], model.bands), np.float32)
    for row, column in np.ndindex(image.shape[:2]):
        out[row, column] = model.predict(image[row, column, : model.channels])
    return out


def test_one_compilation_serves_every_model_and_instruction_set(regression, image, instruction_set):
    for model in (regression, rs.default_model()):
        assert_array_equal(by_pixel(model, image), model.predict(image))
    assert len(by_pixel.signatures) == 1


def test_options_and_mistakes(regression, scene_net, photo):
    pixels, out = photo[::-1, ::2], np.zeros((21, 15, 31))
    level = scene_net.level(pixels, "linear")
    assert predict(scene_net, pixels, out, "linear", level) is out
    assert_array_equal(out, scene_net.predict(pixels, encoding="linear"))
    for model, arguments, cause in [
        (scene_net, (out, "srgb", 0.0), "needs level="),
        (regression, (out, "gamma", 0.0), "'srgb' or 'linear'"),
        (regression, (out[1:], "srgb", 0.0), "to match"),
        (Blurring(), (out, "srgb", 0.0), "more than the pixel"),
        (rs.LinearRegression(), (out, "srgb", 0.0), "not fitted"),
    ]:
        with pytest.raises(ValueError, match=cause):
            predict(model, pixels, *arguments)
    with pytest.raises(numba.TypingError, match="no known scale"):
        predict(regression, pixels.astype(int), out, "srgb", 0.0)


def test_a_model_is_followed_through_fits_and_then_freed(image):
    model = rs.LinearRegression()
    for seed in (0, 10):
        model.fit(*synthetic.pairs(2, seed=seed))
        assert_array_equal(by_pixel(model, image), model.predict(image))
    handle = weakref.ref(handle_of(model))
    del model
    assert handle() is None


SCRIPT = """
import numba, numpy as np, respectra as rs

@numba.njit(parallel=True, cache=True)
def by_row(model, image, out):
    for row in numba.prange(len(image)):
        model.predict(image[row], out[row])

model, image = rs.default_model(), np.random.default_rng().random((9, 70, 3), np.float32)
out = np.empty((9, 70, 31), np.float32)
by_row(model, image, out)
assert np.array_equal(out, model.predict(image))
print(sum(by_row.stats.cache_hits.values()))
"""

GLOBAL_SCRIPT = """
import numba, numpy as np, respectra as rs

MODEL, rgb = rs.default_model(), np.array([0.5, 0.3, 0.1])
assert np.array_equal(numba.njit(lambda rgb: MODEL.predict(rgb))(rgb), MODEL.predict(rgb))
"""


def output_of(script):
    settings = os.environ | {"NUMBA_CACHE_DIR": str(script.parent)}
    return subprocess.check_output([sys.executable, "-W", "error", script], env=settings).strip()


def test_prange_is_cached_between_processes(tmp_path):
    (tmp_path / "rows.py").write_text(SCRIPT)
    assert [output_of(tmp_path / "rows.py") for _ in range(2)] == [b"0", b"1"]


def test_a_global_model_works_as_the_first_that_numba_meets(tmp_path):
    (tmp_path / "frozen.py").write_text(GLOBAL_SCRIPT)
    assert output_of(tmp_path / "frozen.py") == b""
