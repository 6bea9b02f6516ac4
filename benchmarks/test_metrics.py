"""Metrics on the standard cube, against the time to read both cubes, and the hull sampler."""

import numpy as np
import pytest

import respectra as rs
from benchmarks import yardsticks
from benchmarks.rivals import metrics as rivals


@pytest.fixture(scope="module")
def cubes():
    truth = np.maximum(yardsticks.standard_cube(), np.float32(1e-4))
    return truth, truth * np.linspace(0.9, 1.2, 31, dtype=np.float32)


def read_both(cubes):
    return lambda: [yardsticks.read(cube) for cube in cubes]


@pytest.mark.parametrize(("name", "at_most"), [("mrae", 1.3), ("rmse", None)])
def test_score(race, cubes, name, at_most):
    ours, rival = getattr(rs.metrics, name), getattr(rivals, name)
    assert ours(*cubes) == pytest.approx(rival(*cubes), 1e-4)
    row = race(lambda: ours(*cubes))
    row.within("reading both", read_both(cubes), at_most)
    row.faster("NumPy on one core", lambda: rival(*cubes))


def test_angular_error(race, cubes):
    race(lambda: rs.metrics.angular_error(*cubes)).within("reading both", read_both(cubes))


def test_every_metric_with_maps(race, cubes):
    race(lambda: rs.metrics.compare(*cubes, per_pixel=True)).within(
        "reading both", read_both(cubes)
    )


def test_hull_sampling(race):
    spectra = yardsticks.standard_cube().reshape(-1, 31)[::18]
    count = 2000
    row = race(lambda: rs.evaluation.sample_radiances(spectra, count), once=True)
    row.note(f"{count / row.seconds:.0f} samples a second from the hull of {len(spectra)} spectra")
