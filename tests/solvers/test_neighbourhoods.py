import numpy as np
import pytest
from scipy.spatial.distance import cdist

from respectra.solvers.neighbourhoods import neighbourhoods
from tests.support import synthetic
from tests.support.searches import units


def check(representatives, keys, count):
    members = neighbourhoods(representatives, keys, count)
    assert members.shape == (len(representatives), count)
    assert (np.diff(members) > 0).all()
    distances = cdist(units(representatives), units(keys))
    found = np.sort(np.take_along_axis(distances, members, axis=1))
    np.testing.assert_allclose(found, np.sort(distances)[:, :count], rtol=0, atol=5e-7)
    return members


@pytest.mark.parametrize("dimensions", [1, 2, 3, 31])
@pytest.mark.parametrize("count", [1, 100, 5999, 6000])
def test_the_members_are_the_nearest_keys(dimensions, count):
    strays = np.random.default_rng(0).normal(size=(5, dimensions))
    representatives = np.vstack([synthetic.spectra(30, dimensions, seed=1), strays])
    check(representatives, synthetic.spectra(6000, dimensions), count)


def test_keys_too_close_for_float32_inner_products():
    keys = 1 + 1e-3 * np.random.default_rng(0).normal(size=(20_000, 4))
    members = check(keys[:70], keys, 50)
    assert np.array_equal(neighbourhoods(keys[:70], keys, 50, threads=1), members)


def test_repeated_sorted_and_zero_keys():
    keys = np.repeat(synthetic.spectra(12, 5), 400, axis=0)
    keys[::7] = 0
    check(np.vstack([keys[1::500], -keys[1], keys[0]]), keys, 450)
