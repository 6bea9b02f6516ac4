import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis.extra.numpy import basic_indices
from numpy.testing import assert_array_equal

from respectra.io import lazy

VALUES = np.arange(60.0).reshape(3, 4, 5)


def wrapped(windows=None):
    def read(window):
        if windows is not None:
            windows.append(window)
        return VALUES[window]

    return lazy.LazyArray(VALUES.shape, VALUES.dtype, read)


@settings(max_examples=150)
@given(basic_indices((5, 3, 4), allow_newaxis=True))
def test_views_index_as_numpy_does(index):
    view = lazy.mapped(lazy.flipped(lazy.transposed(wrapped(), (2, 0, 1)), 0), np.negative, 4, "f8")
    assert_array_equal(view[index], -VALUES.transpose(2, 0, 1)[::-1][index], strict=True)


@pytest.mark.parametrize(
    "index", [([0, 2], [3, -1]), (..., [4, 1]), VALUES[..., 0] > 20, (1, slice(None), [2, 3]), []]
)
def test_lists_and_masks(index):
    assert_array_equal(wrapped()[index], VALUES[index], strict=True)


def test_only_the_window_is_read():
    windows = []
    wrapped(windows)[1, 2:]
    assert windows == [np.s_[1:2:1, 2:4:1, 0:5:1]]
    with pytest.raises(IndexError):
        wrapped()[3]


def test_it_does_what_arrays_do():
    assert_array_equal(2 * wrapped() @ np.ones(5), 2 * VALUES.sum(axis=-1))
    assert wrapped().reshape(-1).max() == 59
    with pytest.raises(ValueError, match="read-only"):
        np.negative(VALUES, out=wrapped())
