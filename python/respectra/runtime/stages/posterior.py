"""The most probable light and surface for a colour, under truncated Gaussian priors."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from respectra._types import Array
from respectra.optics.camera import MOST_CHANNELS
from respectra.runtime.stages.stage import MOST_OUTPUTS, ROW_ALIGNMENT, Stage

# As in cpp/math/stages/posterior.hpp.
MOST_COMPONENTS, MOST_LIGHTS = 40, 256
_LEAST_SURFACE = 1e-4
# Bands stay this far above zero, against the first coefficient, so rounding leaves them positive.
_MARGIN = 1e-5


@dataclass(frozen=True, eq=False, kw_only=True)
class Posterior(Stage):
    """The weights are a surface's coefficients, on the rows of one light.

    For the pixel over its L1 norm, the light `k` and the coefficients `a` minimise
    `light_costs[k] + |a / spreads|**2 + |(a @ responses[k] - colour) / noise|**2`, among those for
    which `a @ basis` has no negative band. The weights are `a` times that norm.

    `basis` is (components, bands) with orthonormal rows, the first of them not negative, and
    `responses` (lights, components, channels) is scaled so that typical `a` have about unit length.
    `table` has a row for each light and component. `noise` is (channels,).
    """

    basis: Array
    spreads: Array
    responses: Array
    light_costs: Array
    noise: Array

    kind = "posterior"

    def __post_init__(self) -> None:
        components, bands = self._freeze("basis", (None, None)).shape
        lights, _, channels = self._freeze("responses", (None, components, None)).shape
        self._freeze("light_costs", (lights,))
        sizes = np.array([lights, components, channels, bands])
        if (sizes > [MOST_LIGHTS, MOST_COMPONENTS, MOST_CHANNELS, MOST_OUTPUTS]).any():
            raise ValueError(f"too many lights, components, channels or bands: {sizes.tolist()}")
        scales = np.r_[self._freeze("spreads", (components,)), self._freeze("noise", (channels,))]
        if scales.min() <= 0:
            raise ValueError("a posterior's spreads and noise must be positive")
        super().__post_init__()

    @property
    def channels(self) -> int:
        return int(self.responses.shape[2])

    @property
    def rows(self) -> int:
        return len(self.responses) * len(self.basis)

    @property
    def homogeneous(self) -> bool:
        return True

    @cached_property
    def limits(self) -> Array:
        """(components, bands): allowed coefficients have no negative product with a column."""
        limits = self.basis.copy()
        limits[0] -= _MARGIN * np.linalg.norm(self.basis, axis=0)
        return limits

    @cached_property
    def factors(self) -> tuple[Array, Array, Array]:
        """For each light: `evidence`, `estimates` and `unwhiten`.

        The cost at `a = point @ unwhiten` is `|colour @ evidence|**2`, where `evidence` is upper
        triangular, plus the light's own, plus `|point - colour @ estimates|**2`.
        """
        lights, size, _ = self.responses.shape
        prior = np.c_[np.diag(1 / self.spreads), np.zeros((size, self.channels))]
        data = np.broadcast_to(np.diag(1 / self.noise), (lights, self.channels, self.channels))
        data = np.concatenate([(self.responses / self.noise).mT, data], axis=2)
        system = np.concatenate([data, np.broadcast_to(prior, (lights, *prior.shape))], axis=1)
        triangle = np.asarray(np.linalg.qr(system, "r"))
        flipped = np.asarray(np.linalg.qr(triangle[:, size:, size:][:, :, ::-1], "r"))
        evidence = flipped[:, ::-1, ::-1].mT
        return evidence, triangle[:, :size, size:].mT, np.linalg.inv(triangle[:, :size, :size]).mT

    def encode(self, pixels: Array, previous: Array | None, level: float) -> tuple[Array, Array]:
        evidence, estimates, unwhiten = self.factors
        norms = np.abs(pixels).sum(axis=1, keepdims=True)
        colours = pixels / np.where(norms > 0, norms, 1)
        bounds = self.light_costs + np.square(colours @ evidence).sum(axis=2).T
        lights = bounds.argmin(axis=1)
        surfaces = np.einsum("nc,nci->ni", colours, (estimates @ unwhiten)[lights])
        for pixel in np.flatnonzero((surfaces @ self.limits < 0).any(axis=1)):
            lights[pixel], surfaces[pixel] = self._truncated(colours[pixel], bounds[pixel])
        size = len(self.basis)
        weights = surfaces * norms * (surfaces[:, :1] > _LEAST_SURFACE)
        return weights, lights[:, None] * size + np.arange(size)

    def parameters(self) -> dict[str, Any]:
        evidence, estimates, unwhiten = self.factors
        rows, columns = np.tril_indices(self.channels)
        direct = (estimates @ unwhiten).astype(np.float32)
        components, bands = self.basis.shape
        padded_limits = np.pad(self.limits, ((0, 0), (0, -bands % ROW_ALIGNMENT)))
        return {
            "components": components,
            "lights": len(direct),
            "bands": bands,
            "evidence": np.c_[self.light_costs, evidence[:, columns, rows]].astype(np.float32),
            "estimates": direct,
            "estimate_peaks": np.abs(direct).max(axis=(0, 2)),
            "limits": self.limits.T.astype(np.float32),
            "white_estimates": estimates,
            "white_limits": unwhiten @ padded_limits,
            "unwhiten": unwhiten,
        }

    def _truncated(self, colour: Array, bounds: Array) -> tuple[int, Array]:
        """Tries lights in order of their cost without the truncation, while one could still win."""
        from scipy.optimize import nnls

        _, estimates, unwhiten = self.factors
        least, best = np.inf, (0, np.zeros(len(self.basis)))
        for light in np.argsort(bounds):
            if bounds[light] >= least:
                break
            point, normals = colour @ estimates[light], unwhiten[light] @ self.limits
            move = normals @ nnls(normals, -point, maxiter=100 * normals.size)[0]
            if (cost := bounds[light] + move @ move) < least:
                least, best = cost, (light, (point + move) @ unwhiten[light])
        return best
