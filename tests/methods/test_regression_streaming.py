import io
import pickle
import sys
import tracemalloc

import numpy as np
import pytest

import respectra as rs
from respectra.solvers import progress
from respectra.solvers.losses import LOSSES
from tests.support import least_squares, synthetic
from tests.support.assertions import assert_precise
from tests.support.interrupts import stopped_by_ctrl_c


@pytest.mark.parametrize("loss", ["ls", "rels"])
@pytest.mark.parametrize("make", [rs.PolynomialRegression, rs.RootPolynomialRegression])
def test_instalments_equal_one_fit_even_if_the_first_is_dark(make, loss):
    rgb, spectra = least_squares.table(3000)
    order = np.argsort(rgb.sum(axis=1))
    whole, pieces = (make(loss=loss, penalty=1e-4, floor=0) for _ in range(2))
    for part in np.split(order, [200, 203, 1500]):
        pieces = pickle.loads(pickle.dumps(pieces.partial_fit(rgb[part], spectra[part])))
    assert_precise(pieces.reference(rgb), whole.fit(rgb, spectra).reference(rgb), 1e-6)


@pytest.mark.parametrize("loss", LOSSES[2:])
def test_searching_by_instalments_is_as_good_as_one_fit(loss):
    (images, cubes), held = synthetic.pairs(6, size=(16, 40)), synthetic.pairs(seed=20)
    for cube in cubes:
        cube[0, 0] = np.nan
    whole, pieces = (rs.PolynomialRegression(2, loss=loss) for _ in range(2))
    for image, cube in zip(images, cubes, strict=True):
        pieces.partial_fit(image, cube)
    assert pieces.score(*held) == pytest.approx(whole.fit(images, cubes).score(*held), rel=0.05)
    assert pieces.left_out_["non_finite"] == 6


def test_partial_fit_goes_on_from_fit_and_fit_starts_anew():
    first, second = least_squares.table(500), least_squares.table(500, seed=1)
    model, other = (rs.LinearRegression(loss="ls", penalty=0.1) for _ in range(2))
    model.fit(*first).partial_fit(*second)
    other.fit(*map(list, zip(first, second, strict=True)))
    np.testing.assert_allclose(model.coefficients, other.coefficients)
    other = rs.LinearRegression(loss="ls", penalty=0.1).fit(*second)
    np.testing.assert_array_equal(model.fit(*second).coefficients, other.coefficients)


def test_instalments_that_cannot_be_added_are_refused(tmp_path):
    rgb, spectra = least_squares.table(500)
    model = rs.LinearRegression().partial_fit(rgb, spectra)
    with pytest.raises(ValueError, match="this instalment has 3 channels and 4 bands"):
        model.partial_fit(rgb, spectra[:, 1:])
    model.save(tmp_path / "model.npz")
    with pytest.raises(ValueError, match="no training statistics"):
        rs.load(tmp_path / "model.npz").partial_fit(rgb, spectra)
    with pytest.raises(ValueError, match="loss changed"):
        model.set_params(loss="ls").partial_fit(rgb, spectra)


class Copies:
    def __init__(self, cube, count):
        self.cube, self.count = cube, count

    def __len__(self):
        return self.count

    def __getitem__(self, number):
        return self.cube.copy()


def test_memory_does_not_grow_with_the_data():
    cube, peaks = synthetic.scene(128, 128), []
    for count in (8, 8, 40):
        tracemalloc.start()
        rs.LinearRegression(camera=synthetic.camera()).fit(None, Copies(cube, count))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.2 * peaks[1]


def test_ctrl_c_stops_a_long_fit():
    data = least_squares.table(20_000, bands=31)
    model = rs.PolynomialRegression(loss="relad", penalty=1e-6, tol=0, max_iter=10**6)
    with stopped_by_ctrl_c():
        model.fit(*data)
    assert not model.__sklearn_is_fitted__()


@pytest.mark.parametrize("terminal", [True, False])
def test_progress_shows_only_on_a_terminal(monkeypatch, terminal):
    screen = io.StringIO()
    screen.isatty = lambda: terminal
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.setattr(progress, "_PATIENCE", 0)
    rs.LinearRegression(loss="relad").fit(*least_squares.table(200))
    assert ("reweighting" in screen.getvalue()) == terminal
