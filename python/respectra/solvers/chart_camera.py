"""A camera's sensitivities, with its light, estimated from a photographed chart."""

import numpy as np

from respectra._types import Array

# Sensitivities are taken to vary over this many nanometres, and to fade out over the margins of
# the visible range.
_SMOOTHNESS = 22.0
_ENVELOPE = ((380, 400, 430, 650, 700, 720), (0.05, 0.15, 1, 1, 0.15, 0.05))
# The relative errors of a patch's value among which the evidence chooses.
_NOISES = np.geomspace(2e-3, 0.2, 15)
# Curves with no negative lobe are preferred unless they miss the chart by this much more.
_NEGATIVE_LOBE_EVIDENCE = 1.5


def estimate_sensitivities(wavelengths: Array, reflectances: Array, rgb: Array) -> Array:
    """(bands, channels) smooth curves for which `reflectances @ curves` is close to `rgb`.

    Each is the most probable under a Gaussian process, with errors in proportion to the patches'
    values. Those of a raw camera come out non-negative; those of sRGB need negative lobes.
    """
    envelope = np.interp(wavelengths, *_ENVELOPE)
    gaps = (wavelengths[:, None] - wavelengths) / _SMOOTHNESS
    covariance = np.outer(envelope, envelope) * (np.exp(-0.5 * gaps**2) + 1e-4 * np.eye(len(gaps)))
    root = np.linalg.cholesky(covariance) * (1.5 / len(wavelengths))
    # Each channel in units of its own response to white.
    units = np.abs(rgb).sum(axis=0) / reflectances.mean(axis=1).sum()
    values = rgb / units
    spreads = (np.abs(values) + np.abs(values).mean(axis=1, keepdims=True)) / 2 + 0.02
    curves = [
        _curve(reflectances / spread[:, None], value / spread, root)
        for value, spread in zip(values.T, spreads.T, strict=True)
    ]
    return np.transpose(curves) * units


def _curve(system: Array, values: Array, root: Array) -> Array:
    from scipy.optimize import nnls

    left, strengths, _ = np.linalg.svd(system @ root)
    variances = np.pad(strengths**2, (0, len(left) - len(strengths))) + _NOISES[:, None] ** 2
    noise = _NOISES[(np.log(variances) + (values @ left) ** 2 / variances).sum(axis=1).argmin()]
    stacked = np.vstack([system, noise * np.linalg.inv(root)])
    wanted = np.pad(values, (0, len(root)))
    free = np.linalg.lstsq(stacked, wanted)[0]
    positive = nnls(stacked, wanted, maxiter=30 * len(root))[0]
    free_miss, miss = (np.linalg.norm(system @ curve - values) for curve in (free, positive))
    return positive if miss <= _NEGATIVE_LOBE_EVIDENCE * free_miss + noise else free
