"""Training small networks for a weighted absolute error, with no framework."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from respectra._core import networks
from respectra._types import Array
from respectra.solvers.progress import progress

# What cpp/cpu/network_training.hpp asks widths to be multiples of.
_INPUT_ALIGNMENT, _UNIT_ALIGNMENT = 8, 16
# Ctrl-C is noticed between calls, so each does about this many multiply-adds a network.
_WORK_PER_CALL = 2**31
_BATCH = 128
_RATE = 0.01
_WARM_UP = 0.03


@dataclass(frozen=True)
class Trainee:
    """One network's weight decay, and how many of the examples, from the first, it learns from."""

    decay: float
    examples: int


def train_networks(
    inputs: Array,
    targets: Array,
    weights: Array,
    trainees: Sequence[Trainee],
    hidden: Sequence[int],
    steps: int,
    random: np.random.Generator,
    threads: int | None = None,
) -> list[tuple[Array, ...]]:
    """Networks that minimise the mean of `weights * |2**output - targets|`, side by side.

    `inputs` is (n, features); `targets` and `weights` are (n, outputs). A network is its layers'
    (inputs + 1, units) matrices, with the biases last. Hidden layers are rectified. The optimiser
    is AdamW, with a short warm-up and then a linear fall of its rate.
    """
    centre, spread = inputs.mean(axis=0, dtype=float), inputs.std(axis=0, dtype=float)
    # A feature that barely varies must not be magnified into its rounding.
    spread = np.maximum(spread, 0.01)
    sizes = [inputs.shape[1], *hidden, targets.shape[1]]
    examples = (
        _padded((inputs - centre) / spread, _INPUT_ALIGNMENT),
        _padded(targets, _UNIT_ALIGNMENT),
        _padded(weights, _UNIT_ALIGNMENT),
    )
    widths = np.array([examples[0].shape[1], *(n + -n % _UNIT_ALIGNMENT for n in sizes[1:])])
    states = np.zeros((len(trainees), 3, (widths[:-1] + 1) @ widths[1:]), np.float32)
    for state in states:
        _initialise(_matrices(state[0], widths), sizes, _typical(targets), random)

    rates = _rates(steps)
    decays = np.array([trainee.decay for trainee in trainees])
    stride = max(_WORK_PER_CALL // (3 * _BATCH * states.shape[2]), 1)
    for done in progress(range(0, steps, stride), "training"):
        now = rates[done : done + stride]
        order = np.array(
            [random.integers(t.examples, size=(len(now), _BATCH), dtype="i4") for t in trainees]
        )
        networks.train(*examples, widths, states, order, now, done, decays, threads)
    return [_finished(_matrices(state[0], widths), sizes, centre, spread) for state in states]


def _padded(values: Array, alignment: int) -> Array:
    count, width = values.shape
    padded = np.zeros((count, width + -width % alignment), np.float32)
    padded[:, :width] = values
    return padded


def _matrices(parameters: Array, widths: Array) -> list[Array]:
    parts = np.split(parameters, np.cumsum((widths[:-1] + 1) * widths[1:])[:-1])
    return [part.reshape(-1, units) for part, units in zip(parts, widths[1:], strict=True)]


def _typical(targets: Array) -> Array:
    medians = np.median(targets[:1024], axis=0)
    return np.log2(np.maximum(medians, 1e-3 * np.abs(medians).max() + 1e-30))


def _initialise(
    matrices: list[Array], sizes: list[int], typical: Array, random: np.random.Generator
) -> None:
    """He's scaling in the hidden layers, and a constant output. Padding stays zero for ever."""
    for matrix, (inputs, units) in zip(matrices[:-1], pairwise(sizes), strict=False):
        matrix[:inputs, :units] = random.normal(0, np.sqrt(2 / inputs), (inputs, units))
        matrix[-1, :units] = random.normal(0, 0.3, units)
    matrices[-1][-1, : sizes[-1]] = typical


def _rates(steps: int) -> Array:
    done = (np.arange(steps) + 0.5) / steps
    return (_RATE * np.minimum(done / _WARM_UP, 1 - done)).astype(np.float32)


def _finished(
    matrices: list[Array], sizes: list[int], centre: Array, spread: Array
) -> tuple[Array, ...]:
    """The layers without padding, taking the inputs as they were given."""
    layers = [
        np.vstack([matrix[:inputs, :units], matrix[-1, :units]]).astype(np.float64)
        for matrix, (inputs, units) in zip(matrices, pairwise(sizes), strict=True)
    ]
    layers[0][:-1] /= spread[:, None]
    layers[0][-1] -= centre @ layers[0][:-1]
    return tuple(layers)
