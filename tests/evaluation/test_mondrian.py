import itertools

import numpy as np
import pytest
from scipy import stats
from scipy.spatial import ConvexHull

from respectra import evaluation as ev
from respectra.evaluation import mondrian
from respectra.evaluation.hull import Hull
from tests.support import contenders, synthetic
from tests.support.contenders import FITS, LeastSquares


def test_a_sheared_cube_in_eight_dimensions_is_sampled_uniformly():
    random = np.random.default_rng(0)
    # The points crowd into one corner, which must not attract the samples.
    points = np.vstack([list(itertools.product((0, 1), repeat=8)), random.random((500, 8)) ** 4])
    shear = random.normal(size=(8, 8)) * np.logspace(0, -3, 8)
    samples = Hull(points @ shear).sample(600, random) @ np.linalg.inv(shear)
    assert min(stats.kstest(column, "uniform").pvalue for column in samples.T) > 0.001
    assert stats.kstest(np.abs(2 * samples - 1).max(axis=1) ** 8, "uniform").pvalue > 0.01


def test_samples_match_rejection_from_qhull():
    random = np.random.default_rng(1)
    points = random.exponential(size=(300, 4))
    facets = ConvexHull(points).equations
    box = random.uniform(points.min(axis=0), points.max(axis=0), (30_000, 4))
    expected = box[(box @ facets[:, :4].T + facets[:, 4]).max(axis=1) <= 0]
    samples = Hull(points).sample(1000, random)
    assert (samples @ facets[:, :4].T + facets[:, 4]).max() < 1e-7
    assert stats.ks_2samp(samples, expected).pvalue.min() > 0.01


def test_radiances_are_positive_seeded_and_in_the_linear_model():
    spectra = synthetic.spectra(2000)
    radiances = ev.sample_radiances(spectra, 40)
    assert radiances.shape == (40, 31)
    assert radiances.min() > 0
    assert np.linalg.matrix_rank(radiances) == 8
    assert np.array_equal(radiances, ev.sample_radiances(spectra, 40))


def test_spectra_of_low_rank_give_their_own_mixtures():
    ends = synthetic.spectra(2)
    radiances = ev.sample_radiances(np.repeat(ends, 20, axis=0), 50)
    weights = np.linalg.lstsq(ends.T, radiances.T)[0]
    assert weights.min() > 0
    assert weights.sum(axis=0) == pytest.approx(1, abs=1e-4)
    with pytest.raises(ValueError, match="all the same"):
        ev.sample_radiances(np.ones((9, 31)), 1)


def test_a_pattern_is_covered_by_numbered_patches():
    pattern = ev.mondrian_pattern((100, 150), 3)
    assert pattern.shape == (100, 150)
    assert 40 < pattern.max() < 200
    assert np.bincount(pattern.ravel()).min() > 0


def test_the_protocol_fits_once_on_each_world(monkeypatch):
    monkeypatch.setattr(mondrian, "_SIZE", (6, 6))
    FITS.clear()
    results = ev.mondrian_world(LeastSquares, contenders.scenes(), camera=synthetic.camera())
    assert [len(spectra) for spectra in FITS] == [2 * 12 * 16, 2 * 6 * 6]
    row = results.tables["mondrian"].rows["LeastSquares"]
    assert row["MRAE %, Baseline"] == pytest.approx(100 * results.mean())
    assert row["MRAE %, Original/RMW"] == pytest.approx(100 * results.mean(world="real/mondrian"))
    assert len({row[f"MRAE %, {name}"] for name in ("Baseline", "Original/RMW", "RMW/RMW")}) == 3
