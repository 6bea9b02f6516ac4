import array
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import respectra as rs
from tests.support import synthetic


class Capsule:
    """An array that speaks DLPack and nothing else."""

    def __init__(self, values, device=1):
        self.shape = values.shape
        self.__dlpack__, self.__dlpack_device__ = values.__dlpack__, lambda: (device, 0)


@pytest.mark.parametrize("wrap", [Capsule, memoryview])
def test_nothing_is_copied(regression, image, wrap):
    large = np.tile(image, (8, 8, 1))[::2]
    expected, values = regression.predict(large), np.empty((*large.shape[:2], 31), np.float32)
    assert_array_equal(regression.predict(wrap(large)), expected)
    out = wrap(values)
    regression.predict(large, out=out)
    values[:] = 0
    tracemalloc.start()
    assert regression.predict(wrap(large), out=out) is out
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_array_equal(values, expected)
    assert peak < large.nbytes / 8


def test_bytes_in_and_a_standard_array_out():
    out = array.array("f", [0] * 31)
    rs.reconstruct(bytearray([200, 60, 40]), out=out)
    assert_array_equal(out, rs.reconstruct(np.uint8([200, 60, 40])))


def test_mistakes(regression, image):
    with pytest.raises(TypeError, match="not in main memory"):
        regression.predict(Capsule(image, device=10))
    with pytest.raises(TypeError, match="not list"):
        regression.predict(image[0, 0], out=[0.0] * 31)
    with pytest.raises(ValueError, match="read-only"):
        regression.predict(image[0, 0], out=memoryview(bytes(124)).cast("f"))


def test_fit(image):
    (rgb,), (cube,) = synthetic.pairs(1)
    wrapped = rs.LinearRegression().fit(Capsule(rgb), Capsule(cube))
    assert_array_equal(wrapped.predict(image), rs.LinearRegression().fit(rgb, cube).predict(image))
