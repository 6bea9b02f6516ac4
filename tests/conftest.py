import pytest
from hypothesis import HealthCheck, settings

import respectra as rs
from tests.support import datasets

settings.register_profile(
    "seeded",
    derandomize=True,
    max_examples=30,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data_dir():
    return datasets.data_dir()


@pytest.fixture(params=rs.instruction_sets())
def instruction_set(request):
    """Runs the test once on each instruction set that this processor has."""
    before = rs.instruction_set()
    rs.set_instruction_set(request.param)
    yield request.param
    rs.set_instruction_set(before)
