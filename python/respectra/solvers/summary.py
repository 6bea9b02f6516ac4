"""The scale of a training set."""

from dataclasses import dataclass

import numpy as np

from respectra.solvers.batch import Batch

# Relative losses divide by no less than this share of the mean spectral value.
DEFAULT_FLOOR = 0.02
# A few hot pixels must not set the scale.
_BRIGHTEST_QUANTILE = 0.999


@dataclass(frozen=True)
class Summary:
    """`level` is the mean magnitude of a spectral value.

    `brightness` is the range of the colours' L1 norm, less the rare extremes at either end.
    """

    level: float
    brightness: tuple[float, float]

    @classmethod
    def of(cls, sample: Batch) -> "Summary":
        magnitudes = np.abs(sample.spectra)
        levels = np.einsum("ij->i", magnitudes, dtype=float) / magnitudes.shape[1]
        shares = np.minimum(np.quantile(levels, _BRIGHTEST_QUANTILE, method="lower") / levels, 1)
        weights = np.ones(len(sample)) if sample.weights is None else sample.weights
        mean = np.einsum("i,ij->j", shares * weights / weights.sum(), magnitudes)
        norms = np.einsum("ij->i", np.abs(sample.rgb), dtype=float)
        low, high = np.quantile(norms, [1 - _BRIGHTEST_QUANTILE, _BRIGHTEST_QUANTILE])
        return cls(float(mean.mean()), (float(low), float(high)))

    @property
    def floor(self) -> float:
        """The least divisor for a relative loss: `error / max(truth, floor)`."""
        return DEFAULT_FLOOR * self.level
