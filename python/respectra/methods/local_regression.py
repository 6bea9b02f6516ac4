"""What A+ and its successors share: a linear map for each representative's neighbourhood."""

import copy
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from respectra._storable import checked_array
from respectra._types import Array
from respectra.methods.dictionary_model import DictionaryModel
from respectra.methods.settings import whole_number
from respectra.optics.camera import Camera
from respectra.runtime.directions import Directions
from respectra.runtime.program import Program
from respectra.runtime.stages.route import Route
from respectra.solvers.batch import Batch
from respectra.solvers.compute import Compute
from respectra.solvers.local_maps import fit_local_maps
from respectra.solvers.losses import checked_amounts, checked_loss
from respectra.solvers.neighbourhoods import neighbourhoods
from respectra.solvers.training_set import TrainingSet

DEFAULT_LOSS = "rels"
# The thesis's 3 million pixels, or fewer if they have many more bands than its 31.
_MOST_PIXELS, _MOST_VALUES = 3_000_000, 2**28
_MOST_MEMBERS = 2**28
_DEFAULT_NEIGHBOURHOOD_SHARE = 1 / 32
_LEAST_NEIGHBOURS_PER_CHANNEL = 8


@dataclass(frozen=True)
class Keyed:
    """Pixels in random order, and the (n, dimensions) keys that they are routed by."""

    pixels: Batch
    keys: Array


class LocalRegression(DictionaryModel):
    """Routes each pixel to the representative at the least angle to its key, and applies its map.

    Args:
        n_neighbors: The thesis's M: how many training pixels, nearest first, fit each map. None is
            the thesis's value for the method, or 1/32 of the training pixels if that is fewer.
        loss: "ls", "ls-per-channel", "rels" or "relad", as for the global regressions.
        penalty: How strongly each map is drawn towards the global one, relative to the strength
            of its own pixels. None chooses for each map by the MRAE of its nearest validation
            pixels.

    `DictionaryModel` has the other arguments.

    Attributes:
        n_neighbors_: The number used.
        penalties_: (representatives, bands), the penalties used.
    """

    n_neighbors_: int
    penalties_: Array

    _thesis_neighbours = 8192

    def __init__(
        self,
        n_representatives: int | None,
        n_neighbors: int | None,
        sparsity: int,
        dictionary: str,
        max_iter: int,
        loss: str,
        penalty: float | None,
        camera: Camera | None,
        random_state: int | None,
    ) -> None:
        super().__init__(n_representatives, sparsity, dictionary, max_iter, camera, random_state)
        self.n_neighbors, self.loss, self.penalty = n_neighbors, loss, penalty

    @property
    def representatives(self) -> Array:
        """(count, dimensions) float64, in the space of the keys."""
        return self._route.directions.representatives

    @property
    def maps(self) -> Array:
        """(count, channels, bands) float64: a spectrum is `pixel @ maps[label]`."""
        return self._route.table.reshape(-1, self.channels, self.bands)

    def labels(self, rgb: Any, **options: Any) -> Any:
        """The int32 number of each pixel's representative, or -1 where `predict` gives NaN.

        (..., channels) to (...). It takes `predict`'s `threads`, `encoding` and `truth`.
        """
        labeller = copy.copy(self)
        labeller.program_ = Program((*self.program.stages[:-1], self._route.labeller()))
        numbers = labeller.predict(rgb, **options).squeeze(options.get("channel_axis", -1))
        return np.nan_to_num(numbers, nan=-1).astype(np.int32)

    @property
    def _route(self) -> Route:
        return cast(Route, self.program.stages[-1])

    def _fit(
        self, training: TrainingSet, validation: TrainingSet | None, compute: Compute
    ) -> Program:
        learner, loss = self._learner(training), checked_loss(self.loss)
        self.n_neighbors_ = self._neighbours(training, learner.count)
        penalty = None if self.penalty is None else checked_amounts(self.penalty, "penalty")
        self._prepare(training, validation, compute)
        everything = self._keyed(training, compute)
        representatives = self._learn_representatives(everything, training, compute)
        common: dict[str, Any] = {"loss": loss, "floor": training.summary.floor, "compute": compute}
        overall = np.arange(len(training.preview))[None]
        common["prior"] = fit_local_maps(training.preview, overall, penalty=1e-8, **common).maps[0]

        def around(data: Keyed, count: int) -> tuple[Batch, Array]:
            return data.pixels, neighbourhoods(representatives, data.keys, count, compute.threads)

        if penalty is None and validation is None:
            kept, held = (self._keyed(part, compute) for part in training.split(self.random_state))
            trial = (*around(kept, self.n_neighbors_), *around(held, -(-self.n_neighbors_ // 2)))
            penalty = fit_local_maps(*trial, **common).penalties
        if penalty is None and validation is not None:
            judges = around(self._keyed(validation, compute), -(-self.n_neighbors_ // 2))
            fitted = fit_local_maps(*around(everything, self.n_neighbors_), *judges, **common)
        else:
            fitted = fit_local_maps(
                *around(everything, self.n_neighbors_), penalty=penalty, **common
            )
        self.penalties_ = fitted.penalties.astype(np.float32)
        return self._program_for(Directions(representatives), fitted.maps)

    def _neighbours(self, training: TrainingSet, representatives: int) -> int:
        count = self.n_neighbors
        if count is None:
            count = min(self._thesis_neighbours, int(_DEFAULT_NEIGHBOURHOOD_SHARE * training.count))
            count = max(count, _LEAST_NEIGHBOURS_PER_CHANNEL * training.channels)
        count = min(whole_number("n_neighbors", count), training.count, _most_pixels(training))
        if count * representatives > _MOST_MEMBERS:
            raise ValueError(
                f"n_representatives times n_neighbors must be at most {_MOST_MEMBERS:,}, not "
                f"{count * representatives:,}; lower either"
            )
        return count

    def _sample(self, data: TrainingSet) -> Batch:
        return data.sample(_most_pixels(data), self.random_state)

    def _learn_representatives(self, data: Keyed, training: TrainingSet, compute: Compute) -> Array:
        learner = self._learner(training)
        return learner.learn(data.keys[: learner.samples(training.count)], compute.threads)

    def _prepare(
        self, training: TrainingSet, validation: TrainingSet | None, compute: Compute
    ) -> None:
        """Learn whatever the keys depend on."""

    def _keyed(self, data: TrainingSet, compute: Compute) -> Keyed:
        raise NotImplementedError

    def _program_for(self, directions: Directions, maps: Array) -> Program:
        raise NotImplementedError

    def _assembled(self, representatives: Any, maps: Any) -> Program:
        """The program for arrays that were trained elsewhere, and are used as given."""
        directions = Directions(representatives)
        maps = checked_array(maps, "maps", (len(directions), None, None))
        self.n_representatives = len(directions)
        return self._program_for(directions, maps)

    def _check_state(self) -> None:
        super()._check_state()
        if not isinstance(self.program.stages[-1], Route):
            raise TypeError("a local regression's program must end in a route")


def _most_pixels(data: TrainingSet) -> int:
    return min(_MOST_PIXELS, _MOST_VALUES // data.bands)
