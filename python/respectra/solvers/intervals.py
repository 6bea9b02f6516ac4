"""Prediction intervals from a sample of errors.

A band's error is measured against the estimate's size, and against the spread of such errors at
similar colours in other scenes. The quantiles of that ratio set the bounds, as in split conformal
prediction.
"""

import math
from dataclasses import dataclass

import numpy as np

from respectra._types import Array

# Half the anchors are typical colours, and half are spread out to cover the rare ones.
_ANCHORS = 64
# An anchor's spreads come from this share of the sample, blended with the whole sample's as if
# that had this share of as many members.
_NEIGHBOURHOOD, _SHRINKAGE = 1 / 8, 0.5
# A band's size includes this share of its spectrum's mean, so an empty band still has a width.
_MEAN_SHARE = 0.1
# A colour is unfamiliar at this many times the distance that covers the sample.
_REACH, _LEAST_REACH = 1.5, 0.01
# Truth is taken as non-negative if less than this share of it is not.
_STRAY_NEGATIVES = 0.02
_PROBES, _PROBE_NEIGHBOURS = 256, 8
# Neighbours generalise worse than the models do, so only this power of their ratio is applied.
_CAUTION = 0.8


@dataclass(frozen=True)
class Intervals:
    """For a pixel whose chromaticity is nearest to anchor k, a band's bounds are

        size = abs(estimate) + mean_share * mean(abs(estimates))
        estimate - below * size * spreads[k], estimate + above * size * spreads[k]

    A non-negative estimate's lower bound stops at `lowest`. Chromaticity is `pixel * gains` over
    its L1 norm, and is unfamiliar farther than `reach` from every anchor.
    """

    gains: Array
    anchors: Array
    spreads: Array
    below: float
    above: float
    lowest: float
    reach: float
    mean_share: float = _MEAN_SHARE

    @classmethod
    def fit(
        cls, colours: Array, estimates: Array, errors: Array, groups: Array, confidence: float
    ) -> "Intervals":
        """From (n, channels) colours, (n, bands) estimates and errors, and each row's scene."""
        gains = _gains(colours)
        points = _chromaticities(colours, gains)
        anchors, radius = _anchors(points)
        distances = _squared_distances(anchors, points)
        rank = int(_NEIGHBOURHOOD * len(points))
        near = distances <= np.partition(distances, rank, axis=1)[:, rank, None]
        relative = errors / _sizes(estimates)
        magnitudes = np.abs(relative)

        def spreads(among: Array) -> Array:
            weights = (near & among) + among * (_SHRINKAGE * (rank + 1) / among.sum())
            return np.maximum(weights @ magnitudes / weights.sum(axis=1, keepdims=True), 1e-7)

        scores = np.empty_like(relative)
        nearest = distances.argmin(axis=0)
        for group in np.unique(groups):
            own = groups == group
            scores[own] = relative[own] / spreads(own if own.all() else ~own)[nearest[own]]
        low, high = np.quantile(scores, [(1 - confidence) / 2, (1 + confidence) / 2])
        signed = np.mean(estimates + errors < 0) >= _STRAY_NEGATIVES
        return cls(
            gains,
            anchors,
            spreads(np.ones(len(points), bool)),
            max(-float(low), 0),
            max(float(high), 0),
            -math.inf if signed else 0,
            max(_REACH * radius, _LEAST_REACH),
        )


def optimism(colours: Array, estimates: Array, errors: Array, groups: Array) -> float:
    """How much larger errors on new scenes should be than these, which are on training pixels.

    Nearest neighbours in chromaticity stand in for the model. A model that does much better here
    than they do across scenes has learnt these scenes, but by no more than they can within them.
    """
    if len(np.unique(groups)) < 2 or len(groups) < 8 * _PROBE_NEIGHBOURS:
        return 1.0
    gains = _gains(colours)
    points = _chromaticities(colours, gains)
    norms = np.abs(colours * gains).sum(axis=1, keepdims=True)
    shapes, sizes = (estimates + errors) / norms, _sizes(estimates) / norms
    residuals = shapes - points @ np.linalg.lstsq(points, shapes)[0]
    probes = slice(0, _PROBES)
    distances = _squared_distances(points[probes], points)

    def typical(misses: Array) -> float:
        return float(np.median(np.abs(misses / sizes[probes]).mean(axis=1))) + 1e-12

    def neighbours_error(barred: Array) -> float:
        order = np.argpartition(np.where(barred, np.inf, distances), _PROBE_NEIGHBOURS, axis=1)
        return typical(residuals[probes] - residuals[order[:, :_PROBE_NEIGHBOURS]].mean(axis=1))

    across = neighbours_error(groups[probes, None] == groups)
    within = neighbours_error(np.eye(*distances.shape, dtype=bool))
    return max(across / max(typical((errors / norms)[probes]), within), 1) ** _CAUTION


def _sizes(estimates: Array) -> Array:
    magnitudes = np.abs(estimates)
    return np.maximum(magnitudes + _MEAN_SHARE * magnitudes.mean(axis=1, keepdims=True), 1e-30)


def _gains(colours: Array) -> Array:
    means = np.abs(colours).mean(axis=0)
    return means.max() / np.where(means > 0, means, means.max())


def _chromaticities(colours: Array, gains: Array) -> Array:
    balanced = colours * gains
    return balanced / np.abs(balanced).sum(axis=1, keepdims=True)


def _squared_distances(first: Array, second: Array) -> Array:
    return sum((a[:, None] - b) ** 2 for a, b in zip(first.T, second.T, strict=True))  # type: ignore[return-value]


def _anchors(points: Array) -> tuple[Array, float]:
    """The anchors, and the farthest that a point lies from all of them."""
    anchors = list(points[:: len(points) // (_ANCHORS // 2) + 1])
    gaps = _squared_distances(np.array(anchors), points).min(axis=0)
    while len(anchors) < _ANCHORS:
        anchors.append(points[gaps.argmax()])
        gaps = np.minimum(gaps, ((points - anchors[-1]) ** 2).sum(axis=1))
    return np.array(anchors), math.sqrt(gaps.max())
