from itertools import pairwise

import numpy as np
import pytest

import respectra as rs
from respectra.runtime import cpu, reference
from respectra.runtime.stages.network import Network
from tests.support.assertions import assert_precise


def network(channels, units, octaves=None):
    random = np.random.default_rng(0)
    sizes = [2 * channels + (octaves is not None), *units]
    layers = [random.normal(0, 0.5 / np.sqrt(a), (a + 1, b)) for a, b in pairwise(sizes)]
    basis = np.eye(channels) + 0.1
    return Network(table=np.eye(units[-1]), basis=basis, layers=layers, octaves=octaves)


@pytest.mark.parametrize("octaves", [None, (-4, 1)])
@pytest.mark.parametrize(("channels", "units"), [(1, [3]), (4, [13, 31]), (32, [9, 70, 5])])
def test_it_agrees_with_float64(instruction_set, channels, units, octaves):
    random = np.random.default_rng(1)
    pixels = random.uniform(-0.1, 1, (99, channels)) * np.geomspace(1e-3, 9, 99)[:, None]
    pixels[3] = 0
    program = rs.Program.of(network(channels, units, octaves))
    assert_precise(cpu.run(program, pixels, level=2), reference.run(program, pixels, level=2))


def test_layers_that_do_not_join_are_refused():
    first, second = network(4, [13, 31]).layers
    with pytest.raises(ValueError, match="layer must have shape"):
        Network(table=np.eye(31), basis=np.eye(4), layers=(first, second[1:]))
