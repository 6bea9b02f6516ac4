"""Everything that is measured on one estimate of one scene."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from respectra._types import Array
from respectra.evaluation.colour_difference import ciede2000, white_spectrum
from respectra.evaluation.scenes import Truth
from respectra.runtime.errors import compare, decibels

_EXAMPLE_SIDE = 160
# The report draws the spectra of the pixels at these quantiles of brightness.
_EXAMPLE_QUANTILES = (0.5, 0.8, 0.98)


class Judge:
    """Scores estimates of one scene, and works out only once what depends on the truth alone."""

    def __init__(self, truth: Truth, wavelengths: Array) -> None:
        self.truth, self.wavelengths = truth, wavelengths

    def score(self, estimate: Array, colour: bool = False) -> tuple[dict[str, float], Array]:
        """The scene's statistics, and its map of MRAE."""
        errors = compare(self.truth.spectra, estimate, mask=self.truth.mask, per_pixel=True)
        maps: dict[str, Any] = {name: found.map for name, found in errors.items()}
        scores = {name: found.mean for name, found in errors.items() if found.count}
        scores["psnr"] = decibels(scores.pop("mse"), 1)
        for name in ("mrae", "rmse", "angular_error"):
            scores[f"{name}_p99"] = _percentile(maps[name], 99, scores[name])
        scores |= self._by_brightness(maps["mrae"], scores["mrae"])
        if colour:
            scores |= self._colour(estimate)
        counts = {"pixels": errors["mse"].count, "left_out": errors["mrae"].left_out}
        return scores | counts, maps["mrae"]

    def example(self, estimate: Array, errors: Array) -> dict[str, Any]:
        """What the report draws: a few spectra, and small maps of error and brightness."""
        lit, brightness = self._lit, self._brightness
        ranks = [int(quantile * (len(lit) - 1)) for quantile in _EXAMPLE_QUANTILES]
        pixels = lit[np.argpartition(brightness[lit], ranks)[ranks]]
        where = np.unravel_index(pixels, errors.shape)
        example = {
            "wavelengths": self.wavelengths.tolist(),
            "pixels": np.transpose(where).tolist(),
            "truth": self.truth.spectra[where].tolist(),
            "estimate": estimate[where].tolist(),
        }
        if min(errors.shape) > 1:
            step = math.ceil(max(errors.shape) / _EXAMPLE_SIDE)
            shades = (brightness / brightness.max()).reshape(errors.shape)
            for name, plane in (("errors", errors), ("brightness", shades)):
                example[name] = plane[::step, ::step].astype(float).round(4).tolist()
            example["step"] = step
        return example

    @cached_property
    def _brightness(self) -> Array:
        """The length of each true spectrum, as in the thesis's section 4.5.3."""
        spectra = self.truth.spectra
        return np.sqrt(np.einsum("rcb,rcb->rc", spectra, spectra)).ravel()

    @cached_property
    def _lit(self) -> Array:
        return np.flatnonzero(self._brightness > 0)

    @cached_property
    def _quartiles(self) -> list[Array]:
        lit = self._lit
        edges = [len(lit) * quarter // 4 for quarter in (1, 2, 3)]
        return np.split(lit[np.argpartition(self._brightness[lit], edges)], edges)

    @cached_property
    def _white(self) -> Array:
        return white_spectrum(self.truth.spectra, self.truth.mask, self.truth.light)

    def _by_brightness(self, errors: Array, mean: float) -> dict[str, float]:
        scores = {}
        for number, pixels in enumerate(self._quartiles, 1):
            found = _scored(errors.ravel()[pixels])
            known = math.isfinite(mean) and len(found)
            scores[f"mrae_q{number}"] = float(found.mean(dtype=float)) if known else math.nan
        return scores

    def _colour(self, estimate: Array) -> dict[str, float]:
        spectra, mask = self.truth.spectra, self.truth.mask
        differences = ciede2000(
            spectra, estimate, wavelengths=self.wavelengths, white=self._white, per_pixel=True
        )
        found = differences.ravel() if mask is None else differences[mask]
        mean = float(found.mean())
        return {"delta_e": mean, "delta_e_p999": _percentile(found, 99.9, mean)}


def _scored(errors: Array) -> Array:
    return errors[~np.isnan(errors)]


def _percentile(errors: Array, percent: float, mean: float) -> float:
    """NaN in a map is a pixel that was left out, unless the mean shows that an estimate was bad."""
    return float(np.percentile(_scored(errors), percent)) if math.isfinite(mean) else mean
