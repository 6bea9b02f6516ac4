"""Least relative absolute deviations with an L1 penalty, by iteratively reweighted least squares.

Thesis, section 4.4.3 and Algorithm 1. All problems and bands iterate together.
"""

from collections.abc import Callable, Iterable

import numpy as np

from respectra._types import Array
from respectra.solvers.design import Penalty
from respectra.solvers.engine import Engine, Pixels
from respectra.solvers.normal_equations import NormalEquations

# Algorithm 1's epsilon, as a share of a typical coefficient.
_LEAST_COEFFICIENT = 1e-6
# Reweighting the penalty needs no pass over the pixels, so it is repeated after each.
_PENALTY_ROUNDS = 3
_PATH_ITERATIONS, _PATH_TOLERANCE = 12, 5e-3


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
        """Iterate until `steps` run out, or objectives change by under `tolerance` of their sum.

        `amounts` broadcast to (problems, terms, bands). Algorithm 1 scales its weights by the
        errors' `spread`, which is to divide the amounts by it.
        """
        before, solution, run = np.inf, current, np.full(self.unit.shape, -1.0)
        for _ in steps:
            equations = self._pixels.accumulate(relative=True, current=current)
            effective = amounts if spread is None else amounts / spread(current)
            magnitudes = np.abs(self._penalty.penalised(current))
            objective = equations.deviation + (effective * magnitudes).sum(axis=1)
            previous, solution = solution, self._step(equations, effective, magnitudes)
            if np.abs(before - objective).sum() <= tolerance * objective.sum():
                break
            # Nesterov's momentum, dropped whenever the objective rises. It leaves the fixed point
            # where it is, and gets there in about a third of the iterations.
            run = np.where(objective > before, 0, run + 1)
            momentum = (run + 1) / (run + 3) * (run > 0)
            before, current = objective, solution + momentum[:, None] * (solution - previous)
        return solution

    def _step(self, equations: NormalEquations, amounts: Array, magnitudes: Array) -> Array:
        least = self._penalty.least(equations.diagonal)
        for _ in range(_PENALTY_ROUNDS):
            ridge = amounts / np.maximum(magnitudes, self._least) + least
            solution = self._engine.solve(equations, self._penalty, ridge)
            magnitudes = np.abs(self._penalty.penalised(solution))
        return solution
