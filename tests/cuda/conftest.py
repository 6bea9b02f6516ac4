import pytest

from tests.cuda.backend import cupy_or_skip, pytest_runtest_makereport  # noqa: F401


@pytest.fixture
def cupy():
    return cupy_or_skip()
