"""The GPU that tests run on: a real one, or the host shim that RESPECTRA_CUDA_SHIM points to."""

import os
from functools import cache

import pytest

from respectra.runtime.cuda.devices import cupy_module, selected
from tests.cuda import stand_in

SHIM = os.environ.get("RESPECTRA_CUDA_SHIM")
needs_gpu = pytest.mark.skipif(bool(SHIM), reason="needs a real GPU")


@cache
def cupy_or_skip():
    if SHIM:
        stand_in.install(SHIM)
    try:
        selected("cuda")
    except (ImportError, OSError) as error:
        if os.environ.get("RESPECTRA_REQUIRE_GPU"):
            raise
        pytest.skip(str(error))
    if os.environ.get("RESPECTRA_CUDA_UNPOOLED"):
        cupy_module().cuda.set_allocator(None)
    return cupy_module()


def skip_without_torch_on_gpu(name):
    """The shim cannot stand in for PyTorch's own kernels, which run HSCNN-R."""
    if "hscnn" in name and not pytest.importorskip("torch").cuda.is_available():
        pytest.skip("needs PyTorch on a GPU")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """A GPU machine may have no network, and lack a package that one method is fitted with."""
    report = yield
    if call.excinfo and getattr(call.excinfo.value, "name", None) in ("colour", "faiss"):
        report.outcome, report.longrepr = "skipped", (str(item.path), 0, str(call.excinfo.value))
    return report
