import respectra as rs
from tests.contracts.case import Case

CASES = [
    Case(
        "baked-chromaticity",
        lambda camera: rs.RootPolynomialRegression(order=3, camera=camera),
        finish=lambda model: rs.bake(model, cells=32),
        other_channels=(),
    ),
    Case(
        "baked-brightness",
        lambda camera: rs.PolynomialRegression(order=3, camera=camera),
        finish=lambda model: rs.bake(model, cells=16, layers=9),
        other_channels=(),
    ),
]
