import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from respectra.solvers.ridge import batched_ridge


@given(st.integers(1, 20), st.integers(1, 30), st.lists(st.integers(0, 5), max_size=2))
def test_matches_numpy_even_for_singular_grams(terms, samples, leading):
    random = np.random.default_rng(terms)
    rows = random.normal(size=(*leading, samples, terms))
    grams, rhs = rows.swapaxes(-1, -2) @ rows, rows.sum(axis=-2)
    penalties = random.uniform(1, 2, (*leading, 1)) * [1e-4, 1e3, 1]
    matrices = grams[..., None, :, :] + penalties[..., None, None] * np.eye(terms)
    expected = np.linalg.solve(matrices, rhs[..., None, :, None])[..., 0]
    np.testing.assert_allclose(batched_ridge(grams, rhs, penalties), expected, atol=1e-8)


def test_one_gram_serves_many_right_hand_sides(instruction_set):
    rhs = np.arange(22.0).reshape(11, 2)
    np.testing.assert_allclose(batched_ridge(np.diag([1, 3]), rhs, 1)[:, 0], rhs / [2, 4])


@pytest.mark.parametrize(
    ("message", "arguments"),
    [
        ("terms, terms", (np.eye(3), np.ones(2), 1)),
        ("finite", (np.eye(2) * np.nan, np.ones(2), 1)),
        ("positive", (np.eye(2), np.ones(2), 0)),
        ("two calls", (np.eye(2), np.ones(2), [1e-20, 1e20])),
    ],
)
def test_mistakes_are_named(message, arguments):
    with pytest.raises(ValueError, match=message):
        batched_ridge(*arguments)
