"""The fitting kernels against the CPU's, which have their own tests against plain solutions."""

import numpy as np
import pytest

import respectra as rs
from respectra.runtime.features import Polynomial, Radial, RootPolynomial
from respectra.solvers import cuda_kernels
from respectra.solvers.batch import Batch
from respectra.solvers.compute import Compute
from respectra.solvers.design import Design, Penalty
from respectra.solvers.engine import engine_for
from respectra.solvers.local_maps import fit_local_maps
from respectra.solvers.losses import Guard
from tests.support import synthetic
from tests.support.assertions import assert_precise

DESIGNS = {
    "linear": lambda rgb: Design.linear(3),
    "polynomial": lambda rgb: Design.polynomial(rgb, 6),
    "past-shared-memory": lambda rgb: Design(Polynomial.complete(3, 9)),
    "root-polynomial": lambda rgb: Design.rotated(RootPolynomial.complete(3, 5), rgb),
    "radial": lambda rgb: Design(Radial(rgb[:10], np.full(10, 0.5))),
}


@pytest.fixture
def engines(cupy, monkeypatch):
    monkeypatch.setattr(cuda_kernels, "_FEWEST_SYSTEMS", 0)
    return engine_for(Compute(device="cuda")), engine_for(Compute())


def batch_of(count, bands=31, dtype=np.float32):
    spectra = synthetic.spectra(count, bands)
    rgb = synthetic.camera(3, bands).observe(spectra)
    spectra[::9, 2] = 0
    weights = np.random.default_rng(0).uniform(0.5, 2, count)
    return Batch(rgb.astype(dtype), spectra.astype(dtype), weights)


def guard_for(batch):
    return Guard(0.01, np.linalg.lstsq(batch.rgb, batch.spectra)[0].astype(float), (0.2, 1.5))


def assert_close(actual, expected, tolerance=1e-10):
    np.testing.assert_allclose(actual, expected, tolerance, 1e-13 * np.abs(expected).max())


def assert_same_passes(engines, batch, design, members=None):
    problems, bands = 1 if members is None else len(members), batch.spectra.shape[1]
    candidates = np.random.default_rng(1).normal(size=(problems, 3, design.terms, bands))
    gpu, cpu = (engine.pixels(batch, design, guard_for(batch), members) for engine in engines)
    for arguments in [(False,), (True,), (True, candidates[:, 0])]:
        actual, expected = gpu.accumulate(*arguments), cpu.accumulate(*arguments)
        assert expected.left_out.any() == arguments[0]
        for name in ("moments", "rhs", "mass", "left_out", "deviation", "brightness"):
            assert_close(getattr(actual, name), getattr(expected, name))
    assert_close(gpu.errors(candidates), cpu.errors(candidates))


@pytest.mark.parametrize("design", DESIGNS.values(), ids=DESIGNS)
def test_passes_for_every_design(engines, design):
    batch = batch_of(107)
    assert_same_passes(engines, batch, design(batch.rgb))


@pytest.mark.parametrize(("bands", "dtype"), [(9, np.float32), (40, np.float64), (64, np.float32)])
@pytest.mark.parametrize("scratch", [2**29, 2**17])
def test_parts_and_chunks(engines, monkeypatch, scratch, bands, dtype):
    monkeypatch.setattr(cuda_kernels, "_SCRATCH_BYTES", scratch)
    assert_same_passes(engines, batch_of(1001, bands, dtype), Design(Polynomial.complete(3, 2)))


@pytest.mark.parametrize(("pixels", "scratch"), [(200, 2**29), (900, 2**17), (200, 1)])
def test_many_problems(engines, monkeypatch, pixels, scratch):
    monkeypatch.setattr(cuda_kernels, "_SCRATCH_BYTES", scratch)
    members = np.random.default_rng(0).integers(0, pixels, (7, 45), np.int32)
    assert_same_passes(engines, batch_of(pixels), Design.linear(3), members)


@pytest.mark.parametrize("relative", [False, True])
@pytest.mark.parametrize("scratch", [2**29, 1])
def test_batched_ridge(engines, monkeypatch, scratch, relative):
    monkeypatch.setattr(cuda_kernels, "_SCRATCH_BYTES", scratch)
    batch, random = batch_of(300), np.random.default_rng(0)
    design, members = Design.polynomial(batch.rgb, 2), random.integers(0, 300, (3, 90), np.int32)
    gpu, cpu = engines
    equations = cpu.pixels(batch, design, Guard(0.01), members).accumulate(relative)
    each, path = random.uniform(0.1, 1, (3, 9, 31)), random.uniform(0.01, 10, (3, 4, 31))
    for penalty in (design.penalty(2.0), Penalty(None, np.ones(9))):
        assert_close(gpu.solve(equations, penalty, each), cpu.solve(equations, penalty, each), 1e-7)
        assert_close(gpu.path(equations, penalty, path), cpu.path(equations, penalty, path), 1e-7)


@pytest.mark.parametrize("loss", ["ls", "rels", "relad"])
def test_a_whole_fit_from_device_arrays(cupy, loss, monkeypatch):
    images, cubes = synthetic.pairs(4, size=(8, 12))
    # On so few pixels, rounding decides between RELAD's penalties, as it does between processors.
    options = {"loss": loss, "max_iter": 5, "penalty": 1e-4 if loss == "relad" else None}
    on_cpu = rs.PolynomialRegression(2, **options).fit(images, cubes)
    passes, start = [], cuda_kernels._Pass
    monkeypatch.setattr(cuda_kernels, "_Pass", lambda *a: passes.append(a) or start(*a))
    on_gpu = rs.PolynomialRegression(2, **options)
    on_gpu.fit(*(list(map(cupy.asarray, arrays)) for arrays in (images, cubes)))
    assert passes
    assert on_gpu.score(images, cubes) == pytest.approx(on_cpu.score(images, cubes), 1e-3)
    # Reweighting magnifies rounding, as much between the CPU's instruction sets as here.
    tolerance = 2e-2 if loss == "relad" else 1e-4
    assert_precise(on_gpu.predict(images[0]), on_cpu.predict(images[0]), tolerance)


def test_local_maps(engines):
    batch, members = batch_of(300), np.random.default_rng(0).integers(0, 300, (2, 5, 40))
    gpu, cpu = (
        fit_local_maps(batch, members[0], batch, members[1], floor=0.01, compute=compute)
        for compute in (Compute(device="cuda"), Compute())
    )
    assert_close(gpu.maps, cpu.maps, 1e-6)
