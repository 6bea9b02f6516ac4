"""Least relative absolute deviations with an L1 penalty, by iteratively reweighted least squares.

Thesis, section 4.4.3 and Algorithm 1. All problems and bands iterate together.
"""

from collections.abc import Callable, Iterable

import numpy as np

from respectra._types import Array
from respectra.solvers.design import Penalty
from respectra.solvers.engine import Engine, Pixels

# Algorithm 1's epsilon, as a share of a typical coefficient.
_LEAST_COEFFICIENT = 1e-6
# Each step minimises a quadratic that lies above the objective and touches it. Any multiple of the
# step below 2 therefore also descends, and this one needs about half as many iterations.
_OVERSHOOT = 1.7
_PATH_ITERATIONS, _PATH_TOLERANCE = 12, 2e-3


class Relad:
    """Minimises `sum(weight * relative error) + sum(amount * |penalised coefficient|)`.

    `unit` (problems, bands) is the amount that rivals the errors.
    """

    def __init__(self, engine: Engine, pixels: Pixels, penalty: Penalty) -> None:
        self._engine, self._pixels, self._penalty = engine, pixels, penalty
        self.squares = pixels.accumulate(relative=True)
        self._ridge_unit = penalty.unit(self.squares.diagonal)
        mass = np.where(self.squares.mass > 0, self.squares.mass, 1)
        self.unit = np.sqrt(mass * self._ridge_unit)
        self._least = _LEAST_COEFFICIENT * (mass / self.unit)[:, None]

    def start(self, strength: float | Array) -> Array:
        """The RELS solution with the ridge that is comparable to `strength * unit`."""
        amounts = strength**2 * self._ridge_unit[:, None]
        return self._engine.solve(self.squares, self._penalty, amounts)

    def path(self, strengths: Array) -> Array:
        """(problems, count, terms, bands) rough solutions, each started from the one before.

        `strengths` rise, since reweighting shrinks a coefficient much faster than it revives one.
        """
        current, solutions = self.start(strengths[0]), []
        for strength in strengths:
            amounts = (strength * self.unit)[:, None]
            current = self.descend(current, amounts, range(_PATH_ITERATIONS), _PATH_TOLERANCE)
            solutions.append(current)
        return np.stack(solutions, axis=1)

    def descend(
        self,
        current: Array,
        amounts: Array,
        steps: Iterable[int],
        tolerance: float = 0.0,
        spread: Callable[[Array], Array] | None = None,
    ) -> Array:
        """Iterate until `steps` run out, or no objective changes by `tolerance` of itself.

        `amounts` broadcast to (problems, terms, bands). Algorithm 1 scales its weights by the
        errors' `spread`, which is to divide the amounts by it.
        """
        before, solution = np.inf, current
        for _ in steps:
            equations = self._pixels.accumulate(relative=True, current=current)
            magnitudes = np.abs(self._penalty.penalised(current))
            effective = amounts if spread is None else amounts / spread(current)
            ridge = effective / np.maximum(magnitudes, self._least)
            ridge = ridge + self._penalty.least(equations.diagonal)
            solution = self._engine.solve(equations, self._penalty, ridge)
            objective = equations.deviation + (effective * magnitudes).sum(axis=1)
            if (np.abs(before - objective) <= tolerance * objective).all():
                break
            before, current = objective, current + _OVERSHOOT * (solution - current)
        return solution
