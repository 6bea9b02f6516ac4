"""Solving one regression for all the training data. Thesis, chapter 4."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from respectra._types import Array
from respectra.runtime.expansions import expand
from respectra.runtime.features import Polynomial, Radial
from respectra.runtime.stages.projection import MOST_CANCELLATION, Projection
from respectra.solvers.batch import Batch
from respectra.solvers.engine import Engine, Pixels
from respectra.solvers.evidence import Evidence, Settings
from respectra.solvers.losses import LEAST_DEVIATION
from respectra.solvers.normal_equations import NormalEquations
from respectra.solvers.penalty_search import choose, pick, strengths
from respectra.solvers.progress import progress
from respectra.solvers.relad import Relad

_RIDGE_STRENGTHS = strengths(-18, 0)
_LASSO_STRENGTHS = strengths(-9, -1)
# A searched penalty sees bright colours at about a third, so that each higher degree costs more.
_PENALTY_SCALE = 3.0
_PROBE_PIXELS, _CHECKED_PIXELS = 4096, 256
_MOST_FLOAT64_SHARE = 0.004
# The sparse ends of the brightness range are trusted only if that lowers the validation error.
_SPARSE_SHARE = 0.01
_WORTH_TRUSTING = 0.99
_MEDIAN_PER_SIGMA = 0.6745


@dataclass(frozen=True)
class Solution:
    """`penalties` (bands,) apply to the coefficients of plain features of `pixel / scale`."""

    stage: Projection
    penalties: Array
    scale: float
    dead_values: int


class Solver:
    """Chooses the penalties if they are not given, then solves with all the evidence."""

    def __init__(self, evidence: Evidence, settings: Settings, engine: Engine) -> None:
        self._evidence, self._settings, self._engine = evidence, settings, engine
        self._design, self._guard = evidence.design, evidence.guard
        self._colours = evidence.seen.sample.rgb
        features = self._design.features
        self._scale = 1.0
        if isinstance(features, Polynomial) and features.order > 1:
            largest = np.abs(self._colours[:_PROBE_PIXELS]).max(axis=1)
            self._scale = _PENALTY_SCALE * float(np.quantile(largest, 0.99))
        self._penalty = self._design.penalty(self._scale)

    def solve(self) -> Solution:
        fit = self._relad if self._settings.loss == "relad" else self._ridge
        coefficients, penalties, equations = fit()
        searched = self._settings.penalty is None
        brightness = self._range(*equations.brightness)
        if searched:
            brightness = self._trusted(coefficients, brightness)
        colours = self._colours[:_CHECKED_PIXELS]
        features, table = self._design.for_prediction(coefficients[0], colours)
        stage = Projection(features=features, table=table, brightness=brightness)
        stage = stage.suited_to(colours)
        scale = self._scale if searched else 1.0
        return Solution(stage, penalties, scale, int(equations.left_out.sum()))

    def _ridge(self) -> tuple[Array, Array, NormalEquations]:
        engine, penalty, given = self._engine, self._penalty, self._settings.penalty
        everything, kept = self._evidence.everything, self._evidence.kept
        if given is None:
            amounts = _RIDGE_STRENGTHS[:, None] * penalty.unit(kept.diagonal)[:, None]
            candidates = engine.path(kept, penalty, amounts)
            chosen = self._choose(candidates, kept)
            penalties = (_RIDGE_STRENGTHS[chosen] * penalty.unit(everything.diagonal))[0]
            ridge = penalties
        else:
            penalties = given
            ridge = given * penalty.raw[:, None] ** 2 + penalty.least(everything.diagonal)
        return engine.solve(everything, penalty, ridge), penalties, everything

    def _relad(self) -> tuple[Array, Array, NormalEquations]:
        settings = self._settings
        final = self._relad_on(self._evidence.everything.sample)
        steps = progress(range(settings.max_iter), "reweighting")
        if settings.penalty is not None:
            amounts = settings.penalty * self._penalty.raw[:, None]
            start = final.start(_LASSO_STRENGTHS[0])
            coefficients = final.descend(start, amounts, steps, settings.tol, self._spread)
            return coefficients, settings.penalty, final.squares
        rough = self._relad_on(self._evidence.kept.sample)
        candidates = rough.path(_LASSO_STRENGTHS)
        chosen = self._choose(candidates, rough.squares)
        amounts = _LASSO_STRENGTHS[chosen] * final.unit
        start = pick(candidates, chosen[:, None])[:, 0]
        coefficients = final.descend(start, amounts[:, None], steps, settings.tol)
        return coefficients, amounts[0] * self._spread(coefficients), final.squares

    def _relad_on(self, sample: Batch) -> Relad:
        pixels = self._engine.pixels(sample, self._design, self._guard)
        return Relad(self._engine, pixels, self._penalty)

    def _choose(self, candidates: Array, fitted_on: NormalEquations) -> Array:
        validation = self._validation(self._range(*fitted_on.brightness))
        return choose(candidates, validation, self._settings.loss == "ls", self._stays_in_float32)

    def _validation(self, brightness: tuple[float, float]) -> Pixels:
        guard = replace(self._guard, brightness=brightness)
        return self._engine.pixels(self._evidence.held.sample, self._design, guard)

    def _range(self, dimmest: float, brightest: float) -> tuple[float, float]:
        """Where the features are used as they are, for training colours in this range."""
        features = self._design.features
        if features.homogeneous or not self._settings.linear_continuation:
            return self._guard.brightness
        # A polynomial without a constant is already linear near black.
        low = dimmest if isinstance(features, Radial) else 0.0
        return low, min(brightest, self._guard.brightness[1])

    def _trusted(self, coefficients: Array, whole: tuple[float, float]) -> tuple[float, float]:
        norms = np.einsum("ij->i", np.abs(self._colours))
        dense = self._range(*map(float, np.quantile(norms, [_SPARSE_SHARE, 1 - _SPARSE_SHARE])))
        if dense == whole:
            return whole
        wide, narrow = (
            self._validation(ends).errors(coefficients[None]) for ends in (whole, dense)
        )
        return whole if wide.sum() < _WORTH_TRUSTING * narrow.sum() else dense

    def _probe(self, sample: Batch) -> tuple[Array, Array]:
        """The plain features and the spectra of the first few pixels."""
        sample = sample[:_PROBE_PIXELS]
        return expand(self._design.features, sample.rgb.astype(float), 1), sample.spectra

    @cached_property
    def _magnitudes(self) -> Array:
        """(pixels, terms): each feature's size, relative to the pixel's largest band."""
        features, spectra = self._probe(self._evidence.seen.sample)
        features /= np.abs(spectra).max(axis=1, keepdims=True)
        return np.abs(features, out=features)

    def _stays_in_float32(self, coefficients: Array) -> bool:
        peaks = np.abs(self._design.table(coefficients)).max(axis=1)
        # Unlike a BLAS call, this leaves no threads spinning while the kernels need the cores.
        cancellation = np.einsum("ij,j->i", self._magnitudes, peaks)
        return bool(np.mean(cancellation <= MOST_CANCELLATION) >= 1 - _MOST_FLOAT64_SHARE)

    @cached_property
    def _spread_sample(self) -> tuple[Array, Array]:
        return self._probe(self._evidence.everything.sample)

    def _spread(self, coefficients: Array) -> Array:
        """Algorithm 1's robust standard deviation of each band's relative errors."""
        features, truth = self._spread_sample
        divisors = np.maximum(np.abs(truth, dtype=float), self._guard.floor)
        errors = np.abs(features @ self._design.table(coefficients[0]) - truth)
        errors = np.divide(errors, divisors, out=np.ones_like(errors), where=divisors > 0)
        return np.maximum(np.median(errors, axis=0), LEAST_DEVIATION) / _MEDIAN_PER_SIGMA
