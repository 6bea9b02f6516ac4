"""A small network on chromaticity: right at any exposure."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from respectra._types import Array
from respectra.methods.estimator import Estimator
from respectra.methods.settings import whole_number
from respectra.runtime.program import Program
from respectra.runtime.stages.correction import Correction
from respectra.runtime.stages.network import MOST_LAYERS, MOST_UNITS
from respectra.solvers.compute import Compute
from respectra.solvers.network_examples import Examples, sensitivities_behind
from respectra.solvers.network_fit import Design, chromaticity_basis, octaves_of
from respectra.solvers.network_training import Trainee
from respectra.solvers.training_set import TrainingSet

# Weight decay, and whether varied materials join the examples: from doubting the data to
# trusting it. Few scenes need the first, and many similar ones the last.
_CANDIDATES = ((0.2, True), (0.03, True), (0.1, False), (0.01, False))
# Trust must cut the validation error to this share. Smaller gains did not carry over to new scenes.
_WORTH_TRUSTING = 0.88
_EXAMPLES_PER_STEP = 32
_MOST_VALUES = 2**23
_VALIDATION_PIXELS = 2**15
# Fewer pixels than this cannot spare any to choose with, and take the most doubting candidate.
_LEAST_TO_SPLIT = 64
_MOST_STEPS, _MOST_NETWORKS = 10**7, 64


class NetworkEstimator(Estimator):
    """The fitting that `PixelNet` and `SceneNet` share.

    `decay_` and `varied_` are the weight decay and the use of varied materials that were chosen.
    """

    hidden: Sequence[int]
    n_steps: int
    n_networks: int
    cells: int
    random_state: int | None
    decay_: float
    varied_: bool

    # The layers of brightness relative to the image's level, or 1 to ignore brightness.
    layers: int = 1
    _relative: ClassVar[bool] = False

    def _fit(
        self, training: TrainingSet, validation: TrainingSet | None, compute: Compute
    ) -> Program:
        self._check_parameters()
        random = np.random.default_rng(self.random_state)
        sensitivities, trusted = sensitivities_behind(training.preview, self.camera)
        floor = training.summary.floor
        examples = self._examples(training, floor, random, sensitivities)
        basis = chromaticity_basis(self.camera, training.preview.rgb)
        octaves = octaves_of(examples, basis) if self._relative else None
        design = Design(basis, octaves, self.hidden, self.n_steps, compute.threads)

        trial = examples
        if validation is None and training.count >= _LEAST_TO_SPLIT:
            kept, validation = training.split(int(random.integers(2**32)))
            trial = self._examples(kept, floor, random, sensitivities)
        self.decay_, self.varied_ = _CANDIDATES[0]
        if validation is not None:
            held_out = Examples.sample(validation, _VALIDATION_PIXELS, floor, 0, self._relative)
            tried = design.train(trial, [_trainee(trial, *c) for c in _CANDIDATES], random)
            errors = [design.error(network, held_out) for network in tried]
            errors[0] *= _WORTH_TRUSTING
            self.decay_, self.varied_ = _CANDIDATES[int(np.argmin(errors))]

        count = self.n_networks if training.channels == 3 else 1
        trainees = [_trainee(examples, self.decay_, self.varied_)] * count
        correction = Correction.of(sensitivities) if trusted else None
        networks = design.train(examples, trainees, random)
        return design.program(networks, correction, self.cells, self.layers)

    def _examples(
        self, data: TrainingSet, floor: float, random: np.random.Generator, sensitivities: Array
    ) -> Examples:
        count = min(_EXAMPLES_PER_STEP * self.n_steps, _MOST_VALUES // data.bands)
        sample = Examples.sample(data, count, floor, int(random.integers(2**32)), self._relative)
        return sample.with_variations(sensitivities, random)

    def _check_parameters(self) -> None:
        if not isinstance(self.hidden, Sequence) or not 0 < len(self.hidden) < MOST_LAYERS:
            raise ValueError(
                f"hidden must give the units of 1 to {MOST_LAYERS - 1} layers, such as (64, 64), "
                f"not {self.hidden!r}"
            )
        limits = [("each of hidden", units, 1, MOST_UNITS) for units in self.hidden] + [
            ("n_steps", self.n_steps, 1, _MOST_STEPS),
            ("n_networks", self.n_networks, 1, _MOST_NETWORKS),
            ("cells", self.cells, 1, 256 if self._relative else 1024),
            ("layers", self.layers, 1 + self._relative, 64),
        ]
        for limit in limits:
            whole_number(*limit)


class PixelNet(NetworkEstimator):
    """A network from chromaticity to spectrum, trained for MRAE.

    It is exposure invariant and non-negative, and gives back the pixel's colour. If no
    non-negative spectrum has that colour, it gives the nearest that one does have, and
    `predict(..., return_uncertainty=True)` flags the pixel. Without a `camera`, the one that the
    training data imply is used, if they imply one.

    `hidden` lists the units of each hidden layer, and each network trains for `n_steps` steps.
    For three channels, the mean of `n_networks` networks is stored as a lattice with `cells` cells
    a side. For any other number, one network runs directly.
    """

    def __init__(
        self,
        hidden: Sequence[int] = (64, 64),
        *,
        n_steps: int = 8000,
        n_networks: int = 4,
        cells: int = 128,
        camera: Any = None,
        random_state: int | None = 0,
    ) -> None:
        self.hidden = hidden
        self.n_steps = n_steps
        self.n_networks = n_networks
        self.cells = cells
        self.camera = camera
        self.random_state = random_state


def _trainee(examples: Examples, decay: float, varied: bool) -> Trainee:
    """The variations are the second half of the examples."""
    return Trainee(decay, len(examples) if varied else len(examples) // 2)
