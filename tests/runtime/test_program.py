import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from respectra._core.prediction import Runner
from respectra.runtime import cpu, reference
from respectra.runtime.features import Polynomial
from respectra.runtime.packing import pack
from respectra.runtime.program import Program
from respectra.runtime.stages.lattice import Lattice
from respectra.runtime.stages.projection import Projection
from tests.support import datasets
from tests.support.assertions import assert_precise
from tests.support.programs import KINDS, random_pixels, random_program


@pytest.mark.parametrize("kind", KINDS)
def test_linear_maps_fold_in(kind):
    program, pixels = random_program(kind).continued(0.5, 2), np.abs(random_pixels(100))
    random = np.random.default_rng(2)
    matrix, linear = random.normal(size=(31, 12)), random.normal(size=(3, 12))
    expected = reference.run(program, pixels) @ matrix + pixels @ linear
    assert_precise(cpu.run(program.fold(matrix, linear), pixels), expected)


@pytest.mark.parametrize("kind", KINDS)
def test_a_program_continues_linearly_beyond_its_brightness(kind, instruction_set):
    program, colours = random_program(kind), np.abs(random_pixels(60))
    colours /= colours.sum(axis=1, keepdims=True)
    continued = program.continued(0.5, 2)
    for brightness, nearest in [(0.01, 0.5), (1.2, 1.2), (50, 2)]:
        expected = reference.run(program, colours * nearest) * brightness / nearest
        assert_precise(cpu.run(continued, colours * brightness), expected)
    assert not cpu.run(continued, [0.0, 0.0, 0.0]).any()
    assert program.continued(1, 1).exposure_invariant


@pytest.mark.parametrize("layers", [1, 4])
def test_a_lattice_reproduces_a_linear_function(layers, instruction_set):
    matrix = np.random.default_rng(0).uniform(size=(3, 31))
    lattice = Lattice.sample(lambda colours: colours @ matrix, np.eye(3), 7, layers, (-3, 1))
    pixels = np.r_[np.abs(random_pixels(200)), np.eye(3), 1 - np.eye(3), [[1, 2, 4]]]
    assert_precise(cpu.run(Program.of(lattice), pixels), pixels @ matrix, 1e-5)


def test_layers_follow_the_level():
    program, pixels = random_program("layered-lattice"), random_pixels(100)
    assert_precise(cpu.run(program, pixels * 5, level=5), 5 * reference.run(program, pixels))


def test_conditioning_keeps_the_polynomial():
    exponents = [[0, 0, 0], [1, 0, 0], [2, 1, 0], [0, 1, 3]]
    stage = Projection(features=Polynomial(exponents), table=np.arange(8.0).reshape(4, 2) - 3)
    pixels = random_pixels(50)
    assert stage.conditioned().features.basis is not None
    expected = reference.run(Program.of(stage), pixels)
    assert_precise(reference.run(Program.of(stage.conditioned()), pixels), expected, 1e-10)


def test_the_published_icvl_matrix_keeps_its_precision(instruction_set):
    published = datasets.published("icvl_pr_rels")
    stage = Projection(features=Polynomial(published["exponents"]), table=published["matrix"])
    scenes = np.stack(datasets.cave_cubes())[:, ::9, ::9] @ published["sensitivities"]
    pixels = np.r_[scenes.reshape(-1, 3), random_pixels(5000)].astype(np.float32)
    expected = reference.run(Program.of(stage), pixels)
    assert_precise(cpu.run(Program.of(stage.conditioned()), pixels), expected)


def test_stages_must_fit_together():
    stage = Projection.linear(np.ones((3, 5)))
    with pytest.raises(ValueError, match="cannot feed"):
        Program.of(stage, stage)
    with pytest.raises(ValueError, match=r"table must have shape \(9, any\)"):
        Projection(features=Polynomial.complete(3, 2), table=np.ones((8, 31)))


@given(kind=st.sampled_from(KINDS), seed=st.integers(0, 2**32))
def test_a_damaged_block_is_refused_or_runs_within_its_arrays(kind, seed):
    entries, random = random_program(kind).packed(), np.random.default_rng(seed)
    whole = pack(entries)
    with pytest.raises(ValueError, match="damaged model"):
        Runner(whole[: random.integers(len(whole) - 64)])
    for name in [name for name, value in entries.items() if type(value) is int]:
        try:
            runner = Runner(pack(entries | {name: int(random.integers(-2, 300))}))
        except ValueError:
            continue
        spectra = runner.run_plain(random_pixels(50))
        assert spectra is None or len(spectra) == 50
