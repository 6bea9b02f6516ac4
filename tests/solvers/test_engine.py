import pickle

import numpy as np
import pytest

import respectra as rs
from respectra.runtime.features import Radial, RootPolynomial
from respectra.solvers.batch import Batch
from respectra.solvers.design import Design
from respectra.solvers.engine import Engine
from respectra.solvers.losses import Guard
from tests.support import least_squares

DESIGNS = {
    "linear": lambda rgb: Design.linear(3),
    "polynomial": lambda rgb: Design.polynomial(rgb, 4),
    "root-polynomial": lambda rgb: Design.rotated(RootPolynomial.complete(3, 3), rgb),
    "radial": lambda rgb: Design(Radial(rgb[:7], np.full(7, 0.3))),
}


def weighted(count=333, bands=19):
    rgb, spectra = least_squares.table(count, bands=bands)
    return Batch(rgb, spectra, np.random.default_rng(0).uniform(0.5, 2, count))


def columns(design, rgb):
    features = design.features.evaluate(rgb)
    return features if design.rotation is None else features @ design.rotation


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=1e-8, atol=1e-11 * np.abs(expected).max())


@pytest.mark.parametrize("make", DESIGNS.values(), ids=DESIGNS)
@pytest.mark.parametrize("mode", ["absolute", "relative", "reweighted"])
def test_sums_match_numpy(instruction_set, make, mode):
    batch = weighted()
    batch.spectra[::10, 2] = 0
    design, truth = make(batch.rgb), batch.spectra
    pilot = np.linalg.lstsq(batch.rgb, truth)[0]
    norms = batch.rgb.sum(axis=1, keepdims=True)
    factors = norms / norms.clip(0.2, 1.5)
    features = columns(design, batch.rgb / factors) * factors
    scales = (batch.rgb @ pilot <= np.maximum(10 * truth, 0.02)) / np.maximum(truth, 0.02)
    current = np.linalg.lstsq(features, truth, rcond=1e-3)[0]
    errors = np.abs(features @ current - truth) * scales
    weights = (
        batch.weights[:, None]
        * {
            "absolute": np.ones_like(truth),
            "relative": scales**2,
            "reweighted": scales**2 / np.maximum(errors, 1e-6),
        }[mode]
    )

    pixels = Engine().pixels(batch, design, Guard(0.02, pilot, (0.2, 1.5)))
    sums = pixels.accumulate(mode != "absolute", current[None] if mode == "reweighted" else None)
    grams = np.broadcast_to(sums.moments[0][sums.index], (*sums.index.shape, truth.shape[1]))
    assert_close(grams, np.einsum("pi,pj,pb->ijb", features, features, weights))
    assert_close(sums.rhs[0], features.T @ (weights * truth))
    assert_close(sums.left_out[0], (weights == 0).sum(axis=0))
    assert_close(sums.brightness, (norms.min(), norms.max()))
    assert_close(pixels.errors(current[None, None])[0, 0], batch.weights @ errors)
    if mode == "reweighted":
        assert_close(sums.deviation[0], batch.weights @ errors)


def test_an_order_six_polynomial_needs_451_moments():
    pairs, index = Design.polynomial(weighted().rgb, 6).moments
    assert (len(pairs), index.shape) == (451, (83, 83))


def test_statistics_merge_however_the_pixels_were_cut():
    batch = weighted(5000)
    design = Design.polynomial(batch.rgb, 3)
    whole, first, second = (
        pickle.loads(pickle.dumps(Engine().pixels(part, design, Guard()).accumulate(True)))
        for part in (batch, batch[:1234], batch[1234:])
    )
    for name in ("moments", "rhs", "mass", "brightness"):
        assert_close(getattr(second + first, name), getattr(whole, name))


def test_threads_do_not_change_a_bit():
    batch = weighted(20_000)
    design = Design.polynomial(batch.rgb, 6)
    one, many = (Engine(n).pixels(batch, design, Guard()).accumulate(True) for n in (1, 5))
    np.testing.assert_array_equal(one.moments, many.moments)


def test_one_decomposition_serves_eighteen_decades(instruction_set):
    rgb, spectra = least_squares.table()
    design, engine = Design.polynomial(rgb, 6), Engine()
    equations = engine.pixels(Batch(rgb, spectra), design, Guard()).accumulate(True)
    penalties = np.logspace(-12, 6, 4)
    path = engine.path(equations, design.penalty(1.0), np.tile(penalties[:, None], (1, 1, 5)))
    plain = rs.polynomial_expansion(rgb, 6)
    for penalty, coefficients in zip(penalties, path[0], strict=True):
        expected = plain @ least_squares.ridge(plain, spectra, penalty, relative=True)
        np.testing.assert_allclose(columns(design, rgb) @ coefficients, expected, atol=1e-5)


def test_indices_outside_the_pixels_are_refused():
    for member in (-1, 333):
        with pytest.raises(ValueError, match="out of range"):
            Engine().pixels(weighted(), Design.linear(3), Guard(), np.array([[0, member]]))
