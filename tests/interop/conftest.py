import numpy as np
import pytest

import respectra as rs
from tests.support import synthetic


@pytest.fixture(scope="session")
def regression():
    return rs.PolynomialRegression(order=3, camera=synthetic.camera()).fit(*synthetic.pairs())


@pytest.fixture(scope="session")
def scene_net():
    small = rs.SceneNet(
        (8,), n_steps=30, n_networks=1, cells=8, layers=4, camera=synthetic.camera()
    )
    return small.fit(*synthetic.pairs())


@pytest.fixture
def image():
    return synthetic.camera().observe(synthetic.scene(21, 29, seed=99))


@pytest.fixture
def photo():
    return np.random.default_rng(0).integers(0, 256, (21, 29, 3), np.uint8)
