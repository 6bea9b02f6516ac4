"""One factor at a time, away from the standard image, for each kind of kernel."""

import numpy as np
import pytest
import skimage.data

import respectra as rs
from benchmarks import subjects, yardsticks
from benchmarks.rivals.compiled import numba_rival
from benchmarks.rivals.methods import RIVALS
from benchmarks.rivals.stages import numpy_rival
from benchmarks.timing import best_time
from respectra.optics.encodings import SRGB_TO_XYZ, decode
from respectra.optics.resampling import interpolation_matrix
from tests.support import synthetic

every_kernel = pytest.mark.parametrize("name", ["LR", "default", "PR"])
every_method = pytest.mark.parametrize("name", ["LR", "default", "PR", "RPR", "RBFN", *RIVALS])
# NumPy works in tiles, so its time per pixel is taken on this many and scaled.
_RIVAL_PIXELS, _SLOW_RIVAL_PIXELS = 2**19, 2**12

SIZES = {
    "24": (4, 6),
    "64x64": (64, 64),
    "512x512": (512, 512),
    "24MP": pytest.param((4000, 6000), marks=pytest.mark.slow),
    "100MP": pytest.param((10_000, 10_000), marks=pytest.mark.slow),
}
FORMS = {
    "uint8": lambda image: (image.clip(0, 1) * 255).astype(np.uint8),
    "uint16": lambda image: (image.clip(0, 1) * 65535).astype(np.uint16),
    "float64": lambda image: image.astype(np.float64),
    "planar": lambda image: np.moveaxis(np.moveaxis(image, -1, 0).copy(), 0, -1),
    "BGR": lambda image: image[..., ::-1].copy()[..., ::-1],
    "cropped": lambda image: np.pad(image, ((3, 3), (5, 6), (0, 0)))[3:-3, 5:-6],
}
CONTENT = {
    "photo": lambda shape: yardsticks.mosaic(
        [decode(skimage.data.astronaut(), "srgb") @ SRGB_TO_XYZ], shape[:2]
    ),
    "noise": lambda shape: np.random.default_rng(0).random(shape),
    "flat": lambda shape: np.full(shape, [0.3, 0.35, 0.2]),
    "near-black": lambda shape: np.random.default_rng(0).normal(1e-6, 1e-6, shape),
    "denormal": lambda shape: np.random.default_rng(0).random(shape) * 1e-39,
}


def compare(race, name, image, threads=None, fresh=False, encoding=None, least_numpy=1, model=None):
    """Time `predict`, against its limit and NumPy. Returns the row and the output."""
    model = model or subjects.model(name)
    out = model.predict(image, encoding=encoding)
    target = None if fresh else out
    row = race(lambda: model.predict(image, target, threads, encoding))
    row.within("limit", subjects.physical_limit(model, out, threads))
    rival = RIVALS.get(name, numpy_rival)(model)
    step = 1 + out[..., 0].size // (_SLOW_RIVAL_PIXELS if name in RIVALS else _RIVAL_PIXELS)
    part = image[::step] if name in RIVALS else image[: len(image) // step]
    seconds = best_time(lambda: rival(part, None if fresh else out[: len(part)]))
    row.faster("NumPy", seconds * len(image) / len(part), least_numpy)
    return row, out


def standard_run(model):
    image = subjects.input_for(model)
    out = model.predict(image)
    return lambda: model.predict(image, out=out)


@every_method
def test_one_pixel(race, name):
    model, pixel = subjects.model(name), np.float32([0.2, 0.3, 0.4])
    matrix = np.ones((3, 31), np.float32)
    race(lambda: model.predict(pixel)).within("matrix-vector product", lambda: pixel @ matrix, 3)


@every_method
@pytest.mark.parametrize("size", SIZES.values(), ids=SIZES)
def test_size(race, name, size):
    if size[0] > 4000 and name not in ("LR", "default", "PR", "A++"):
        pytest.skip("the largest size is for one method of each kind of kernel")
    model = subjects.model(name)
    image = yardsticks.mosaic([subjects.input_for(model)[100:1300, 100:1300]], size)
    row, out = compare(race, name, image, least_numpy=1 if size[0] >= 64 else None)
    if size == (512, 512) and name in ("default", "PR", "RPR", "RBFN", "A+"):
        rival = numba_rival(model)
        rival(image[:1])
        row.faster("numba", lambda: rival(image, out), 2)
    if size[0] > 512:
        scaled = best_time(standard_run(model)) * np.prod(size) / np.prod(yardsticks.STANDARD_SIZE)
        row.within("the standard image per pixel", scaled, 1.2)


@every_kernel
@pytest.mark.parametrize("form", FORMS)
def test_input_form(race, name, form):
    model = subjects.model(name)
    row, _ = compare(race, name, FORMS[form](subjects.input_for(model)), encoding="linear")
    row.within("float32", standard_run(model), 1.5)


@every_kernel
def test_fresh_output(race, name):
    model = subjects.model(name)
    row, out = compare(race, name, subjects.input_for(model), fresh=True)
    row.within("filling a fresh array", lambda: yardsticks.fill(np.empty_like(out)))


@every_kernel
@pytest.mark.parametrize("form", ["float16", "float64", "channels-first"])
def test_output_form(race, name, form):
    model = subjects.model(name)
    options = {"channel_axis": 0} if form == "channels-first" else {"dtype": form}
    image = np.moveaxis(subjects.input_for(model), -1, options.get("channel_axis", -1)).copy()
    out = model.predict(image, **options)
    row = race(lambda: model.predict(image, out=out, **options))
    row.within("limit", subjects.physical_limit(model, out))


@every_method
@pytest.mark.parametrize("content", CONTENT)
def test_content(race, name, content):
    model = subjects.model(name)
    # These two solve a small problem for each impossible colour, which noise is full of.
    size = (256, 256) if name in ("metamer-set", "bayesian") else yardsticks.STANDARD_SIZE
    image = CONTENT[content]((*size, 3)).astype(np.float32)
    compare(race, name, subjects.input_for(model, image))


@pytest.mark.parametrize("name", ["LinearRegression", "PolynomialRegression", "APlus", "PixelNet"])
@pytest.mark.parametrize(("channels", "bands"), [(4, 31), (16, 31), (3, 16), (3, 81), (3, 204)])
def test_channels_and_bands(race, name, channels, bands):
    camera, cube = synthetic.camera(channels, bands), yardsticks.standard_cube()
    stretch = interpolation_matrix(yardsticks.camera().wavelengths, camera.wavelengths)
    image = cube @ (stretch @ camera.sensitivities).astype(np.float32)
    model = getattr(rs, name)(camera=camera).fit(image[::9, ::9], cube[::9, ::9] @ stretch)
    compare(race, {"APlus": "A+"}.get(name, name), image, model=model)


@every_method
def test_one_thread(race, name):
    model = subjects.model(name)
    compare(race, name, subjects.input_for(model), threads=1, least_numpy=None)


@every_method
@pytest.mark.parametrize("narrower", rs.instruction_sets()[:-1])
def test_instruction_set(race, name, narrower):
    model, widest = subjects.model(name), rs.instruction_set()
    seconds = best_time(standard_run(model))
    rs.set_instruction_set(narrower)
    try:
        # NumPy's BLAS keeps the widest instructions, so it is no yardstick here.
        row, _ = compare(race, name, subjects.input_for(model), least_numpy=None)
    finally:
        rs.set_instruction_set(widest)
    row.within(widest, seconds, 2 if narrower == "avx2" else None)
