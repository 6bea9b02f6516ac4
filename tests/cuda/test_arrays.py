"""CuPy arrays, CUDA tensors and host arrays through `predict`."""

import pickle
from contextlib import nullcontext
from types import SimpleNamespace

import numpy as np
import pytest

import respectra as rs
from respectra.runtime.cuda import launches, streaming
from tests.contracts.case import all_cases
from tests.cuda.backend import SHIM, skip_without_torch_on_gpu
from tests.support import synthetic
from tests.support.assertions import assert_precise
from tests.support.programs import random_pixels, random_program


@pytest.fixture
def model():
    return rs.Model()._adopt(random_program("polynomial"))


@pytest.mark.parametrize("case", all_cases(), ids=lambda case: case.name)
def test_every_model_answers_a_device_array(cupy, case):
    skip_without_torch_on_gpu(case.name)
    model = case.fitted()
    image = synthetic.camera().observe(synthetic.scene(9, 11, seed=99))
    planes = model.predict(cupy.asarray(np.moveaxis(image, -1, 0).copy()), channel_axis=0)
    assert isinstance(planes, cupy.ndarray)
    assert planes.flags.c_contiguous
    assert_precise(np.moveaxis(planes.get(), 0, -1), model.reference(image), ties=2 * case.ties)


def test_shapes(cupy, model):
    for leading in [(), (0,), (4, 0), (2, 3, 1, 5)]:
        pixels = random_pixels(*leading)
        for spectra in (
            model.predict(cupy.asarray(pixels)).get(),
            model.predict(pixels, device="cuda"),
        ):
            assert (spectra.shape, spectra.dtype) == ((*leading, 31), np.float32)
            np.testing.assert_allclose(spectra, model.predict(pixels), atol=1e-4)


def test_work_follows_the_callers_stream(cupy, model):
    pixels = random_pixels(70)
    for _ in range(2):
        with cupy.cuda.Stream(non_blocking=True):
            spectra = model.predict(cupy.asarray(pixels)).get()
        assert_precise(spectra, model.reference(pixels))


def test_work_follows_the_arrays_device(cupy, model):
    if cupy.cuda.runtime.getDeviceCount() < 2:
        pytest.skip("needs two GPUs")
    pixels = random_pixels(70)
    with cupy.cuda.Device(1):
        elsewhere = cupy.asarray(pixels)
    spectra = model.predict(elsewhere)
    assert (spectra.device.id, cupy.cuda.Device().id) == (1, 0)
    with spectra.device:
        np.testing.assert_array_equal(spectra.get(), model.predict(pixels, device="cuda:1"))
    with pytest.raises(ValueError, match="out is on cuda:0 and the pixels on cuda:1"):
        model.predict(elsewhere, out=cupy.empty((70, 31), np.float32))


def test_a_model_is_uploaded_once_and_still_pickles(cupy, model, monkeypatch):
    uploads, upload = [], launches.lasting_copy
    monkeypatch.setattr(launches, "lasting_copy", lambda x: uploads.append(x) or upload(x))
    pixels = random_pixels(40)
    spectra = model.predict(cupy.asarray(pixels)).get()
    model.predict(pixels, device="cuda")
    assert len(uploads) == 1
    twin = pickle.loads(pickle.dumps(model))
    np.testing.assert_array_equal(twin.predict(pixels, device="cuda"), spectra)


def test_mistakes_are_named(cupy, model):
    pixels, out = cupy.asarray(random_pixels(8)), cupy.empty((8, 34), np.float32)
    with pytest.raises(TypeError, match="out must be on the GPU"):
        model.predict(pixels, out=np.empty((8, 31), np.float32))
    with pytest.raises(ValueError, match="overlaps"):
        model.predict(out[:, :3], out=out[:, :31])
    model.predict(out[:, :3], out=out[:, 3:])
    with pytest.raises(ValueError, match="on cuda:0, not cpu"):
        model.predict(pixels, device="cpu")
    with pytest.raises(ValueError, match="there is no cuda:99"):
        model.predict(random_pixels(8), device="cuda:99")
    with pytest.raises(TypeError, match="int32"):
        model.predict(cupy.empty((8, 3), np.int32))


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("tile_pixels", [7, 50, 400])
def test_host_arrays_stream_through_tiles(cupy, model, monkeypatch, tile_pixels, threads):
    pixels = random_pixels(2, 9, 20)[:, ::-1, 1:]
    expected = model.predict(cupy.asarray(pixels.copy())).get()
    monkeypatch.setattr(streaming, "_TILE_BYTES", tile_pixels * 4 * 34)
    options = {"device": "cuda", "threads": threads}
    np.testing.assert_array_equal(model.predict(pixels.astype(">f4"), **options), expected)
    planes = model.predict(np.moveaxis(pixels, -1, 1), channel_axis=1, dtype=np.float16, **options)
    np.testing.assert_array_equal(np.moveaxis(planes, 1, -1), expected.astype(np.float16))


@pytest.fixture
def torch_on_gpu(cupy, monkeypatch):
    """PyTorch, a way to put an array on the GPU, and a side stream. On the shim, all pretend."""
    torch = pytest.importorskip("torch")
    if not SHIM:
        if not torch.cuda.is_available():
            pytest.skip("this PyTorch has no CUDA")
        with torch.cuda.stream(torch.cuda.Stream()):
            yield torch, lambda array: torch.from_numpy(array).cuda()
        return
    from respectra.interop import cuda_tensors

    stream = cupy.cuda.Stream()
    monkeypatch.setattr(torch.Tensor, "is_cuda", True)
    monkeypatch.setattr(torch.cuda, "device", nullcontext)
    monkeypatch.setattr(
        torch.cuda, "current_stream", lambda: SimpleNamespace(cuda_stream=stream.ptr)
    )
    monkeypatch.setattr(torch.Tensor, "cpu", lambda tensor: stream.synchronize() or tensor)
    monkeypatch.setattr(cuda_tensors, "selected", lambda device: cupy.cuda.Device())
    yield torch, torch.from_numpy


def test_tensors(torch_on_gpu, model):
    torch, to_gpu = torch_on_gpu
    pixels = random_pixels(2, 5, 7)
    tensor = to_gpu(pixels)
    spectra = model.predict(tensor)
    assert (type(spectra), spectra.device) == (torch.Tensor, tensor.device)
    assert_precise(spectra.cpu().numpy(), model.reference(pixels))

    out = to_gpu(np.zeros((2, 31, 5, 7), np.float16))
    assert model.predict(tensor.permute(0, 3, 1, 2), out=out, channel_axis=1) is out
    assert torch.equal(out.cpu(), spectra.cpu().permute(0, 3, 1, 2).half())

    coarse = tensor.bfloat16()
    assert torch.equal(model.predict(coarse).cpu(), model.predict(coarse.float()).cpu())
    with pytest.raises(TypeError, match="bfloat16"):
        model.predict(tensor, out=spectra.bfloat16())


def test_uncertainty_comes_back_as_tensors(torch_on_gpu):
    torch, to_gpu = torch_on_gpu
    pixels, model = random_pixels(40), rs.default_model()
    _, uncertainty = model.predict(to_gpu(pixels), return_uncertainty=True)
    assert isinstance(uncertainty.flags, torch.Tensor)
    expected = model.predict(pixels, return_uncertainty=True)[1]
    assert_precise(uncertainty.upper.cpu().numpy(), expected.upper)


def test_fit_takes_tensors(torch_on_gpu):
    _, to_gpu = torch_on_gpu
    images, cubes = synthetic.pairs(2, size=(12, 16))
    tensors = [list(map(to_gpu, arrays)) for arrays in (images, cubes)]
    fitted = rs.LinearRegression().fit(*tensors)
    assert_precise(
        fitted.predict(images[0]), rs.LinearRegression().fit(images, cubes).predict(images[0])
    )
