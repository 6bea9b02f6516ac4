import respectra as rs
from tests.contracts.case import Case

CASES = [
    Case("linear", lambda camera: rs.LinearRegression(camera=camera)),
    Case("polynomial", lambda camera: rs.PolynomialRegression(camera=camera)),
    Case(
        "polynomial-relad",
        lambda camera: rs.PolynomialRegression(3, loss="relad", max_samples=2000, camera=camera),
        other_channels=(1, 4),
    ),
    Case("root-polynomial", lambda camera: rs.RootPolynomialRegression(camera=camera)),
    Case("rbf-network", lambda camera: rs.RBFNetwork(loss="ls-per-channel", camera=camera)),
]
