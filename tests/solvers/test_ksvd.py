import numpy as np
import pytest
from sklearn.linear_model import orthogonal_mp

from respectra._core import dictionaries
from respectra.solvers.ksvd import ksvd, pursue
from tests.support import datasets, synthetic
from tests.support.searches import units


def dense(chosen, weights, count):
    codes = np.zeros((len(chosen), count))
    np.add.at(codes, (np.arange(len(chosen))[:, None], chosen), weights)
    return codes


def agreement_with_scikit_learn(atoms, signals, sparsity):
    theirs = orthogonal_mp(units(atoms).T, signals.T.astype(float), n_nonzero_coefs=sparsity).T
    ours = dense(*pursue(atoms, signals, sparsity), len(atoms))
    return np.mean(np.abs(ours - theirs).max(axis=1) < 1e-4 * np.abs(theirs).max(axis=1))


def misfit(atoms, signals, sparsity):
    return np.linalg.norm(dense(*pursue(atoms, signals, sparsity), len(atoms)) @ atoms - signals)


@pytest.mark.parametrize(("dimensions", "count"), [(6, 40), (9, 17), (31, 700), (70, 90)])
def test_pursuit_is_scikit_learns(dimensions, count, instruction_set):
    random = np.random.default_rng(count)
    atoms, signals = (random.normal(size=(n, dimensions)).astype("f4") for n in (count, 101))
    assert agreement_with_scikit_learn(atoms, signals, 5) == 1


def test_pursuit_is_scikit_learns_on_the_published_dictionary():
    atoms = datasets.published("icvl_a_plus_plus_dictionary")["representatives"]
    signals = np.array([cube[100:160:20, 128] for cube in datasets.cave_cubes()]).reshape(-1, 31)
    assert agreement_with_scikit_learn(atoms, signals, 8) > 0.97


def test_the_update_is_each_atoms_singular_value_decomposition(instruction_set):
    signals = synthetic.spectra(300, 21)
    atoms = units(synthetic.spectra(12, 21, seed=1))
    chosen, weights = pursue(atoms, signals, 3)
    expected, codes = atoms.copy(), dense(chosen, weights, 12)
    for k in np.flatnonzero(codes.any(axis=0)):
        users = codes[:, k] != 0
        codes[users, k] = 0
        left, values, right = np.linalg.svd(signals[users] - codes[users] @ expected, False)
        expected[k], codes[users, k] = right[0], values[0] * left[:, 0]
    atoms = atoms.astype(np.float32)
    misfits = dictionaries.update_atoms(atoms, signals, chosen, weights)
    np.testing.assert_allclose(np.abs((atoms * expected).sum(axis=1)), 1, atol=1e-6)
    np.testing.assert_allclose(dense(chosen, weights, 12) @ atoms, codes @ expected, atol=1e-4)
    np.testing.assert_allclose(
        misfits, np.square(signals - codes @ expected).sum(axis=1), atol=1e-4
    )


def test_a_planted_dictionary_is_recovered():
    """The experiment of Aharon, Elad and Bruckstein: 50 atoms in 20 dimensions, three at a time."""
    random = np.random.default_rng(0)
    planted = units(random.normal(size=(50, 20)))
    supports = random.random((1500, 50)).argsort(axis=1)[:, :3]
    signals = dense(supports, random.normal(size=(1500, 3)), 50) @ planted
    learnt = ksvd(signals, 50, 3, iterations=80)
    # Seeds give 86% to 92%: a few pairs of atoms settle on the same planted one.
    assert np.mean(np.abs(planted @ learnt.T).max(axis=1) > 0.99) >= 0.8


def test_iterations_lower_the_error_and_atoms_point_along_the_data():
    signals = synthetic.spectra(1000)
    start, learnt = (ksvd(signals, 40, 4, iterations=count) for count in (0, 6))
    assert misfit(learnt, signals, 4) < 0.8 * misfit(start, signals, 4)
    np.testing.assert_allclose(np.linalg.norm(learnt, axis=1), 1)
    assert (learnt @ signals.mean(axis=0) > 0).all()


def test_neither_threads_nor_units_change_the_atoms():
    signals = synthetic.spectra(2000).astype(float)
    atoms = ksvd(signals, 30, 4, iterations=2, threads=1)
    assert np.array_equal(ksvd(signals * 2.0**-200, 30, 4, iterations=2, threads=3), atoms)


def test_a_code_that_names_no_atom_is_refused():
    eye = np.eye(3, dtype=np.float32)
    with pytest.raises(ValueError, match="not there"):
        dictionaries.update_atoms(eye, eye, np.full((3, 1), 3), np.ones((3, 1), np.float32))
