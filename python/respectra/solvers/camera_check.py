"""The camera behind a training set, for methods that rest on its sensitivities."""

import numpy as np

from respectra._types import Array
from respectra.optics.camera import Camera
from respectra.solvers.training_set import TrainingSet

# Noise and calibration error stay well below this; another scale, light or encoding does not.
_MOST_MISMATCH = 0.2


def sensitivities_for(training: TrainingSet, camera: Camera | None) -> Array:
    """The camera's (bands, channels) sensitivities, if they explain the training colours.

    Without a camera, they are estimated from the pairs by least squares.
    """
    sample = training.preview
    norms = np.abs(sample.rgb).sum(axis=1, keepdims=True, dtype=float)
    if camera is None:
        return np.linalg.lstsq(sample.spectra.astype(float), sample.rgb, rcond=1e-6)[0]
    misses = np.abs(camera.observe(sample.spectra) - sample.rgb).sum(axis=1, keepdims=True)
    # Bright pixels count for more, since dark ones may be mostly noise.
    mismatch = float(np.median((misses / norms)[norms >= np.median(norms)]))
    if mismatch > _MOST_MISMATCH:
        raise ValueError(
            f"the training colours differ from camera.observe(spectra) by {mismatch:.0%}, and this "
            "method relies on the camera; give one that includes the light, gain and white balance"
        )
    return camera.sensitivities
