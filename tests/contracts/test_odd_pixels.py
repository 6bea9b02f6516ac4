import numpy as np
import pytest


def test_black_and_slightly_negative_pixels_are_finite(model, image):
    image[0, :5] = [[0, 0, 0], [-0.01, 0.2, 0.3], [0.5, -0.02, 0], [-1e-3] * 3, [1e-42] * 3]
    assert np.isfinite(model.predict(image)).all()
    assert np.isfinite(model.predict(np.zeros_like(image))).all()


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
def test_a_bad_pixel_spoils_only_itself(model, image, bad):
    options = model.image_options(image)
    clean = model.predict(image, **options)
    image[10, 14, 1] = bad
    spectra = model.predict(image, **options)
    assert np.isnan(spectra[10, 14]).all()
    rows, columns = np.indices(image.shape[:2])
    far = np.maximum(abs(rows - 10), abs(columns - 14)) > model.halo
    np.testing.assert_array_equal(spectra[far], clean[far])
    assert np.isfinite(model.predict(image)[far]).all()


def test_any_bit_pattern_leaves_its_neighbours_alone(pixel_model, image, instruction_set):
    pixels = image.reshape(-1, 3)
    clean = pixel_model.predict(pixels)
    patterns = np.random.default_rng(0).integers(0, 2**32, pixels[::2].shape, np.uint32)
    pixels[::2] = patterns.view(np.float32)
    pixels[:6:2] = [[3e38] * 3, [3e38, -3e38, 3e38], [1e-38, 0, 0]]
    np.testing.assert_array_equal(pixel_model.predict(pixels)[1::2], clean[1::2])
