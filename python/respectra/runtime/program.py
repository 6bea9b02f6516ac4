"""A fitted model as plain arrays."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

from respectra._core.prediction import Runner
from respectra._storable import Storable
from respectra._types import Array
from respectra.runtime.packing import pack
from respectra.runtime.stages.stage import Stage

_MOST_STAGES = 64


@dataclass(frozen=True, eq=False)
class Program(Storable):
    """Stages that run in turn on each pixel. The last one's output is the spectrum.

    Every stage sees the pixel, and may read the output of the one before. If the first stage
    reads one, the caller supplies it as `context`.
    """

    stages: tuple[Stage, ...]

    def __post_init__(self) -> None:
        object.__setattr__(self, "stages", tuple(self.stages))
        if not 1 <= len(self.stages) <= _MOST_STAGES or not all(
            isinstance(stage, Stage) for stage in self.stages
        ):
            raise ValueError(f"a program is a sequence of 1 to {_MOST_STAGES} stages")
        for before, after in pairwise(self.stages):
            if (before.channels, before.outputs) != (after.channels, after.previous):
                raise ValueError(
                    f"a {before.kind} stage from {before.channels} channels to {before.outputs} "
                    f"values cannot feed a {after.kind} stage that reads {after.channels} channels "
                    f"and {after.previous} values"
                )

    @classmethod
    def of(cls, *stages: Stage) -> "Program":
        return cls(stages)

    @property
    def channels(self) -> int:
        return self.stages[0].channels

    @property
    def bands(self) -> int:
        return self.stages[-1].outputs

    @property
    def exposure_invariant(self) -> bool:
        """Whether scaling a pixel scales its spectrum alike."""
        return all(s.homogeneous or s.brightness[0] == s.brightness[1] for s in self.stages)

    def then(self, stage: Stage) -> "Program":
        """This program, feeding one more stage."""
        return Program((*self.stages, stage))

    def fold(self, matrix: Array | None, linear: Array | None = None) -> "Program":
        """The program that gives `spectrum @ matrix + pixel @ linear`, at no cost per pixel."""
        return Program((*self.stages[:-1], self.stages[-1].fold(matrix, linear)))

    def continued(self, low: float, high: float) -> "Program":
        """This program within a range of the pixel's L1 norm, and linear beyond it."""

        def narrowed(stage: Stage) -> Stage:
            floor, ceiling = stage.brightness
            ends = (min(max(low, floor), ceiling), min(max(high, floor), ceiling))
            return replace(stage, brightness=ends)

        return Program(tuple(map(narrowed, self.stages)))

    def packed(self) -> dict[str, Any]:
        """The entries that `pack` turns into what cpp/program/program.hpp reads."""
        entries: dict[str, Any] = {"channels": self.channels, "stages": len(self.stages)}
        for number, stage in enumerate(self.stages):
            entries |= {f"{number}.{name}": value for name, value in stage.packed().items()}
        return entries

    @cached_property
    def runner(self) -> Runner:
        """The CPU kernels' copy, built on first use."""
        return Runner(pack(self.packed()))

    def __reduce__(self) -> tuple[Any, ...]:
        return Program, (self.stages,)
