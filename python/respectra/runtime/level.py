"""An image's overall brightness, from a small sample of its pixels."""

import math
from typing import Any

import numpy as np

from respectra.optics.encodings import decode
from respectra.runtime.backends import to_host

# Enough for the level to vary by a few percent, and few enough to take a fraction of a millisecond.
_MOST_SAMPLES = 2**14
# The level has one lit pixel in this many above it. With a prime, an image of a round size keeps
# the same rank when it loses a few pixels.
_ONE_IN = 101
# With no lit pixel in the sample, whatever is lit counts as bright, at any exposure.
_UNLIT = 1e-30


def sample_slices(shape: tuple[int, ...]) -> tuple[slice, ...]:
    """The evenly spaced pixels of a (..., channels) image that `image_level` reads."""
    steps = [1] * (len(shape) - 1)
    allowed = float(_MOST_SAMPLES)
    # A short axis leaves more of the allowance to the others.
    for done, axis in enumerate(sorted(range(len(steps)), key=shape.__getitem__)):
        remaining = sorted(shape[:-1])[done:]
        if math.prod(remaining) > allowed:
            steps[axis] = math.ceil(shape[axis] / int(allowed ** (1 / len(remaining))))
        allowed /= max(math.ceil(shape[axis] / steps[axis]), 1)
    return tuple(slice(step // 2, None, step) for step in steps)


def image_level(
    image: Any, encoding: str | None = None, srgb: bool = False, index: tuple[int, ...] = ()
) -> float:
    """About the 99th percentile of the L1 norms of an image's finite, lit pixels.

    `image` (..., channels) only needs `shape` and slicing; `index` picks one from a batch. The
    level is one pixel's own norm, so it scales with the image, and a bad pixel below it leaves it
    exactly as it was.
    """
    sample = decode(
        to_host(image[index + sample_slices(image.shape[len(index) :])]), encoding, srgb
    )
    with np.errstate(over="ignore", invalid="ignore"):
        # Channel by channel, so that the order of the sum does not depend on the strides.
        norms = np.ravel(sum(np.abs(np.moveaxis(sample, -1, 0).astype(np.float32))))
    norms = norms[(norms > 0) & (norms < np.inf)]
    if not len(norms):
        return _UNLIT
    rank = len(norms) - 1 - len(norms) // _ONE_IN
    return max(float(np.partition(norms, rank)[rank]), _UNLIT)
