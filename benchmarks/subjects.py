"""The fitted models that prediction is timed on, and their physical limits."""

from functools import cache, partial

import numpy as np

import respectra as rs
from benchmarks import yardsticks
from benchmarks.rivals.stages import precision
from benchmarks.timing import best_time
from tests.support import datasets

_ESTIMATORS = {
    "LR": rs.LinearRegression,
    "PR": rs.PolynomialRegression,
    "RPR": rs.RootPolynomialRegression,
    "RBFN": rs.RBFNetwork,
    "A+": rs.APlus,
    "A++": rs.APlusPlus,
    "sparse-coding": rs.SparseCoding,
    "PixelNet": rs.PixelNet,
    "SceneNet": rs.SceneNet,
    "linear-basis": rs.LinearBasis,
    "metamer-set": rs.MetamerSetRecovery,
    "bayesian": rs.BayesianRecovery,
    "manifold": rs.ManifoldMapping,
    "white-balanced-rbf": rs.WhiteBalancedRBF,
    "LR-patches": partial(rs.LinearRegression, patch=3),
    "PR-chromaticity": partial(rs.ChromaticityMapping, rs.PolynomialRegression()),
    "PR-augmented": partial(rs.ExposureAugmentation, rs.PolynomialRegression()),
    "PR-plausible": partial(rs.PlausibleTraining, rs.PolynomialRegression()),
    "PR-corrected": partial(rs.PlausibleCorrection, rs.PolynomialRegression()),
    "PR-non-negative": partial(rs.PlausibleCorrection, rs.PolynomialRegression(), True),
}


def fit(name):
    """Fitted afresh to `training_pairs`, which are 738,000 pixels."""
    return _ESTIMATORS[name](camera=yardsticks.camera()).fit(*yardsticks.training_pairs())


@cache
def model(name):
    if name == "default":
        return rs.default_model()
    if name == "ICVL":
        published = datasets.published("icvl_pr_rels")
        return rs.PolynomialRegression.from_coefficients(
            published["exponents"], published["matrix"]
        )
    if name.startswith("baked-"):
        return rs.bake(model(name.removeprefix("baked-")))
    return fit(name)


def input_for(model, image=None):
    """An image of CIE 1964 values, the standard one by default, as this model's input."""
    image = yardsticks.standard_image() if image is None else image
    if not model.srgb:
        return image
    to_srgb = np.linalg.lstsq(yardsticks.camera().sensitivities, model.camera.sensitivities)[0]
    return image @ to_srgb.astype(np.float32)


def physical_limit(model, out, threads=None):
    """Storing the output, or doing the last stage's multiply-adds: whichever takes longer."""
    stage = model.program.stages[-1]
    weights, _ = stage.encode(np.ones((1, model.channels)), np.ones((1, stage.previous)), 1)
    # A float64 multiply-add takes the place of two in float32.
    work = out.size * weights.size * np.dtype(precision(stage)).itemsize / 4
    limits = [
        lambda: yardsticks.fill(out, threads),
        lambda: yardsticks.multiply_adds(work, threads),
    ]
    return max(limits, key=best_time)
