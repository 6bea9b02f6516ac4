import numpy as np
import pytest

from respectra.solvers.network_training import Trainee, train_networks


def outputs(layers, inputs):
    for layer in layers[:-1]:
        inputs = np.maximum(inputs @ layer[:-1] + layer[-1], 0)
    return np.exp2(inputs @ layers[-1][:-1] + layers[-1][-1])


def train(inputs, targets, weights, trainees, threads=None):
    random = np.random.default_rng(0)
    return train_networks(inputs, targets, weights, trainees, (20, 17), 800, random, threads)


def test_it_learns_a_curved_function(instruction_set):
    inputs = np.random.default_rng(0).uniform(3, 5, (4000, 2))
    targets = np.c_[1.5 + np.sin(3 * inputs[:, 0]), inputs.prod(axis=1), 1 / inputs[:, 1]]
    (layers,) = train(inputs, targets, 1 / targets, [Trainee(0.01, len(inputs))])
    assert np.abs(outputs(layers, inputs) / targets - 1).mean() < 0.015


def test_it_finds_the_weighted_median_of_its_own_examples():
    targets = np.r_[np.tile([1.0, 2, 2, 8, 8], 100), np.full(5000, 30)][:, None]
    inputs, trainees = np.zeros((len(targets), 1)), [Trainee(0, 500), Trainee(0, len(targets))]
    plain, everything = train(inputs, targets, np.ones_like(targets), trainees)
    (weighted,) = train(inputs, targets, targets, trainees[:1])
    found = [outputs(layers, inputs[:1]).item() for layers in (plain, weighted, everything)]
    assert found == pytest.approx([2, 8, 30], rel=0.02)


def test_threads_do_not_change_the_networks():
    inputs = np.random.default_rng(0).random((100, 2))
    lesson = (inputs, inputs**2, np.ones_like(inputs), [Trainee(0.1, 100)] * 3)
    np.testing.assert_equal(train(*lesson, threads=1), train(*lesson, threads=3))
