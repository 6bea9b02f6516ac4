import respectra as rs
from tests.contracts.case import Case

SMALL = {"n_representatives": 48, "max_iter": 2}

CASES = [
    Case("sparse-coding", lambda camera: rs.SparseCoding(camera=camera, **SMALL), ties=0.01),
    Case("a-plus", lambda camera: rs.APlus(camera=camera, **SMALL), ties=0.002),
    Case(
        "a-plus-plus",
        lambda camera: rs.APlusPlus(rs.PolynomialRegression(2), camera=camera, **SMALL),
        ties=0.002,
    ),
    Case(
        "a-plus-plus-on-a-scene-net",
        lambda camera: rs.APlusPlus(
            rs.SceneNet(hidden=(8, 8), n_steps=20, n_networks=1, cells=8, layers=3),
            camera=camera,
            **SMALL,
        ),
        other_channels=(),
        ties=0.002,
    ),
]
