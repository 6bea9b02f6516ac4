"""Asking for CUDA says what is missing. These need no GPU."""

import sys
from types import SimpleNamespace

import numpy as np
import pytest

import respectra as rs


def no_driver():
    raise RuntimeError("cudaErrorInsufficientDriver")


RUNTIME = SimpleNamespace(getDeviceCount=no_driver, CUDARuntimeError=RuntimeError)
CUPY = SimpleNamespace(cuda=SimpleNamespace(runtime=RUNTIME))


@pytest.mark.parametrize(
    ("cupy_module", "kernels", "error", "message"),
    [
        (None, None, ImportError, r"pip install 'respectra\[cuda\]'"),
        (CUPY, None, ImportError, "built without CUDA kernels.*nvcc"),
        (CUPY, SimpleNamespace(), OSError, "InsufficientDriver.*nvidia-smi"),
    ],
)
def test_the_missing_part_is_named(monkeypatch, cupy_module, kernels, error, message):
    monkeypatch.setitem(sys.modules, "cupy", cupy_module)
    monkeypatch.setitem(sys.modules, "respectra._cuda", kernels)
    pixels = np.random.default_rng(0).uniform(0.1, 1, (100, 3))
    with pytest.raises(error, match=message):
        rs.reconstruct(pixels, device="cuda")
    with pytest.raises(error, match=message):
        rs.LinearRegression().fit(pixels, pixels, device="cuda")
    np.testing.assert_array_equal(rs.reconstruct(pixels, device="cpu"), rs.reconstruct(pixels))


def test_unknown_device():
    with pytest.raises(ValueError, match="'cpu', 'cuda' or 'cuda:N', not 'gpu'"):
        rs.reconstruct(np.ones(3), device="gpu")
