"""An image's overall brightness, from a small sample of its pixels."""

import math
from typing import Any

import numpy as np

from respectra.optics.encodings import decode
from respectra.runtime.backends import to_host

# Enough for the level to vary by a few percent, and few enough to take a fraction of a millisecond.
_MOST_SAMPLES = 2**14
# One lit pixel in this many is above the highlights, and one below the shadows. With a prime, an
# image of a round size keeps the same rank when it loses a few pixels.
_ONE_IN = 101
# The shadows show how much stray light there is. Far below the highlights, they are only noise.
_SHADOW_POWER, _DEEPEST_SHADOW = 1 / 3, 2.0**-10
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
    """A third of the way, in stops, from an image's highlights down to its shadows.

    Those are about the 99th and 1st percentiles of the L1 norms of its finite, lit pixels. So the
    level scales with the image, and a bad pixel between the two leaves it exactly as it was.

    `image` (..., channels) only needs `shape` and slicing; `index` picks one from a batch.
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
    ranks = [len(norms) // _ONE_IN, len(norms) - 1 - len(norms) // _ONE_IN]
    shadows, highlights = np.partition(norms, ranks)[ranks].tolist()
    return max(highlights * max(shadows / highlights, _DEEPEST_SHADOW) ** _SHADOW_POWER, _UNLIT)
