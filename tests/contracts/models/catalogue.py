import respectra as rs
from tests.contracts.case import Case


def polynomial(camera, **options):
    return rs.PolynomialRegression(order=3 if camera.channels < 5 else 1, camera=camera, **options)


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
]
