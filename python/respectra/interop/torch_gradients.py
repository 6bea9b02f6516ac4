"""Gradients of projections and lattices: their float64 reference again, in terms autograd follows.

Nothing here makes a spectrum that a user sees. It runs on the pixels' device, a block at a time.
"""

import weakref
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor

from respectra.runtime.features import Polynomial, Radial, RootPolynomial
from respectra.runtime.program import Program
from respectra.runtime.stages.lattice import Lattice
from respectra.runtime.stages.projection import Projection
from respectra.runtime.stages.stage import Stage

# Intermediate values in a block: about the size of a cache, or enough to fill a GPU.
_HOST_BLOCK_VALUES, _DEVICE_BLOCK_VALUES = 2**19, 2**24

_tables: weakref.WeakKeyDictionary[Stage, dict[Any, Tensor]] = weakref.WeakKeyDictionary()


def input_gradient(
    program: Program, pixels: Tensor, gradient: Tensor, level: float, srgb: bool
) -> Tensor:
    """The gradient at (n, channels) pixels, given the (n, bands) gradient at their spectra.

    It is zero for a pixel that is not finite, and for a channel under a root at or below zero.
    """
    stage = program.stages[0]
    if len(program.stages) > 1 or not isinstance(stage, Projection | Lattice):
        raise ValueError(
            "only regressions and lattices have a gradient; wrap respectra.bake(model) instead, "
            "or detach the input"
        )
    budget = _HOST_BLOCK_VALUES if pixels.is_cpu else _DEVICE_BLOCK_VALUES
    size = max(budget // (stage.rows if isinstance(stage, Projection) else 3 * stage.outputs), 1)
    result = torch.empty_like(pixels)
    for start in range(0, len(pixels), size):
        block = slice(start, start + size)
        finite = pixels[block].isfinite().all(dim=1)
        # Channels first from here on, so that every operation runs along the pixels.
        x = torch.where(finite, pixels[block].T, 0).double().contiguous().requires_grad_()
        with torch.enable_grad():
            total = _inner_product(
                stage, _decoded(x) if srgb else x, gradient[block].double(), level
            )
        result[block] = torch.where(finite, torch.autograd.grad(total, x)[0], 0).T
    return result


def _decoded(x: Tensor) -> Tensor:
    return torch.where(x <= 0.04045, x / 12.92, ((x.clamp(min=0.04045) + 0.055) / 1.055) ** 2.4)


def _inner_product(
    stage: Projection | Lattice, x: Tensor, gradient: Tensor, level: float
) -> Tensor:
    """The sum of the stage's output times `gradient`, without forming that output."""
    constant = partial(torch.tensor, dtype=torch.float64, device=x.device)
    copies = _tables.setdefault(stage, {})
    if x.device not in copies:
        copies[x.device] = constant(stage.table)
    table = copies[x.device]

    norm = x.abs().sum(dim=0)
    scale = _ratio(norm, norm.clamp(*stage.brightness), 1)
    seen = x / torch.where(scale > 0, scale, 1)
    if isinstance(stage, Lattice):
        weights, rows = _lattice_code(stage, constant(stage.basis.T) @ seen, level)
        pulls = (torch.nn.functional.embedding(rows, table) * gradient).sum(dim=2)
    else:
        weights = _FEATURES[type(stage.features)](stage.features, seen, constant)
        pulls = table @ gradient.T
    total = (weights * pulls).sum(dim=0) @ scale
    if stage.skip is not None:
        total = total + (x * (constant(stage.skip) @ gradient.T)).sum()
    return total


def _ratio(top: Tensor, bottom: Tensor, otherwise: float) -> Tensor:
    # Autograd carries a NaN through the branch that `where` did not take.
    return torch.where(bottom > 0, top / torch.where(bottom > 0, bottom, 1), otherwise)


def _polynomial(features: Polynomial, x: Tensor, constant: Any) -> Tensor:
    variables = x if features.basis is None else constant(features.basis.T) @ x
    powers = [torch.ones_like(variables)]
    for _ in range(features.order):
        powers.append(powers[-1] * variables)
    exponents = constant(features.exponents.T).long()
    factors = map(torch.index_select, torch.stack(powers, dim=1), [0] * len(x), exponents)
    product = next(factors)
    for factor in factors:
        product = product * factor
    return product


def _root_polynomial(features: RootPolynomial, x: Tensor, constant: Any) -> Tensor:
    linear = features.degrees[:, None] == 1
    powers = constant(features.exponents / features.degrees[:, None])
    # A logarithm this low makes every term that holds the channel underflow to zero.
    logarithms = torch.where(x > 0, torch.where(x > 0, x, 1).log(), -1e6)
    roots = (powers @ logarithms).exp() * constant(~linear)
    return torch.addmm(roots, constant(features.exponents * linear), x)


def _radial(features: Radial, x: Tensor, constant: Any) -> Tensor:
    squares = ((x[:, None] - constant(features.centres.T)[:, :, None]) ** 2).sum(dim=0)
    bumps = (squares * constant(-0.5 / features.widths[:, None] ** 2)).exp()
    return torch.cat([torch.ones_like(bumps[:1]), bumps])


_FEATURES: dict[type, Callable[[Any, Tensor, Any], Tensor]] = {
    Polynomial: _polynomial,
    RootPolynomial: _root_polynomial,
    Radial: _radial,
}


def _lattice_code(lattice: Lattice, coordinates: Tensor, level: float) -> tuple[Tensor, Tensor]:
    """`Lattice.encode`, as (terms, n) weights and rows."""
    n, layers = lattice.cells, lattice.layers
    coordinates = coordinates.clamp(min=0)
    total = coordinates.sum(dim=0)
    u, v = n * _ratio(coordinates[:2], total, 0)
    i = u.long().clamp(max=n - 1)
    j = torch.minimum(v.long(), n - 1 - i)
    across, along = u - i, v - j
    upper = (across + along > 1) & (i + j < n - 1)
    lower_weights = torch.stack([1 - across - along, across, along])
    upper_weights = torch.stack([across + along - 1, 1 - along, 1 - across])
    weights = total * torch.where(upper, upper_weights, lower_weights)
    i, j = torch.stack([i + upper, i + 1, i]), torch.stack([j + upper, j, j + 1])
    rows = (i * (n + 1) - i * (i - 1) // 2 + j) * layers
    if layers == 1:
        return weights, rows
    low, high = lattice.octaves
    octave = (total / level).clamp(2.0**low, 2.0**high).log2()
    height = (octave - low) * (layers - 1) / (high - low)
    layer = height.long().clamp(0, layers - 2)
    above = height - layer
    return (
        torch.cat([weights * (1 - above), weights * above]),
        torch.cat([rows + layer, rows + layer + 1]),
    )
