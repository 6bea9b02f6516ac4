import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import respectra as rs
from respectra._core.prediction import Runner
from respectra.runtime.directions import Directions
from respectra.runtime.packing import pack
from respectra.runtime.stages.route import Route
from respectra.solvers.neighbours import nearest_directions
from tests.support import datasets, synthetic
from tests.support.searches import assert_nearest

DIMENSIONS = [1, 2, 3, 4, 7, 8, 31, 33, 200]


def circle(count, dimensions, height):
    angles = np.linspace(0, 2 * np.pi, count, endpoint=False)
    flat = np.c_[np.cos(angles), np.sin(angles), np.full(count, height)]
    return np.pad(flat, ((0, 0), (0, dimensions - 3)))


def dictionary(shape, count, dimensions, random):
    if shape == "spread":
        return random.normal(size=(count, dimensions))
    if shape == "smooth":
        return synthetic.spectra(count, dimensions, seed=count)
    if shape == "crowded":
        return 1 + 1e-3 * random.normal(size=(count, dimensions))
    return random.integers(-1, 3, size=(count, dimensions)).astype(float)


def keys_for(representatives, random, count=300):
    """Keys beside the representatives, between them, anywhere, and on the octants' edges."""
    first, second = representatives[random.integers(len(representatives), size=(2, count))]
    noise = random.normal(size=first.shape)
    edges = random.integers(-2, 3, size=first.shape)
    keys = np.vstack([first, first + 1e-4 * noise, first + second, -first, noise, edges])
    return keys.astype(np.float32)


def check(representatives, keys):
    assert_nearest(nearest_directions(Directions(representatives), keys), representatives, keys)


@pytest.mark.parametrize("dimensions", DIMENSIONS)
@pytest.mark.parametrize("shape", ["spread", "smooth", "crowded", "whole numbers"])
def test_the_search_is_exact(shape, dimensions, instruction_set):
    random = np.random.default_rng(dimensions)
    representatives = dictionary(shape, 600, dimensions, random)
    check(representatives, keys_for(representatives, random, 100))


@given(count=st.integers(1, 300), dimensions=st.sampled_from([2, 3, 5, 31]))
def test_any_number_of_representatives(count, dimensions):
    random = np.random.default_rng(count)
    representatives = dictionary("spread", count, dimensions, random)
    check(representatives, keys_for(representatives, random, 50))


@pytest.mark.parametrize("dimensions", [3, 6])
@pytest.mark.parametrize("height", [0, 1])
def test_representatives_on_a_circle_tie_at_its_poles(dimensions, height):
    representatives = circle(500, dimensions, height)
    keys = keys_for(representatives, np.random.default_rng(0))
    check(representatives, np.vstack([keys, keys * 1e-3 + np.eye(dimensions, dtype="f4")[2]]))


@pytest.mark.parametrize("dimensions", [3, 31])
@pytest.mark.parametrize("power", [-110, -70, 70, 127])
def test_the_scale_of_keys_and_representatives_is_immaterial(dimensions, power):
    representatives = synthetic.spectra(300, dimensions).astype(float)
    keys = synthetic.spectra(500, dimensions, seed=1)
    expected = nearest_directions(Directions(representatives), keys)
    scaled = Directions(representatives * 2.0 ** (7 * power))
    assert np.array_equal(nearest_directions(scaled, np.ldexp(keys, power)), expected)


@pytest.mark.parametrize("dimensions", [3, 5])
def test_zero_and_repeated_representatives(dimensions):
    axes = np.eye(dimensions, dtype=np.float32)
    directions = Directions([0 * axes[0], axes[0], 2 * axes[0], axes[1], axes[1]])
    keys = np.array([axes[0], axes[1], -axes[0], 0 * axes[0]])
    assert nearest_directions(directions, keys).tolist() == [1, 3, 3, 0]
    assert directions.nearest(keys).tolist() == [1, 3, 3, 0]
    assert not nearest_directions(Directions(np.zeros((4, dimensions))), keys).any()


@pytest.mark.parametrize("dimensions", [3, 31])
def test_the_published_dictionary_with_some_atoms_negated(dimensions):
    random = np.random.default_rng(0)
    atoms = datasets.published("icvl_a_plus_plus_dictionary")["representatives"]
    atoms = atoms * random.choice([1, -1], size=(len(atoms), 1), p=[0.9, 0.1])
    keys = np.concatenate([cube[::32, ::32].reshape(-1, 31) for cube in datasets.cave_cubes()])
    if dimensions == 3:
        atoms, keys = map(rs.Camera.named("cie1964").observe, (atoms, keys))
    noise = random.random((500, dimensions), np.float32)
    check(atoms, np.vstack([keys, noise, keys_for(atoms, random)]))


def test_too_many_representatives_are_refused():
    with pytest.raises(ValueError, match="at most 65,536 representatives"):
        Directions(np.ones((2**16 + 1, 3)))


@pytest.mark.parametrize(
    ("dimensions", "name"),
    [(3, "tiles"), (3, "cells"), (3, "labels"), (3, "continues"), (4, "labels"), (4, "branches")],
)
def test_tables_that_point_outside_themselves_are_refused(dimensions, name):
    directions = Directions(synthetic.spectra(40, dimensions))
    entries = rs.Program.of(Route.of(directions, np.ones((40, dimensions, 2)))).packed()
    entries[f"0.{name}"] = entries[f"0.{name}"] + 255
    with pytest.raises(ValueError, match=r"out of range|never ends|wrong length"):
        Runner(pack(entries))
