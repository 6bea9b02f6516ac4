import importlib.util

import respectra as rs
from tests.contracts.case import Case


def polynomial(camera, **options):
    return rs.PolynomialRegression(order=3 if camera.channels < 5 else 1, camera=camera, **options)


def hscnn(camera):
    return rs.HSCNNR(1, 8, patch_size=8, batch_size=2, n_steps=6, camera=camera)


CASES = [
    Case("chromaticity", lambda camera: rs.ChromaticityMapping(polynomial(camera))),
    Case("augmented", lambda camera: rs.ExposureAugmentation(polynomial(camera), beta=4)),
    Case("plausible", lambda camera: rs.PlausibleTraining(polynomial(camera))),
    Case("corrected-fitted", polynomial, finish=rs.PlausibleCorrection),
    Case(
        "corrected-non-negative",
        lambda camera: rs.PlausibleCorrection(rs.ChromaticityMapping(polynomial(camera)), True),
    ),
    Case("linear-basis", lambda camera: rs.LinearBasis(camera=camera)),
    Case("metamer-set", lambda camera: rs.MetamerSetRecovery(camera=camera)),
    Case("bayesian", lambda camera: rs.BayesianRecovery(n_lights=6, camera=camera), ties=0.005),
    Case(
        "manifold",
        lambda camera: rs.ManifoldMapping(n_representatives=24, n_units=4, camera=camera),
    ),
    Case("white-balanced-rbf", lambda camera: rs.WhiteBalancedRBF(12, camera=camera)),
    Case("patch", lambda camera: polynomial(camera, patch=3)),
    Case(
        "patch-wrapped",
        lambda camera: rs.PlausibleCorrection(rs.ChromaticityMapping(polynomial(camera, patch=3))),
        other_channels=(),
    ),
]
if importlib.util.find_spec("torch"):
    CASES += [
        Case("hscnn", hscnn),
        Case("hscnn-black", lambda camera: rs.PlausibleTraining(hscnn(camera)), other_channels=()),
    ]
