import numpy as np
import pytest

from tests.support import synthetic
from tests.support.assertions import assert_precise


def test_any_leading_shape(pixel_model, image):
    flat = image.reshape(-1, 3)[:120]
    expected = pixel_model.predict(flat)
    assert (expected.shape, expected.dtype) == ((120, 31), np.float32)
    for leading in [(10, 12), (2, 3, 4, 5), (1, 120, 1)]:
        spectra = pixel_model.predict(flat.reshape(*leading, 3))
        np.testing.assert_array_equal(spectra, expected.reshape(*leading, 31), strict=True)
    np.testing.assert_array_equal(pixel_model.predict(flat[7]), expected[7], strict=True)
    np.testing.assert_array_equal(pixel_model.predict(flat[7].tolist()), expected[7], strict=True)


def test_empty_input(model):
    for leading in [(0, 5), (4, 0)] + [(0,)] * model.per_pixel:
        assert model.predict(np.empty((*leading, 3), np.float32)).shape == (*leading, 31)


def test_any_strides(model, image):
    expected = model.predict(image)
    padded = np.zeros((25, 70, 4), np.float32)
    padded[2:23, 5:63:2, :3] = image
    views = [
        np.asfortranarray(image),
        image[::-1, ::-1, ::-1].copy()[::-1, ::-1, ::-1],
        np.moveaxis(np.moveaxis(image, -1, 0).copy(), 0, -1),
        padded[2:23, 5:63:2, :3],
        image.astype(">f4"),
    ]
    for view in views:
        np.testing.assert_array_equal(model.predict(view), expected)


def test_channels_first(model, image):
    planes = model.predict(np.moveaxis(image, -1, 0).copy(), channel_axis=0)
    assert planes.flags.c_contiguous
    np.testing.assert_array_equal(planes, np.moveaxis(model.predict(image), -1, 0))


@pytest.mark.parametrize("dtype", [np.float16, np.float64])
def test_output_types(model, image, dtype):
    spectra = model.predict(image, dtype=dtype)
    assert spectra.dtype == dtype
    assert_precise(spectra, model.predict(image), 1e-3 if dtype == np.float16 else 1e-6)
    out = np.empty_like(spectra)
    assert model.predict(image, out=out) is out
    np.testing.assert_array_equal(out, spectra)


def test_other_channel_counts_and_grids(case):
    for channels, bands in [(3, 9), *((count, 40) for count in case.other_channels)]:
        model = case.fit(channels, bands)
        camera = synthetic.camera(channels, bands)
        image = camera.observe(synthetic.scene(9, 11, bands, seed=99))
        np.testing.assert_array_equal(model.wavelengths, camera.wavelengths)
        for pixels in (image, image.astype(np.float64) * 0.999):
            assert_precise(model.predict(pixels), model.reference(pixels), ties=2 * case.ties)
