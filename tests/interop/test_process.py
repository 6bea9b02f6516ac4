"""What the package does to the process that holds it."""

import ctypes
import gc
import os
import subprocess
import sys

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import respectra as rs
from respectra._core import thread_count
from respectra.interop.c_api import Handle
from tests.support.embedding import c_predict, model_of
from tests.support.programs import random_program


def output_of(code, **settings):
    return subprocess.check_output(
        [sys.executable, "-c", code], env=os.environ | settings, text=True
    ).strip()


@pytest.mark.parametrize("imports", ["respectra, threadpoolctl", "threadpoolctl, respectra"])
def test_a_limit_holds_from_the_first_call(imports):
    code = f"""import {imports}
with threadpoolctl.threadpool_limits(1):
    from respectra._core import thread_count
    print(thread_count())"""
    assert output_of(code) == "1"


def test_threadpoolctl_lists_us_and_leaves_no_trace(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    cores = thread_count()
    (ours,) = [pool for pool in threadpool_info() if pool["user_api"] == "respectra"]
    assert (ours["num_threads"], ours["version"]) == (cores, rs.__version__)
    with threadpool_limits(1, "blas"):
        assert thread_count() == cores
    with threadpool_limits(1):
        assert (thread_count(), thread_count(2)) == (1, 2)
    assert thread_count() == cores
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert thread_count() == 1


def test_no_other_library_is_loaded():
    code = """import sys, respectra as rs
rs.reconstruct(memoryview(b"abc"), out=memoryview(bytearray(124)).cast("f"))
assert not hasattr(rs.default_model(), "_numba_type_")
print({"colour", "dask", "numba", "scipy", "sklearn", "torch", "xarray"} & set(sys.modules))"""
    assert output_of(code) == "set()"


class _Heap(ctypes.Structure):
    """glibc's `mallinfo2`, of which fields 4 and 7 are the bytes in use."""

    _fields_ = [("fields", ctypes.c_size_t * 10)]


def growth(function, calls):
    """The bytes that C and C++ hold, and the objects that Python holds, gained over many calls."""
    libc = ctypes.CDLL(None) if sys.platform == "linux" else None
    if not hasattr(libc, "mallinfo2"):
        pytest.skip("needs glibc")
    libc.mallinfo2.restype = _Heap

    def after(count):
        for _ in range(count):
            function()
        gc.collect()
        fields = libc.mallinfo2().fields
        return np.array([fields[4] + fields[7], sys.getallocatedblocks()])

    before = after(100)
    return after(calls) - before


def assert_no_leak(function, calls):
    """The least that a call can leak is 32 bytes or one object."""
    heap, objects = growth(function, calls)
    assert (heap < 4 * calls, objects < calls / 8) == (True, True), (heap, objects)


def test_the_measure_sees_a_leak():
    kept = []
    assert (
        growth(lambda: kept.append(Handle(model_of(random_program("linear")))), 200) > [6400, 200]
    ).all()


def test_100_000_calls_leak_nothing(regression):
    pixels, out = np.full((1, 2, 3), 0.3, np.float32), np.empty((1, 2, 31), np.float32)
    handle, references = Handle(regression), sys.getrefcount(pixels)

    def calls():
        regression.predict(pixels)
        regression.predict(pixels, out=out)

    def failures():
        c_predict(handle.address, out, pixels)
        with pytest.raises(ValueError, match="threads"):
            regression.predict(pixels, threads=0)

    assert_no_leak(calls, 50_000)
    assert_no_leak(failures, 5_000)
    assert sys.getrefcount(pixels) == references


def test_threads_and_models_leak_nothing():
    model = model_of(random_program("polynomial", bands=400))
    pixels = np.full((400, 3), 0.3, np.float32)
    assert_no_leak(lambda: model.predict(pixels, threads=2), 300)
    small = model_of(random_program("lattice"))
    assert_no_leak(lambda: Handle(small), 1000)


def test_compiled_calls_leak_nothing(regression):
    numba = pytest.importorskip("numba")
    predict, pixel = numba.njit(lambda model, rgb: model.predict(rgb)), np.ones(3)
    assert_no_leak(lambda: predict(regression, pixel), 20_000)
