"""What a regression keeps of its training data: a fixed amount, however much there was."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from respectra._types import Array
from respectra.runtime.features import Polynomial
from respectra.solvers.batch import Batch
from respectra.solvers.dead_values import fit_pilot
from respectra.solvers.design import Design
from respectra.solvers.engine import Engine
from respectra.solvers.losses import RELATIVE_LOSSES, Guard
from respectra.solvers.normal_equations import NormalEquations
from respectra.solvers.reservoir import Reservoir
from respectra.solvers.summary import Summary
from respectra.solvers.training_set import TrainingSet

_SEEN_PIXELS = 2**15
_HELD_PIXELS = 2**14
_SEARCH_PIXELS = 2**14
_THINNED_PIXELS = 2**11
# The powers of a few highlights this far above the rest would swamp a polynomial's equations.
_HIGHLIGHT = 4.0
# Of images that arrive one at a time, one in this many is held out.
_HOLD_EVERY = 4


@dataclass(frozen=True)
class Settings:
    """A regression's checked arguments. `penalty` is (bands,), or None to search."""

    loss: str
    penalty: Array | None
    floor: float
    linear_continuation: bool
    max_samples: int
    max_iter: int
    tol: float
    seed: int | None


@dataclass(frozen=True)
class Evidence:
    """`everything` is what the final solution is fitted to. While penalties are searched, it is
    fitted to `kept` and judged on `held`.

    The first two are `NormalEquations`, or a `Reservoir` for RELAD. `seen` is a sample for scales.
    """

    design: Design
    guard: Guard
    seen: Reservoir
    everything: Any = None
    kept: Any = None
    held: Any = None
    instalments: int = 0

    def thinned(self) -> "Evidence":
        """Enough to go on from, and small enough to travel with a pickled model."""
        held = self.held and self.held.thinned(_THINNED_PIXELS)
        return replace(self, seen=self.seen.thinned(_THINNED_PIXELS), held=held)


def gather(
    earlier: Evidence | None,
    training: TrainingSet,
    validation: TrainingSet | None,
    design_for: Callable[[Array], Design],
    settings: Settings,
    engine: Engine,
) -> Evidence:
    """Any earlier evidence, and that of one more set. `design_for` takes typical colours."""
    seen = Reservoir(training.preview, training.count, _SEEN_PIXELS)
    if earlier is None:
        earlier = Evidence(design_for(seen.sample.rgb), Guard(), seen)
        training.require(earlier.design.terms, f"a model with {earlier.design.terms} terms")
    else:
        seen = earlier.seen + seen
    design = earlier.design
    guard = _guard(seen.sample, design, settings, engine)
    kept, held = _divided(training, validation, earlier, settings)
    if settings.loss == "relad":
        if settings.max_samples < design.terms:
            raise ValueError(f"max_samples must be at least the model's {design.terms} terms")
        everything = Reservoir.of(training, settings.max_samples, settings.seed)
        size = min(_SEARCH_PIXELS, settings.max_samples)
        fitting = settings.penalty is None and kept and Reservoir.of(kept, size, settings.seed)
    else:
        statistic = partial(_equations, design, guard, settings.loss in RELATIVE_LOSSES, engine)
        fitting = kept and kept.total(statistic)
        everything = _added(fitting, held and validation is None and held.total(statistic))
    return Evidence(
        design,
        guard,
        seen,
        _added(earlier.everything, everything),
        _added(earlier.kept, fitting),
        _added(earlier.held, held and Reservoir.of(held, _HELD_PIXELS, settings.seed)),
        earlier.instalments + 1,
    )


def _guard(sample: Batch, design: Design, settings: Settings, engine: Engine) -> Guard:
    summary = Summary.of(sample)
    floor = settings.floor * summary.level
    features = design.features
    steep = isinstance(features, Polynomial) and features.order > 1 and settings.linear_continuation
    ceiling = _HIGHLIGHT * summary.brightness[1] if steep else math.inf
    return Guard(floor, fit_pilot(sample, floor, engine) if floor else None, (0.0, ceiling))


def _divided(
    training: TrainingSet, validation: TrainingSet | None, earlier: Evidence, settings: Settings
) -> tuple[TrainingSet | None, TrainingSet | None]:
    """The sets to fit and to judge on while searching."""
    if settings.penalty is not None:
        return training, None
    if validation is not None:
        return training, validation
    if earlier.held is None or len({strip.scene for strip in training.strips if strip.count}) > 1:
        return training.split(settings.seed)
    return (None, training) if earlier.instalments % _HOLD_EVERY == 2 else (training, None)


def _equations(
    design: Design, guard: Guard, relative: bool, engine: Engine, batch: Batch
) -> NormalEquations:
    return engine.pixels(batch, design, guard).accumulate(relative)


def _added(*parts: Any) -> Any:
    present = [part for part in parts if part]
    return sum(present[1:], present[0]) if present else None
