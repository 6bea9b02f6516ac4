"""Whole fits, penalty search included, against the NumPy Grams and the physical limit."""

import os
import time
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures

import respectra as rs
from benchmarks import yardsticks
from benchmarks.rivals.training import numpy_grams, numpy_local_maps
from benchmarks.timing import best_time
from tests.support import datasets

# 16 images of 250 x 250 are a million pixels.
IMAGES_PER_MILLION = 16
# Per pixel: 451 moments and 83 right-hand sides for each of 31 bands.
MULTIPLY_ADDS = (451 + 83) * 31
MILLIONS = [1, pytest.param(3, marks=pytest.mark.slow)]
STATM = Path("/proc/self/statm")


class Cubes:
    """CAVE scenes made on demand, as if read from disk. Each round is a little darker."""

    def __init__(self, millions):
        self.count, self.peak_bytes = millions * IMAGES_PER_MILLION, 0

    def __len__(self):
        return self.count

    def __getitem__(self, number):
        if STATM.exists():
            resident = int(STATM.read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
            self.peak_bytes = max(self.peak_bytes, resident)
        round_, scene = divmod(range(self.count)[number], len(datasets.cave_cubes()))
        return datasets.cave_cubes()[scene][3:253, 3:253] * np.float32(0.97**round_)


@cache
def pairs(millions):
    cubes = list(Cubes(millions))
    return [yardsticks.camera().observe(cube) for cube in cubes], cubes


@cache
def grams_seconds(millions):
    return best_time(lambda: numpy_grams(*pairs(millions)))


@pytest.mark.parametrize("millions", MILLIONS)
def test_fit_pr_rels(race, millions):
    data = pairs(millions)
    row = race(lambda: rs.PolynomialRegression(6).fit(*data))
    # A float64 multiply-add takes as long as two in float32.
    row.against_limit(lambda: yardsticks.multiply_adds(2e6 * millions * MULTIPLY_ADDS))
    row.faster("NumPy Grams", grams_seconds(millions), 20)


@pytest.mark.parametrize("millions", MILLIONS)
def test_fit_pr_relad(race, millions):
    data = pairs(millions)
    model = rs.PolynomialRegression(6, loss="relad", max_samples=millions * 10**6)
    row = race(lambda: model.fit(*data), once=True)
    row.within("NumPy Grams", grams_seconds(millions), 1.5)
    relad, rels = -model.score(*data), -rs.PolynomialRegression(6).fit(*data).score(*data)
    row.note(f"training MRAE {relad:.2%}, RELS {rels:.2%}")
    assert relad <= rels


@pytest.mark.parametrize("name", ["LinearRegression", "RootPolynomialRegression", "RBFNetwork"])
def test_fit_rels(race, name):
    data = pairs(1)
    race(lambda: getattr(rs, name)().fit(*data)).note("a million pixels")


def test_fit_pr_ls_against_scikit_learn(race):
    rgb, spectra = (np.concatenate(part[:4]).reshape(-1, part[0].shape[-1]) for part in pairs(1))
    pipeline = make_pipeline(
        PolynomialFeatures(6, include_bias=False), Ridge(1e-3, fit_intercept=False)
    )
    row = race(lambda: rs.PolynomialRegression(6, loss="ls", penalty=1e-3).fit(rgb, spectra))
    row.faster("scikit-learn", lambda: pipeline.fit(rgb.astype(float), spectra), 2)


def test_fit_local_maps(race):
    batch = rs.Batch(*(np.concatenate(part).reshape(10**6, -1) for part in pairs(1)))
    members = np.random.default_rng(0).integers(0, len(batch), (8192, 1024), np.int32)
    options = {"penalty": 1e-4, "floor": 2e-3}
    row = race(lambda: rs.fit_local_maps(batch, members, **options))
    row.faster("NumPy", lambda: numpy_local_maps(batch.rgb, batch.spectra, members, **options), 2)
    searching = best_time(lambda: rs.fit_local_maps(batch, members, batch, members[::-1, :512]))
    row.note(f"8,192 maps of 1,024 pixels; {searching / row.seconds:.1f} x with the search")
    expected = numpy_local_maps(batch.rgb, batch.spectra, members[:8], **options)
    np.testing.assert_allclose(
        rs.fit_local_maps(batch, members[:8], **options).maps, expected, atol=1e-8
    )


@pytest.mark.slow
def test_fit_pr_rels_streams_30_million(race):
    small, large = Cubes(3), Cubes(30)
    model = rs.PolynomialRegression(6, camera=yardsticks.camera()).fit(None, Cubes(1))
    start = time.perf_counter()
    model.fit(None, small)
    seconds = time.perf_counter() - start
    row = race(lambda: model.fit(None, large), once=True)
    row.within("ten fits of 3 million", 10 * seconds, 1.1)
    if STATM.exists():
        growth = (large.peak_bytes - small.peak_bytes) / 1e6
        row.note(f"peak memory {growth:+.0f} MB over 3 million's, for 3,300 MB more data")
        assert growth < 100
