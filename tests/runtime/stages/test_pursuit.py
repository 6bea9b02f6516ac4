import numpy as np
import pytest
from sklearn.linear_model import orthogonal_mp

from respectra.runtime import cpu, reference
from respectra.runtime.directions import Directions
from respectra.runtime.program import Program
from respectra.runtime.stages.pursuit import Pursuit
from tests.support import synthetic
from tests.support.assertions import assert_precise
from tests.support.searches import units


def coder(atoms, sparsity):
    """A program whose output is the code itself."""
    atoms = Directions(atoms, both_signs=True)
    return Program.of(Pursuit(table=np.eye(len(atoms)), atoms=atoms, sparsity=sparsity))


@pytest.mark.parametrize(("channels", "sparsity"), [(1, 1), (3, 2), (3, 3), (8, 4), (32, 8)])
def test_the_code_is_scikit_learns(channels, sparsity, instruction_set):
    random = np.random.default_rng(channels)
    atoms = random.normal(size=(100 if channels > 1 else 1, channels))
    pixels = random.normal(size=(200, channels)).astype(np.float32)
    expected = orthogonal_mp(units(atoms).T, pixels.T.astype(float), n_nonzero_coefs=sparsity)
    expected = expected.T.reshape(200, -1)
    program = coder(atoms, sparsity)
    assert_precise(cpu.run(program, pixels), expected, 1e-5)
    assert_precise(reference.run(program, pixels), expected, 1e-9)


def test_three_atoms_mix_the_pixel_at_any_scale(instruction_set):
    atoms, pixels = synthetic.spectra(200, 3), synthetic.spectra(300, 3, seed=1)
    program = coder(atoms, 3)
    code = cpu.run(program, pixels)
    assert_precise(code @ units(atoms), pixels, 2e-6)
    for scale in np.float32([2**-60, -1, 2**100]):
        assert np.array_equal(cpu.run(program, pixels * scale), code * scale)


@pytest.mark.parametrize("run", [cpu.run, reference.run])
def test_pursuit_ends_when_nothing_is_left_or_no_atom_helps(run):
    plane = np.array([[2.0, 0, 0], [0, 0, 0], [1, 1, 0], [-3, 0, 0]])
    pixels = np.array([[0.0, 0, 0], [5, 0, 0], [3, 1, 7]])
    expected = [[0, 0, 0, 0], [5, 0, 0, 0], [2, 0, 2**0.5, 0]]
    np.testing.assert_allclose(run(coder(plane, 3), pixels), expected, atol=1e-6)


def test_more_atoms_than_channels_are_refused():
    with pytest.raises(ValueError, match="at most as many atoms"):
        coder(np.eye(3), 4)
