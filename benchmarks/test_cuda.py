"""The CUDA back end on a 24-megapixel device array. benchmarks/gpu.sh runs it and keeps the record.

Each timing includes the call from Python and the wait for the card.
"""

import os
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from itertools import cycle, islice

import numpy as np
import pytest

import respectra as rs
from benchmarks import yardsticks
from benchmarks.rivals import cuda as rivals
from benchmarks.timing import best_time
from tests.cuda.backend import cupy_or_skip, needs_gpu
from tests.support import datasets, synthetic
from tests.support.assertions import assert_precise

pytestmark = needs_gpu

SIZE, SIDE = (4000, 6000), 256
REPRESENTATIVES = 8192
# The flat search takes the same time for every pixel, so it is timed on one part in this many.
SEARCHED_PART = 24


@pytest.fixture(scope="module")
def cupy():
    return cupy_or_skip()


@cache
def scenes():
    """Square images and their cubes, and their source. A GPU machine often has no data set."""
    camera = synthetic.camera()
    if os.environ.get("RESPECTRA_DATA"):
        cubes = datasets.cave_cubes()
        return [camera.observe(cube) for cube in cubes], cubes, "CAVE scenes"
    from skimage import data

    cubes = [
        rs.reconstruct(photo[top : top + SIDE, left : left + SIDE])
        for photo in (data.astronaut(), data.chelsea(), data.coffee())
        for top in range(0, photo.shape[0] - SIDE + 1, SIDE // 2)
        for left in range(0, photo.shape[1] - SIDE + 1, SIDE // 2)
    ]
    # Real spectra are not a function of their colours.
    varied = [
        cube * (0.8 + 0.4 * synthetic.scene(SIDE, SIDE, seed=n)) for n, cube in enumerate(cubes)
    ]
    return [camera.observe(cube) for cube in cubes], varied, "scikit-image photographs"


@cache
def fitted(name):
    images, cubes = (arrays[::2] for arrays in scenes()[:2])
    if name == "lattice":
        return rs.bake(fitted("root-polynomial"))
    if name == "a++":
        colours = np.random.default_rng(0).permutation(np.reshape(images, (-1, 3)))
        representatives = fitted("polynomial").predict(colours[:REPRESENTATIVES])
        maps = np.tile(fitted("linear").coefficients, (REPRESENTATIVES, 1, 1))
        return rs.APlusPlus.from_parts(fitted("polynomial"), representatives, maps)
    estimator, options = {
        "linear": (rs.LinearRegression, {}),
        "polynomial": (rs.PolynomialRegression, {"order": 6}),
        "root-polynomial": (rs.RootPolynomialRegression, {}),
        "pixel-net": (rs.PixelNet, {"n_steps": 300}),
        "scene-net": (rs.SceneNet, {"n_steps": 300}),
    }[name]
    return estimator(camera=synthetic.camera(), **options).fit(images, cubes)


@pytest.fixture(scope="module")
def host_image(cupy):
    return yardsticks.mosaic(scenes()[0], SIZE)


@pytest.fixture(scope="module")
def image(cupy, host_image):
    return cupy.asarray(host_image)


@pytest.fixture(scope="module")
def out(cupy):
    return cupy.empty((*SIZE, 31), np.float32)


@pytest.fixture(scope="module")
def waited(cupy):
    return lambda queue_work: lambda: (queue_work(), cupy.cuda.Device().synchronize())


@pytest.fixture(scope="module")
def fill(out, waited):
    """Seconds for the quicker of the two ways to fill the output."""
    ways = (lambda: out.fill(1), lambda: out.data.memset_async(1, out.nbytes))
    return min(best_time(waited(way)) for way in ways)


@pytest.fixture
def predict(race, image, out, waited):
    """Times a model, and checks its last rows against the CPU."""

    def run(model, ties=0.0):
        row = race(waited(lambda: model.predict(image, out=out)))
        expected = model.predict(image[-8:].get(), **model.image_options(image))
        assert_precise(out[-8:].get(), expected, 2e-4, ties)
        row.note(scenes()[2])
        return row

    return run


@pytest.mark.parametrize(
    ("name", "target"), [("linear", 1.3), ("lattice", 1.3), ("pixel-net", 1.5), ("scene-net", 2.5)]
)
def test_against_a_fill(predict, fill, name, target):
    predict(fitted(name)).within("a device fill", fill, at_most=target)


def test_root_polynomial(predict, fill):
    predict(fitted("root-polynomial")).within("a device fill", fill)


def test_polynomial(cupy, predict, image, out, fill, waited):
    model = fitted("polynomial")
    row, stage = predict(model), model.program.stages[0]
    arithmetic = best_time(waited(rivals.multiply_adds(cupy, out.size * stage.rows)))
    row.within("the card's limit", max(arithmetic, fill * (1 + 3 / 31)), at_most=1.5)

    ours, flat = out[-8:].get(), (image.reshape(-1, 3), out.reshape(-1, 31))
    out.fill(0)
    tiles = (2**16, 2**19, 2**22)
    seconds = [best_time(waited(rivals.polynomial(cupy, stage, *flat, tile))) for tile in tiles]
    row.faster("CuPy", min(seconds), at_least=10)
    # The rival neither continues bright pixels linearly nor redoes any in float64.
    assert_precise(out[-8:].get(), ours, 1e-3, ties=0.2)


def test_a_plus_plus(cupy, predict, image, waited):
    model = fitted("a++")
    row = predict(model, ties=0.01)
    keys = fitted("polynomial").predict(image.reshape(-1, 3)[::SEARCHED_PART])
    units = cupy.asarray(model.program.stages[-1].directions.representatives, np.float32)
    units /= cupy.linalg.norm(units, axis=1, keepdims=True).clip(1e-30)
    libraries = [(cupy, keys, units)]
    if find_spec("torch") and (torch := import_module("torch")).cuda.is_available():
        libraries.append((torch, torch.from_dlpack(keys), torch.from_dlpack(units)))
    seconds = [
        best_time(waited(rivals.flat_search(*library, tile)))
        for library in libraries
        for tile in (2**10, 2**15)
    ]
    row.faster("a tiled matrix product with argmax", SEARCHED_PART * min(seconds), at_least=20)


@pytest.mark.parametrize(("dtype", "axis"), [(np.float16, -1), (np.float32, 0), (np.float16, 0)])
def test_other_outputs(cupy, race, image, fill, waited, dtype, axis):
    model, pixels = fitted("lattice"), cupy.ascontiguousarray(cupy.moveaxis(image, -1, axis))
    spectra = model.predict(pixels, dtype=dtype, channel_axis=axis)
    row = race(waited(lambda: model.predict(pixels, out=spectra, channel_axis=axis)))
    row.within("a device fill", fill * spectra.itemsize / 4)


def test_host_arrays(race, host_image):
    model = fitted("a++")
    spectra = model.predict(host_image, device="cuda")
    row = race(lambda: model.predict(host_image, out=spectra, device="cuda"))
    row.faster("the CPU", lambda: model.predict(host_image, out=spectra))


def test_relad_on_three_million_pixels(cupy, race):
    count = -(-3_000_000 // SIDE**2)
    images, cubes = (list(islice(cycle(arrays), count)) for arrays in scenes()[:2])
    model = rs.PolynomialRegression(6, loss="relad", max_samples=count * SIDE**2)
    model.fit(images[:2], cubes[:2], device="cuda")
    row = race(lambda: model.fit(images, cubes, device="cuda"), once=True)
    row.within("two seconds", 2.0, at_most=1)
    assert model.score(images[:4], cubes[:4]) > fitted("linear").score(images[:4], cubes[:4])
