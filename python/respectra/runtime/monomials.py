"""Bookkeeping for monomials, each a row of exponents with one column per channel."""

import itertools
import math
import numbers
from collections.abc import Sequence

import numpy as np

from respectra._types import Array

MOST_TERMS = 2000
HIGHEST_ORDER = 32


def polynomial_terms(channels: int, order: int) -> int:
    """How many monomials have degree 1 to `order`."""
    return math.comb(channels + order, order) - 1


def root_polynomial_terms(channels: int, order: int) -> int:
    """How many monomials of degree 1 to `order` are not powers of a lower one."""
    distinct: dict[int, int] = {}
    for degree in range(1, order + 1):
        powers = sum(count for lower, count in distinct.items() if degree % lower == 0)
        distinct[degree] = math.comb(channels + degree - 1, degree) - powers
    return sum(distinct.values())


def exponents_up_to(channels: int, order: int) -> Array:
    """Every monomial of degree 1 to `order`: by degree, then with earlier channels first."""
    return np.array(
        [
            np.bincount(factors, minlength=channels)
            for degree in range(1, order + 1)
            for factors in itertools.combinations_with_replacement(range(channels), degree)
        ]
    )


def checked_order(order: object) -> int:
    if not isinstance(order, numbers.Integral) or not 1 <= int(order) <= HIGHEST_ORDER:
        raise ValueError(f"order must be a whole number from 1 to {HIGHEST_ORDER}, not {order!r}")
    return int(order)


def check_terms(terms: int) -> None:
    if terms > MOST_TERMS:
        raise ValueError(
            f"this expansion has {terms:,} terms, past the limit of {MOST_TERMS:,}; "
            "use a lower order or fewer centres"
        )


def substitution_matrix(exponents: Array, matrix: Array) -> Array:
    """The T for which `monomials(x @ matrix) == monomials(x) @ T`.

    `exponents` must hold every monomial of each degree from 1 to its highest.
    """
    index = {tuple(row): term for term, row in enumerate(exponents.tolist())}
    units = np.eye(exponents.shape[1], dtype=int)
    degrees = exponents.sum(axis=1)
    lower = np.flatnonzero(degrees < degrees.max())
    raised = [[index[tuple(row)] for row in (exponents[lower] + unit).tolist()] for unit in units]
    linear = [index[tuple(unit)] for unit in units]
    result = np.zeros((len(exponents), len(exponents)))
    for term in np.argsort(degrees, kind="stable"):
        axis = np.flatnonzero(exponents[term])[:1]
        if degrees[term] == 0:
            result[term, term] = 1
        elif degrees[term] == 1:
            result[linear, term] = matrix[:, axis[0]]
        else:
            parent = result[lower, index[tuple(exponents[term] - units[axis[0]])]]
            for channel, targets in enumerate(raised):
                result[targets, term] += matrix[channel, axis[0]] * parent
    return result


def product_plan(terms: Sequence[tuple[int, ...]], variables: int) -> dict[str, Array | int]:
    """How the kernels build these distinct products of variables, one multiplication a step.

    Each term is a sorted tuple of variable numbers. Term i lands in slot i; variables and partial
    products that are not terms take the slots after those.
    """
    slots = {term: slot for slot, term in enumerate(terms)}
    variable_slots = [slots.setdefault((variable,), len(slots)) for variable in range(variables)]
    depths: dict[tuple[int, ...], int] = {(variable,): 0 for variable in range(variables)} | {(): 0}
    steps: dict[tuple[int, ...], tuple[int, int, int]] = {}

    def build(term: tuple[int, ...]) -> int:
        if term not in depths:
            # Halves keep chains of dependent multiplications, and so rounding errors, short.
            cuts = sorted(range(1, len(term)), key=lambda cut: abs(2 * cut - len(term)))
            cut = min(cuts, key=lambda at: (term[:at] not in depths) + (term[at:] not in depths))
            left, right = build(term[:cut]), build(term[cut:])
            steps[term] = (slots.setdefault(term, len(slots)), left, right)
            depths[term] = 1 + max(depths[term[:cut]], depths[term[cut:]])
        return slots[term]

    for term in sorted(terms, key=len):
        build(term)
    return {
        "slots": len(slots),
        "constant": slots.get((), -1),
        "variables": np.array(variable_slots, np.int32),
        # Shallowest first, so that a product seldom waits for the one just before it.
        "products": np.array([steps[term] for term in sorted(steps, key=depths.__getitem__)], "i4"),
    }
