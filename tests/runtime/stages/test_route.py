import numpy as np
import pytest

from respectra.runtime import cpu, reference
from respectra.runtime.directions import Directions
from respectra.runtime.program import Program
from respectra.runtime.stages.projection import Projection
from respectra.runtime.stages.route import Route
from tests.support.assertions import assert_precise
from tests.support.searches import units


def parts(channels, dimensions):
    random = np.random.default_rng(channels)
    pixels = random.normal(size=(333, channels)).astype(np.float32)
    return pixels, random.normal(size=(90, dimensions)), random.normal(size=(90, channels, 31))


@pytest.mark.parametrize("channels", [2, 3, 4, 32])
def test_a_pixel_takes_its_nearest_representatives_map(channels, instruction_set):
    pixels, representatives, maps = parts(channels, channels)
    labels = (pixels @ units(representatives).T).argmax(axis=1)
    expected = np.einsum("nc,ncb->nb", pixels, maps[labels])
    program = Program.of(Route.of(Directions(representatives), maps))
    assert_precise(cpu.run(program, pixels), expected)
    assert_precise(reference.run(program, pixels), expected, 1e-12)


@pytest.mark.parametrize("dimensions", [3, 31])
def test_the_key_may_be_the_stage_befores_output(dimensions, instruction_set):
    pixels, representatives, maps = parts(4, dimensions)
    matrix = np.random.default_rng(0).normal(size=(4, dimensions))
    labels = (pixels @ matrix @ units(representatives).T).argmax(axis=1)
    route = Route.of(Directions(representatives), maps, follows=True)
    program = Program.of(Projection.linear(matrix), route)
    assert_precise(cpu.run(program, pixels), np.einsum("nc,ncb->nb", pixels, maps[labels]))


@pytest.mark.parametrize("run", [cpu.run, reference.run])
@pytest.mark.parametrize("dimensions", [3, 31])
def test_a_key_that_is_not_finite_spoils_its_own_pixel(run, dimensions):
    pixels, representatives, maps = parts(3, dimensions)
    keys = np.ones((len(pixels), dimensions))
    keys[5, 0], keys[6, -1], keys[7] = np.nan, -np.inf, 0
    program = Program.of(Route.of(Directions(representatives), maps, follows=True))
    spectra = run(program, pixels, context=keys)
    assert np.flatnonzero(np.isnan(spectra).any(axis=1)).tolist() == [5, 6]
    assert np.isnan(spectra[5:7]).all()
    assert_precise(spectra[7], pixels[7] @ maps[0])


def test_a_linear_map_folds_into_the_maps_and_keeps_the_tables():
    pixels, representatives, maps = parts(3, 3)
    matrix, linear = np.random.default_rng(1).normal(size=(31, 5)), np.ones((3, 5))
    route = Route.of(Directions(representatives), maps)
    folded = route.fold(matrix, linear)
    assert folded.skip is None
    assert folded.directions is route.directions
    expected = reference.run(Program.of(route), pixels) @ matrix + pixels @ linear
    assert_precise(cpu.run(Program.of(folded), pixels), expected)
