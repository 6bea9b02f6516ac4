import numpy as np


def pixel_errors(actual, expected):
    """Each pixel's largest difference, as a fraction of its largest expected band."""
    peaks = np.abs(expected).max(axis=-1)
    return np.abs(actual - expected).max(axis=-1) / np.maximum(peaks, 1e-30)


def assert_precise(actual, expected, tolerance=1e-4, ties=0.0):
    """The precision contract. `ties` is the share of pixels that a search may settle either way."""
    assert actual.shape == expected.shape
    errors = pixel_errors(actual, expected)
    assert np.mean(~(errors <= tolerance)) <= ties, f"largest error {errors.max():.3g}"
