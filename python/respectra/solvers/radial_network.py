"""A small radial network, with its centres and widths fitted by Levenberg-Marquardt."""

import numpy as np

from respectra._types import Array
from respectra.runtime.features import Radial
from respectra.solvers.kmeans import kmeans

_MOST_STEPS = 80
_LEAST_GAIN = 1e-4
# Without it, Gaussians widen without end while their weights grow to cancel, past float32.
_DECAY = 1e-7
_LOG_WIDTHS = (-6.0, 3.0)


def fit_radial_network(
    inputs: Array, targets: Array, weights: Array, units: int, random: np.random.Generator
) -> tuple[Radial, Array]:
    """Features and a (units + 1, outputs) table that minimise the weighted squared error.

    `inputs` is (n, channels), `targets` (n, outputs) and `weights` (n,).
    """
    reach, size = np.abs(inputs).max(), np.abs(targets).max()
    problem = _Problem(inputs / reach, targets / size, np.sqrt(weights / weights.sum()))
    centres = kmeans(problem.inputs, units, random)
    # Each row is a centre and the logarithm of its width.
    shapes = np.c_[centres, np.log(0.25 + np.linalg.norm(centres, axis=1) / 2)]
    table, cost = problem.best_table(shapes)
    damping = 1e-2
    for _ in range(_MOST_STEPS):
        normal, gradient = problem.linearised(shapes, table)
        scales = np.diag(np.diag(normal) + 1e-9 * np.diag(normal).max())
        before = cost
        while damping < 1e8 and cost == before:
            step = np.linalg.solve(normal + damping * scales, gradient)
            trial = shapes + step[: shapes.size].reshape(shapes.shape)
            trial[:, -1] = np.clip(trial[:, -1], *_LOG_WIDTHS)
            # The table enters linearly, so its best value can replace its share of the step.
            trial_table, trial_cost = problem.best_table(trial)
            if trial_cost < cost:
                shapes, table, cost = trial, trial_table, trial_cost
            damping = max(damping / 4, 1e-10) if cost < before else 4 * damping
        if before - cost <= _LEAST_GAIN * cost and damping > 1e-3:
            break
    return Radial(shapes[:, :-1] * reach, np.exp(shapes[:, -1]) * reach), table * size


class _Problem:
    def __init__(self, inputs: Array, targets: Array, scales: Array) -> None:
        self.inputs, self.scales = inputs, scales[:, None]
        self.targets = targets * self.scales

    def features(self, shapes: Array) -> Array:
        return Radial(shapes[:, :-1], np.exp(shapes[:, -1])).evaluate(self.inputs) * self.scales

    def best_table(self, shapes: Array) -> tuple[Array, float]:
        features = self.features(shapes)
        gram = features.T @ features + _DECAY * np.eye(len(shapes) + 1)
        table = np.linalg.solve(gram, features.T @ self.targets)
        misfit = np.square(self.targets - features @ table).sum()
        return table, float(misfit + _DECAY * np.square(table).sum())

    def linearised(self, shapes: Array, table: Array) -> tuple[Array, Array]:
        """Gauss-Newton's matrix and right-hand side, over the shapes and then the table."""
        features = self.features(shapes)
        offsets = (self.inputs[:, None] - shapes[:, :-1]) * np.exp(-shapes[:, -1:])
        slopes = np.dstack([offsets * np.exp(-shapes[:, -1:]), np.square(offsets).sum(axis=2)])
        slopes = (slopes * features[:, 1:, None]).reshape(len(features), -1)
        # A parameter moves every output by one slope, times its unit's row of the table.
        rows = np.repeat(table[1:], shapes.shape[1], axis=0)
        crossed = ((slopes.T @ features)[:, :, None] * rows[:, None]).reshape(shapes.size, -1)
        gram = features.T @ features + _DECAY * np.eye(len(table))
        normal = np.block(
            [
                [(slopes.T @ slopes) * (rows @ rows.T), crossed],
                [crossed.T, np.kron(gram, np.eye(table.shape[1]))],
            ]
        )
        pull = (slopes.T @ (self.targets - features @ table) * rows).sum(axis=1)
        return normal, np.r_[pull, np.zeros(table.size)]
