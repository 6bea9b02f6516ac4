import numpy as np
import pytest

from respectra.runtime.level import image_level, sample_slices


def image(shape=(40, 50, 3)):
    return np.random.default_rng(0).random(shape, np.float32)


@pytest.mark.parametrize("shape", [(40, 50, 3), (700, 900, 3), (2, 90_000, 3), (200_000, 3)])
def test_it_lies_between_the_percentiles_of_a_bounded_sample(shape):
    pixels = image(shape)
    low, high = np.percentile(pixels.sum(axis=-1), [1, 99])
    assert image_level(pixels) == pytest.approx(np.cbrt(low * high**2), rel=0.03)
    assert min(pixels.size // 3, 2**12) <= pixels[sample_slices(shape)].size // 3 <= 2**14


@pytest.mark.parametrize("bad", [np.nan, np.inf, 0])
def test_a_bad_pixel_leaves_it_exactly_as_it_was(bad):
    pixels = image()
    before = image_level(pixels)
    pixels[5, 7] = bad
    assert image_level(pixels) == before


def test_shadows_that_are_only_noise_count_as_ten_stops_down():
    pixels = np.ones((100, 1), np.float32)
    pixels[:50] = 1e-20
    assert image_level(pixels) == pytest.approx(2 ** (-10 / 3))


def test_padding_and_masked_regions_do_not_count():
    pixels = image()
    assert image_level(np.vstack([pixels, 0 * pixels, np.nan * pixels])) == image_level(pixels)


def test_integers_are_decoded():
    codes = np.full((4, 4, 3), 128, np.uint8)
    assert image_level(codes, srgb=True) == pytest.approx(3 * 0.2159, rel=1e-3)
