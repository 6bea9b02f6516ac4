"""Bounded samples that merge."""

from dataclasses import dataclass

import numpy as np

from respectra.solvers.batch import Batch
from respectra.solvers.training_set import TrainingSet


@dataclass(frozen=True)
class Reservoir:
    """A uniform sample, in random order, of `count` pixels. Two add to at most `capacity`."""

    sample: Batch
    count: int
    capacity: int

    @classmethod
    def of(cls, data: TrainingSet, capacity: int, seed: int | None) -> "Reservoir":
        return cls(data.sample(capacity, seed), data.count, capacity)

    def __add__(self, other: "Reservoir") -> "Reservoir":
        count, capacity = self.count + other.count, max(self.capacity, other.capacity)
        rate = min(capacity / count, *(len(part.sample) / part.count for part in (self, other)))
        both = Batch.joined([part.sample[: round(rate * part.count)] for part in (self, other)])
        return Reservoir(both[np.random.default_rng(count).permutation(len(both))], count, capacity)

    def thinned(self, size: int) -> "Reservoir":
        """A smaller copy, which holds on to nothing of this one."""
        return Reservoir(
            self.sample[np.arange(min(size, len(self.sample)))], self.count, self.capacity
        )
