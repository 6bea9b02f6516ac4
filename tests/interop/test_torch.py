import pickle
import sys
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import respectra as rs
from respectra.optics.encodings import srgb_to_linear
from respectra.runtime import reference
from tests.support import synthetic
from tests.support.embedding import Blurring, model_of
from tests.support.programs import KINDS, random_pixels, random_program

torch = pytest.importorskip("torch")

from respectra.interop.torch import Reconstruct  # noqa: E402


def test_tensors_come_back_as_tensors(photo):
    tensor = torch.from_numpy(photo)
    assert torch.equal(rs.reconstruct(tensor), torch.from_numpy(rs.reconstruct(photo)))
    assert rs.reconstruct(tensor, dtype=torch.float16).dtype == torch.float16
    coarse = (tensor / 255).bfloat16()
    assert torch.equal(rs.reconstruct(coarse), rs.reconstruct(coarse.float()))
    spectra, uncertainty = rs.reconstruct(tensor, return_uncertainty=True)
    assert (uncertainty.lower <= spectra).all()
    assert (uncertainty.flags.dtype, uncertainty.flags.shape) == (torch.uint8, (21, 29))


@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
def test_channels_first_batches(regression, image, layout):
    images = np.stack([image, image / 2])
    batch = torch.from_numpy(images).permute(0, 3, 1, 2).contiguous(memory_format=layout)
    layer = pickle.loads(pickle.dumps(Reconstruct(regression)))
    assert_array_equal(layer(batch).permute(0, 2, 3, 1), regression.predict(images))
    out = torch.zeros(31, 21, 29)
    assert layer(batch[1], out=out) is out
    assert torch.equal(out, layer(batch)[1])


def test_autograd_notices_a_reused_out(regression, image):
    pixels, weight = torch.from_numpy(image), torch.ones((), requires_grad=True)
    out = regression.predict(pixels)
    loss = (out * weight).sum()
    regression.predict(pixels / 2, out=out)
    with pytest.raises(RuntimeError, match="inplace"):
        loss.backward()


def assert_gradient_matches(model, function, pixels, **options):
    """Against central differences of the float64 `function`, which shares no code with it."""
    weights = np.random.default_rng(2).normal(size=(len(pixels), model.bands))
    tensor = torch.tensor(pixels.T, requires_grad=True)
    spectra = model.predict(tensor, channel_axis=0, **options)
    assert_array_equal(spectra.detach().T, model.predict(pixels, **options))
    spectra.backward(torch.tensor(weights.T))
    steps = 1e-7 * np.eye(model.channels)
    slopes = [
        ((function(pixels + h) - function(pixels - h)) * weights).sum(1) / 2e-7 for h in steps
    ]
    assert_allclose(tensor.grad, slopes, rtol=1e-4, atol=1e-5 * np.abs(slopes).mean())


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("variant", ["plain", "continued", "srgb"])
def test_gradients(kind, variant):
    program = random_program(kind, bands=5)
    if variant == "continued":
        stage = replace(program.stages[0], skip=np.ones((3, 5)), brightness=(1, 2))
        program = rs.Program.of(stage)
    decode, encoding = (srgb_to_linear, "srgb") if variant == "srgb" else (np.asarray, None)
    pixels = random_pixels(60).astype(float)
    assert_gradient_matches(
        model_of(program), lambda x: reference.run(program, decode(x)), pixels, encoding=encoding
    )


def test_gradients_of_fitted_models_over_many_blocks(regression, scene_net, image, monkeypatch):
    monkeypatch.setattr("respectra.interop.torch_gradients._HOST_BLOCK_VALUES", 2000)
    pixels = image.reshape(-1, 3)[::5].astype(float)
    for model in (regression, rs.default_model()):
        assert_gradient_matches(model, model.reference, pixels)
    assert_gradient_matches(scene_net, lambda x: scene_net.reference(x, 0.7), pixels, level=0.7)


@pytest.mark.parametrize("kind", KINDS)
def test_odd_pixels_have_finite_gradients(kind):
    odd = [[0, 0, 0], [0.5, 0, 0.2], [-0.1, 0.3, 0.2], [np.nan, 1, 1], [1, np.inf, 1]]
    pixels = torch.tensor(odd, requires_grad=True)
    model_of(random_program(kind)).predict(pixels).sum().backward()
    assert pixels.grad.isfinite().all()
    assert pixels.grad.any(dim=1).tolist()[1:] == [True, True, False, False]


def test_a_gradient_is_right_or_refused(regression, scene_net, image):
    pixels = torch.tensor(image, requires_grad=True)
    routed = rs.APlus.from_parts(np.eye(3), np.ones((3, 3, 31)))
    for model, cause in [
        (routed, "bake"),
        (scene_net, "fixed level"),
        (Blurring(), "than the pixel"),
    ]:
        spectra = model.predict(pixels)
        with pytest.raises(ValueError, match=cause):
            spectra.sum().backward()
    with pytest.raises(ValueError, match="no gradient"):
        regression.predict(pixels, out=torch.empty(21, 29, 31))
    with pytest.raises(TypeError, match="bfloat16"):
        regression.predict(pixels.detach(), out=torch.empty(21, 29, 31, dtype=torch.bfloat16))
    with pytest.raises(TypeError, match=r"\.cpu\(\)"):
        regression.predict(pixels.to("meta"))


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_forked_data_loader_workers():
    layer, images = Reconstruct(), torch.rand(4, 3, 160, 160, generator=torch.manual_seed(0))
    expected = layer(images)
    loader = torch.utils.data.DataLoader(
        images,
        batch_size=2,
        collate_fn=lambda items: layer(torch.stack(items)),
        num_workers=2,
        multiprocessing_context="fork",
        timeout=120,
    )
    assert torch.equal(torch.cat(list(loader)), expected)


def test_fit_takes_tensors(regression, image):
    rgb, cubes = (torch.tensor(np.stack(part), requires_grad=True) for part in synthetic.pairs())
    fitted = rs.PolynomialRegression(order=3, camera=synthetic.camera()).fit(rgb, cubes)
    assert_array_equal(fitted.predict(image), regression.predict(image))
