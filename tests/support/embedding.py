"""Stand-ins for what lies on either side of the interfaces."""

import ctypes
from contextlib import contextmanager

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

import respectra as rs
from respectra.interop.c_api import ELEMENT_TYPES, library


def model_of(program):
    return rs.Model()._adopt(program)


class Blurring(rs.Model):
    """Looks two pixels each way: the default model on a 5 x 5 box blur, with edges repeated."""

    per_pixel, halo = False, 2
    program_ = property(lambda self: rs.default_model().program)

    def _run(self, pixels, **options):
        padded = np.pad(pixels, [(0, 0)] * (pixels.ndim - 3) + [(2, 2), (2, 2), (0, 0)], "edge")
        windows = sliding_window_view(padded, (5, 5), (-3, -2))
        blurred = sum(windows[..., row, column] for row, column in np.ndindex(5, 5)) / 25
        return super()._run(blurred, **options)


class Image(ctypes.Structure):
    _fields_ = [
        ("data", ctypes.c_void_p),
        ("type", ctypes.c_int32),
        ("shape", ctypes.c_int64 * 3),
        ("strides", ctypes.c_int64 * 3),
    ]

    @classmethod
    def of(cls, array):
        return cls(array.ctypes.data, ELEMENT_TYPES[array.dtype.name], array.shape, array.strides)


class Options(ctypes.Structure):
    _fields_ = [
        ("threads", ctypes.c_int32),
        ("encoding", ctypes.c_int32),
        ("level", ctypes.c_float),
    ]


def c_predict(address, pixels, spectra, **options):
    """`respectra_predict` on 3-D arrays, or on `Image`s. Returns its status."""
    images = [a if isinstance(a, Image) else Image.of(a) for a in (pixels, spectra)]
    structures = map(ctypes.byref, [*images, Options(**options)])
    return library.respectra_predict(ctypes.c_void_p(address), *structures)


@contextmanager
def loaded(source):
    """The status and the address, from a path or from bytes."""
    model = ctypes.c_void_p(1)
    if isinstance(source, bytes):
        status = library.respectra_load_bytes(source, len(source), ctypes.byref(model))
    else:
        status = library.respectra_load(bytes(source), ctypes.byref(model))
    yield status, model.value
    library.respectra_free(model)
