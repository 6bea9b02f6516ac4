"""The fitted models that prediction is timed on, and their physical limits."""

from functools import cache

import numpy as np

import respectra as rs
from benchmarks import yardsticks
from benchmarks.rivals.stages import precision
from benchmarks.timing import best_time
from tests.support import datasets

_ESTIMATORS = {
    "LR": "LinearRegression",
    "PR": "PolynomialRegression",
    "RPR": "RootPolynomialRegression",
    "RBFN": "RBFNetwork",
}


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
    estimator = getattr(rs, _ESTIMATORS[name])(camera=yardsticks.camera())
    return estimator.fit(*yardsticks.training_pairs())


def input_for(model, image=None):
    """An image of CIE 1964 values, the standard one by default, as this model's input."""
    image = yardsticks.standard_image() if image is None else image
    if not model.srgb:
        return image
    to_srgb = np.linalg.lstsq(yardsticks.camera().sensitivities, model.camera.sensitivities)[0]
    return image @ to_srgb.astype(np.float32)


def physical_limit(model, out, threads=None):
    """The longer of the times to store the output and to do the last stage's multiply-adds."""
    stage = model.program.stages[-1]
    weights, _ = stage.encode(np.ones((1, model.channels)), np.ones((1, stage.previous)), 1)
    # A float64 multiply-add takes the place of two in float32.
    work = out.size * weights.size * np.dtype(precision(stage)).itemsize / 4
    return max(
        best_time(lambda: yardsticks.fill(out, threads)),
        best_time(lambda: yardsticks.multiply_adds(work, threads)),
    )
