"""Every estimator by a short name, for the command line and for tables of results."""

import inspect
from typing import Any

import respectra

#: Short names and the public classes that they stand for.
METHODS = {
    "lr": "LinearRegression",
    "pr": "PolynomialRegression",
    "rpr": "RootPolynomialRegression",
    "rbfn": "RBFNetwork",
    "sparse-coding": "SparseCoding",
    "a+": "APlus",
    "oracle-a+": "OracleAPlus",
    "a++": "APlusPlus",
    "pixelnet": "PixelNet",
    "scenenet": "SceneNet",
    "hscnn-r": "HSCNNR",
    "white-balanced-rbf": "WhiteBalancedRBF",
    "manifold": "ManifoldMapping",
    "linear-basis": "LinearBasis",
    "bayesian": "BayesianRecovery",
    "metamer-set": "MetamerSetRecovery",
}
WRAPPERS = {
    "chromaticity": "ChromaticityMapping",
    "augmented": "ExposureAugmentation",
    "plausible": "PlausibleTraining",
    "corrected": "PlausibleCorrection",
}


def estimator_class(name: str) -> Any:
    """The class for a short name or its own, in any letter case, with or without hyphens."""
    return _look_up(name, METHODS, "method")


def parameters(name: str) -> list[str]:
    """The arguments that a method's constructor takes."""
    return list(inspect.signature(estimator_class(name)).parameters)


def make(name: str, camera: Any = None, **options: Any) -> Any:
    """An unfitted estimator. `random_state` is passed on only to a method that draws numbers."""
    known = parameters(name)
    if "random_state" not in known:
        options.pop("random_state", None)
    for option in options.keys() - known:
        others = ", ".join(other for other in known if other != "camera") or "none"
        raise ValueError(f"the method {name} has no option '{option}'; it has: {others}")
    return estimator_class(name)(camera=camera, **options)


def wrap(name: str, model: Any) -> Any:
    """`model` inside the wrapper of this short name."""
    return _look_up(name, WRAPPERS, "wrapper")(model)


def _look_up(name: str, table: dict[str, str], kind: str) -> Any:
    def plain(text: str) -> str:
        return text.lower().replace("-", "").replace("_", "").replace("+", "plus")

    for short, public in table.items():
        if plain(name) in (plain(short), plain(public)):
            return getattr(respectra, public)
    raise ValueError(f"there is no {kind} '{name}'; choose from {', '.join(table)}")
