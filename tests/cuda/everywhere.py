"""A plugin that sends every `predict` of a NumPy array to the GPU, to hold it to the contracts.

pytest -p tests.cuda.everywhere tests/contracts
"""

import numpy as np
import pytest

import respectra as rs
from tests.cuda.backend import (
    SHIM,
    cupy_or_skip,
    pytest_runtest_makereport,  # noqa: F401
    skip_without_torch_on_gpu,
)

# CUDA does not survive fork, and the shim is too slow for images large enough for CPU threads.
_LEFT_OUT = ["after_fork"] + ["any_thread_count", "without_a_temporary"] * bool(SHIM)


def pytest_collection_modifyitems(items):
    def wanted(item):
        parameters = getattr(getattr(item, "callspec", None), "params", {})
        repeated = parameters.get("instruction_set", rs.instruction_set()) != rs.instruction_set()
        return not repeated and not any(name in item.name for name in _LEFT_OUT)

    items[:] = filter(wanted, items)


@pytest.fixture(autouse=True)
def _predict_on_the_gpu(monkeypatch):
    cupy_or_skip()
    predict = rs.Model.predict

    def on_gpu(model, rgb, *arguments, **options):
        if isinstance(rgb, np.ndarray | list):
            options.setdefault("device", "cuda")
        return predict(model, rgb, *arguments, **options)

    monkeypatch.setattr(rs.Model, "predict", on_gpu)


def pytest_runtest_setup(item):
    skip_without_torch_on_gpu(item.name)
