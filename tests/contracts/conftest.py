import pytest

from tests.contracts.case import all_cases
from tests.support import synthetic


@pytest.fixture(params=all_cases(), ids=lambda case: case.name)
def case(request):
    return request.param


@pytest.fixture
def model(case):
    return case.fitted()


@pytest.fixture
def pixel_model(model):
    if not model.per_pixel:
        pytest.skip("this contract is for models that see one pixel at a time")
    return model


@pytest.fixture
def image():
    """An unseen (21, 29, 3) scene, whose size is a multiple of no tile or vector."""
    return synthetic.camera().observe(synthetic.scene(21, 29, seed=99))
