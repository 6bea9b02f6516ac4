"""Every kernel against the float64 reference, at the sizes where its paths change."""

from dataclasses import replace

import numpy as np
import pytest

from respectra.optics.encodings import decode
from respectra.runtime import backends, reference
from respectra.runtime.cuda import launches
from respectra.runtime.directions import Directions
from respectra.runtime.features import Polynomial
from respectra.runtime.program import Program
from respectra.runtime.stages.projection import Projection
from respectra.runtime.stages.route import Route
from tests.cuda.backend import needs_gpu
from tests.support import synthetic
from tests.support.assertions import assert_precise
from tests.support.programs import KINDS, random_pixels, random_program
from tests.support.searches import assert_nearest


@pytest.fixture
def run(cupy):
    return lambda program, pixels, **options: backends.run(
        program, cupy.asarray(pixels), **options
    ).get()


def two_stages(bands=31, count=300):
    random = np.random.default_rng(2)
    directions = Directions(random.normal(size=(count, bands)))
    route = Route.of(directions, random.uniform(size=(count, 3, 31)), follows=True)
    return random_program("polynomial", bands).then(route)


@pytest.mark.parametrize("bands", [1, 16, 31, 32, 33, 81])
@pytest.mark.parametrize("kind", KINDS)
def test_every_kind(run, kind, bands):
    program, pixels = random_program(kind, bands), random_pixels(101)
    assert_precise(run(program, pixels, level=0.7), reference.run(program, pixels, 0.7))


@pytest.mark.parametrize("kind", ["linear", "polynomial", "lattice"])
def test_brightness_range_and_skip(run, kind):
    program, pixels = random_program(kind).continued(0.8, 1.5), random_pixels(70)
    skipping = Program.of(replace(program.stages[0], skip=np.ones((3, 31))))
    for variant in (program, skipping):
        assert_precise(run(variant, pixels), reference.run(variant, pixels))


@pytest.mark.parametrize(("channels", "order"), [(1, 6), (3, 4), (3, 7), (8, 4), (32, 1), (32, 2)])
def test_polynomials_of_any_size(run, channels, order):
    features = Polynomial.complete(channels, order)
    table = np.random.default_rng(0).normal(size=(features.terms, 40))
    program = Program.of(Projection(features=features, table=table))
    pixels = random_pixels(70, channels=channels)
    assert_precise(run(program, pixels), reference.run(program, pixels))


def test_a_polynomial_with_a_constant_and_missing_terms(run):
    random = np.random.default_rng(0)
    exponents = np.vstack([random.permutation(Polynomial.complete(3).exponents)[:40], [0, 0, 0]])
    features = Polynomial(exponents, random.normal(size=(3, 3)).astype(np.float32))
    program = Program.of(Projection(features=features, table=random.normal(size=(41, 31))))
    assert_precise(run(program, random_pixels(70)), reference.run(program, random_pixels(70)))


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
@pytest.mark.parametrize(("channels", "order"), [(3, 3), (3, 6), (8, 4)])
def test_cancelling_terms_are_redone_in_float64(run, channels, order, dtype):
    features = Polynomial.complete(channels, order)
    table = np.zeros((features.terms, 35))
    # 1e6 x (first - second)^2, which nearly equal channels leave to the last digits.
    for powers, factor in [((2, 0), 1e6), ((1, 1), -2e6), ((0, 2), 1e6)]:
        table[(features.exponents == np.pad(powers, (0, channels - 2))).all(axis=1)] = factor
    program = Program.of(Projection(features=features, table=table / 100))
    pixels = random_pixels(150, channels=channels)
    pixels[::3, 1] = pixels[::3, 0] + 1e-3
    spectra = run(program, pixels, dtype=dtype)
    assert_precise(spectra, reference.run(program, pixels), 1e-3 if dtype == np.float16 else 1e-4)


@pytest.mark.parametrize(
    ("count", "dimensions"), [(1, 5), (200, 3), (17, 2), (300, 31), (5000, 31), (300, 70)]
)
def test_the_search_is_exact(run, count, dimensions):
    spectra = synthetic.spectra(count + 100, dimensions)
    representatives, keys = spectra[:count], spectra[count:]
    keys[0], keys[1], keys[2] = 0, representatives[-1] * 1e20, -keys[2]
    route = Route.of(Directions(representatives), np.zeros((count, 1, 1)), follows=True).labeller()
    labels = run(Program.of(route), np.ones((100, 1), np.float32), context=keys)[:, 0].astype(int)
    assert labels[0] == 0
    assert_nearest(labels, representatives, keys)


@pytest.mark.parametrize("bands", [9, 31, 40])
def test_stages_feed_each_other_in_chunks(run, bands, monkeypatch):
    program, pixels = two_stages(bands), random_pixels(3, 50)
    pixels[1, 7, 2] = np.inf
    whole = run(program, pixels)
    assert np.isnan(whole[1, 7]).all()
    assert_precise(np.nan_to_num(whole), np.nan_to_num(reference.run(program, pixels)))
    monkeypatch.setattr(launches, "_SCRATCH_BYTES", 9000)
    np.testing.assert_array_equal(run(program, pixels), whole)


@pytest.mark.parametrize("encoding", ["linear", "srgb"])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float16, np.float32, np.float64])
def test_input_types(run, dtype, encoding):
    program, top = random_program("linear"), np.iinfo(dtype).max if dtype().dtype.kind == "u" else 1
    stored = (random_pixels(70).clip(0, 1) * top).astype(dtype)
    expected = reference.run(program, decode(stored, encoding))
    assert_precise(run(program, stored, encoding=encoding), expected, 1e-5)


LAYOUTS = {
    "dense": lambda make, n: make((9, 16, n)),
    "planar": lambda make, n: np.moveaxis(make((n, 9, 16)), 0, -1),
    "cropped": lambda make, n: make((12, 20, n + 2))[2:11, 3:19, 1:-1],
    "reversed": lambda make, n: make((9, 16, n))[::-1, ::-1, ::-1],
    "transposed": lambda make, n: make((n, 16, 9)).T,
    "offset": lambda make, n: make((9 * 16 * n + 1,))[1:].reshape(9, 16, n),
}


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_any_strides_in_and_out(cupy, run, layout, dtype):
    program, wholes = random_program("lattice"), []

    def blank(shape):
        wholes.append(cupy.asarray(np.zeros(shape, dtype)))
        return wholes[-1]

    pixels = layout(lambda shape: cupy.asarray(random_pixels(*shape[:-1], channels=shape[-1])), 3)
    out = layout(blank, 31)
    assert backends.run(program, pixels, out=out) is out
    np.testing.assert_array_equal(out.get(), run(program, pixels.get()).astype(dtype))
    assert np.count_nonzero(wholes[0].get()) == np.count_nonzero(out.get())


def test_runs_of_tiles_in_a_large_image(run):
    program, pixels = random_program("linear", 3), random_pixels(2 * 8192 * 32 + 45)
    assert_precise(run(program, pixels), pixels @ program.stages[0].table)


@needs_gpu
@pytest.mark.parametrize("kind", ["lattice", "polynomial"])
def test_a_cube_past_two_to_the_31_values(cupy, run, kind):
    if cupy.cuda.Device().mem_info[0] < 2**33:
        pytest.skip("needs 8 GB of free GPU memory")
    program, row = random_program(kind), random_pixels(10_000)
    image = cupy.broadcast_to(cupy.asarray(row), (10_000, 10_000, 3)).copy()
    spectra = backends.run(program, image, dtype=np.float16)
    expected = run(program, row, dtype=np.float16)
    for number in (0, 6927, 6928, 9999):
        np.testing.assert_array_equal(spectra[number].get(), expected)
