"""Each way in, against `predict` on the standard image."""

import subprocess
import sys

import numpy as np
import pytest

from benchmarks import subjects
from respectra.interop.c_api import handle_of
from tests.support.embedding import c_predict


@pytest.fixture(params=["default", "PR"])
def job(request):
    """A model, the standard image, and an output to reuse."""
    model = subjects.model(request.param)
    image = subjects.input_for(model)
    return model, image, model.predict(image)


def against_predict(race, job, function):
    """`function` must fill the job's output with the same bits."""
    model, image, out = job
    expected = out[::7, ::5].copy()
    out.fill(0)
    function()
    assert np.array_equal(out[::7, ::5], expected)
    race(function).within("predict", lambda: model.predict(image, out=out), 1.1)


def test_c(race, job):
    model, image, out = job
    handle = handle_of(model)
    against_predict(race, job, lambda: c_predict(handle.address, image, out))


def test_numba_rows(race, job):
    numba = pytest.importorskip("numba")

    @numba.njit(parallel=True)
    def by_row(model, image, out):
        for row in numba.prange(len(image)):
            model.predict(image[row], out[row])

    against_predict(race, job, lambda: by_row(*job))


def test_numba_pixels(race, job):
    numba = pytest.importorskip("numba")

    @numba.njit
    def by_pixel(model, pixels, spectrum):
        for pixel in pixels:
            model.predict(pixel, spectrum)

    model, image, out = job
    pixels = image[600]
    row = race(lambda: by_pixel(model, pixels, out[0, 0]))
    row.faster("predict on each pixel", lambda: [model.predict(pixel) for pixel in pixels])
    row.note(f"{1e9 * row.seconds / len(pixels):.0f} ns a pixel")


def test_buffers(race, job):
    model, image, out = job
    against_predict(race, job, lambda: model.predict(image.data, out=out.data))


def test_torch(race, job):
    torch = pytest.importorskip("torch")
    model, pixels, out = job[0], *map(torch.from_numpy, job[1:])
    against_predict(race, job, lambda: model.predict(pixels, out=out))


def test_torch_gradient(race, job):
    torch = pytest.importorskip("torch")
    model, image, _ = job
    crop = image[:512, :512].copy()
    pixels, weights = torch.tensor(crop, requires_grad=True), torch.ones(512, 512, model.bands)
    row = race(lambda: model.predict(pixels).backward(weights))
    row.within("predict alone", lambda: model.predict(crop))


def test_xarray(race, job):
    xr = pytest.importorskip("xarray")
    model, image, out = job
    pixels = xr.DataArray(image, {"y": np.arange(len(image))}, ["y", "x", "channel"])
    race(lambda: model.predict(pixels)).within("predict", lambda: model.predict(image), 1.1)
    assert np.array_equal(model.predict(pixels), out)


@pytest.mark.parametrize("finish", ["persist", "compute"])
def test_dask(race, job, finish):
    da = pytest.importorskip("dask.array")
    model, image, out = job
    pixels = da.from_array(image, (len(image) // 4, -1, -1), name=False)

    def nothing():
        def untouched(block):
            return np.empty((*block.shape[:2], model.bands), np.float32)

        return pixels.map_blocks(untouched, chunks=(*pixels.chunks[:2], model.bands), meta=out[:0])

    row = race(lambda: getattr(model.predict(pixels), finish)())

    def in_turn():
        model.predict(image)
        getattr(nothing(), finish)()

    row.within("(predict + an idle graph)", in_turn, 1.2)
    assert np.array_equal(model.predict(pixels), out)


def test_import(race):
    """In a new process that has imported NumPy."""
    code = "import numpy; from time import perf_counter as now; t = now(); import respectra"
    code += "; print(now() - t)"
    seconds = []
    row = race(lambda: seconds.append(float(subprocess.check_output([sys.executable, "-c", code]))))
    row.seconds = min(seconds)
    row.within("50 ms", 0.05, 1)
