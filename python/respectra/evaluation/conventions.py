"""The scores that the thesis, the NTIRE challenges and MST++ publish, each in its own units."""

import math
from typing import Any

import numpy as np

from respectra._types import Array
from respectra.optics.camera import Camera
from respectra.runtime.errors import checked_pair, compare, decibels

CONVENTIONS = ("thesis", "ntire2020", "ntire2022", "mst++")

_TWELVE_BITS = 4095
_MST_BORDER = 128
_SAMPLES_PER_CLUSTER = 32


def scores(
    truth: Any,
    estimate: Any,
    convention: str = "thesis",
    *,
    peak: float = 1.0,
    camera: Any = None,
    clusters: int = 1000,
    mask: Any = None,
) -> dict[str, float]:
    """One image's scores under a named convention. `peak` is the data's full scale.

    - "thesis": `mrae_percent`; `rmse` per pixel, on a scale of 0 to 4095; `angular_error` in
      degrees; `psnr`.
    - "ntire2020": `mrae`; `rmse` as one root over the cube; `cluster_mrae`, the mean over
      `clusters` groups of like spectra (0 skips it); `back_projection_mrae`, given a `camera`.
    - "ntire2022": those, `psnr`, and `sam`, the mean angle in radians.
    - "mst++": `mrae`, `rmse`, and `psnr` after clipping to full scale, less a 128-pixel border.

    `left_out` counts the entries with no positive truth, where the originals give infinity.
    """
    if convention not in CONVENTIONS:
        raise ValueError(f"unknown convention {convention!r}; choose from {', '.join(CONVENTIONS)}")
    truth, estimate, mask = checked_pair(truth, estimate, mask)
    if convention == "mst++":
        truth, estimate, mask = _centres(truth, estimate, mask)
    errors = compare(truth, estimate, ("mrae", "mse", "rmse", "angular_error"), mask=mask)
    mrae, mean_square = errors["mrae"].mean, errors["mse"].mean
    psnr = decibels(mean_square, peak)
    found = {"mrae": mrae, "rmse": math.sqrt(mean_square)}
    if convention == "thesis":
        found = {
            "mrae_percent": 100 * mrae,
            "rmse": errors["rmse"].mean * _TWELVE_BITS / peak,
            "angular_error": errors["angular_error"].mean,
            "psnr": psnr,
        }
    elif convention == "mst++":
        clipped = compare(truth.clip(0, peak), estimate.clip(0, peak), ["mse"], mask=mask)
        found["psnr"] = decibels(clipped["mse"].mean, peak) if math.isfinite(psnr) else psnr
    else:
        if convention == "ntire2022":
            found |= {"psnr": psnr, "sam": math.radians(errors["angular_error"].mean)}
        if camera is not None:
            true_colours, colours = map(Camera.of(camera).observe, (truth, estimate))
            found["back_projection_mrae"] = compare(true_colours, colours, mask=mask)["mrae"].mean
        if clusters:
            finite = math.isfinite(mrae)
            found["cluster_mrae"] = (
                _cluster_mrae(truth, estimate, mask, clusters) if finite else mrae
            )
    return found | {"left_out": errors["mrae"].left_out}


def _centres(
    truth: Array, estimate: Array, mask: Array | None
) -> tuple[Array, Array, Array | None]:
    if truth.ndim != 3 or min(truth.shape[:2]) <= 2 * _MST_BORDER:
        raise ValueError(
            f"MST++ drops a {_MST_BORDER}-pixel border, which leaves nothing of shape "
            f"{truth.shape}; pass one larger (rows, columns, bands) image"
        )
    centre = (slice(_MST_BORDER, -_MST_BORDER),) * 2
    return truth[centre], estimate[centre], None if mask is None else mask[centre]


def _cluster_mrae(truth: Array, estimate: Array, mask: Array | None, clusters: int) -> float:
    """Each shape of spectrum counts once, however much of the image it covers."""
    from respectra.solvers.kmeans import kmeans
    from respectra.solvers.neighbours import nearest

    errors: Any = compare(truth, estimate, ["mrae"], mask=mask, per_pixel=True)["mrae"].map
    scored = ~np.isnan(errors)
    shapes = truth[scored] / np.linalg.norm(truth[scored], axis=-1, keepdims=True)
    random = np.random.default_rng(0)
    sample = shapes[random.permutation(len(shapes))[: _SAMPLES_PER_CLUSTER * clusters]]
    labels = nearest(kmeans(sample, clusters, random_state=random), shapes)
    counts = np.bincount(labels)
    return float(np.mean(np.bincount(labels, errors[scored])[counts > 0] / counts[counts > 0]))
