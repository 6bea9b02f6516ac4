import numpy as np
import pytest

from respectra.solvers.batch import Batch
from respectra.solvers.local_maps import fit_local_maps
from respectra.solvers.losses import LOSSES
from tests.support import least_squares


def problems(count=6, size=90, channels=3, seed=0):
    batch = Batch(*least_squares.table(1000, channels, seed=seed))
    return batch, np.random.default_rng(seed).integers(0, 1000, (count, size))


def errors(maps, batch, members):
    return np.abs(batch.rgb[members] @ maps / batch.spectra[members] - 1).mean(axis=1)


@pytest.mark.parametrize("loss", ["ls", "rels"])
@pytest.mark.parametrize("channels", [1, 3, 32])
def test_each_map_is_its_own_ridge_regression(loss, channels):
    batch, members = problems(channels=channels)
    prior = np.full((channels, 5), 1 / channels)
    fitted = fit_local_maps(batch, members, loss=loss, penalty=1e-3, prior=prior)
    for found, rows in zip(fitted.maps, members, strict=True):
        rgb, truth = batch.rgb[rows], batch.spectra[rows]
        for band in range(5):
            weights = truth[:, band] ** -2 if loss == "rels" else np.ones(len(rows))
            residual = (truth - rgb @ prior)[:, band, None]
            penalty = 1e-3 * weights @ np.square(rgb).sum(axis=1)
            change = least_squares.ridge(rgb, residual, penalty, weights=weights)[:, 0]
            np.testing.assert_allclose(found[:, band], prior[:, band] + change, atol=1e-9)


def test_relad_maps_reach_the_linear_programming_optimum():
    batch, members = problems(2)
    found = errors(fit_local_maps(batch, members, loss="relad", penalty=0).maps, batch, members)
    for rows, own in zip(members, found, strict=True):
        least = [
            least_squares.least_relad_objective(batch.rgb[rows], b, 0)
            for b in batch.spectra[rows].T
        ]
        np.testing.assert_allclose(own * len(rows), least, rtol=0.01)


@pytest.mark.parametrize("loss", LOSSES[:3])
def test_searched_penalties_beat_fixed_ones_and_can_be_reused(loss):
    (batch, members), held = problems(70, 6), problems(70, 40, seed=1)
    fitted = fit_local_maps(batch, members, *held, loss=loss)
    for penalty in (1e-8, 1e-2, 10):
        fixed = fit_local_maps(batch, members, loss=loss, penalty=penalty)
        assert (errors(fitted.maps, *held).sum(1) <= errors(fixed.maps, *held).sum(1) + 1e-6).all()
    assert np.ptp(fitted.penalties, axis=1).any() == (loss != "ls")
    again = fit_local_maps(batch, members, loss=loss, penalty=fitted.penalties)
    np.testing.assert_allclose(again.maps, fitted.maps, atol=1e-6)


@pytest.mark.parametrize("loss", LOSSES)
def test_one_repeated_pixel_gives_a_sane_map(loss):
    batch, members = problems(size=1)
    members = np.repeat(members, 20, axis=1)
    maps = fit_local_maps(batch, members, batch, members, loss=loss).maps
    assert np.abs(maps).max() < 10
    assert errors(maps, batch, members).max() < 1e-3


def test_mistakes_are_named():
    batch, members = problems()
    with pytest.raises(ValueError, match="from 0 to 999"):
        fit_local_maps(batch, members + 1000, penalty=1)
    with pytest.raises(ValueError, match="pass a penalty"):
        fit_local_maps(batch, members)
