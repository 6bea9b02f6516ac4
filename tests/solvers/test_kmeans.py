import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans

from respectra.solvers.kmeans import kmeans
from respectra.solvers.neighbours import nearest
from tests.support import synthetic
from tests.support.searches import units


def test_it_is_as_tight_as_scikit_learns():
    points = synthetic.spectra(2000, 5)
    theirs = KMeans(20, init="random", n_init=1, random_state=0).fit(points).inertia_
    assert cdist(points, kmeans(points, 20), "sqeuclidean").min(axis=1).sum() < 1.05 * theirs


@pytest.mark.parametrize("spherical", [False, True])
def test_each_centre_is_the_mean_of_its_points(spherical):
    points = synthetic.spectra(300, 9).astype(float)
    centres = kmeans(points, 6, iterations=100, spherical=spherical)
    project = units if spherical else np.asarray
    labels = cdist(project(points), centres).argmin(axis=1)
    means = [project(points)[labels == label].mean(axis=0) for label in range(6)]
    np.testing.assert_allclose(centres, project(means))


@pytest.mark.parametrize("spherical", [False, True])
def test_the_seed_decides_and_the_threads_do_not(spherical):
    points = synthetic.spectra(9000, 5)
    one, three, other = (
        kmeans(points, 30, *job, spherical) for job in [(0, 3, 1), (0, 3, 3), (1, 3, 1)]
    )
    assert np.array_equal(one, three)
    assert not np.array_equal(one, other)


def test_there_are_no_more_centres_than_distinct_points():
    points = np.repeat(np.eye(3), [500, 500, 1], axis=0)
    np.testing.assert_allclose(np.sort(kmeans(points, 8), axis=0), np.sort(np.eye(3), axis=0))


def test_nearest_tells_close_points_apart_far_from_the_origin():
    random = np.random.default_rng(0)
    points, queries = (1000 + 1e-3 * random.random((count, 31)) for count in (50, 5000))
    assert np.mean(nearest(points, queries) != cdist(queries, points).argmin(axis=1)) < 1e-3


def test_nearest_refuses_nan():
    with pytest.raises(ValueError, match="finite"):
        nearest(np.eye(3), np.full((2, 3), np.nan))
