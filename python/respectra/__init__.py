"""Fast spectral reconstruction from RGB images.

Each name loads on first use, so that importing the package costs almost nothing.
"""

import importlib
from typing import Any

# threadpoolctl limits only the libraries that it knows of when a limit begins.
from respectra.interop import threadpools as _threadpools  # noqa: F401

__version__ = "0.1.0"

_MODULES = {"evaluation": "evaluation", "metrics": "evaluation.metrics"}
_NAMES = {
    "_core": "instruction_set instruction_sets set_instruction_set",
    "interop.export": "export get_cmake_dir get_include get_library_dir",
    "interop.sklearn": "PolynomialExpansion RadialExpansion RootPolynomialExpansion",
    "io": "Cube read_camera read_chart read_cube read_illuminant read_image write_cube",
    "methods.a_plus": "APlus OracleAPlus",
    "methods.a_plus_plus": "APlusPlus",
    "methods.baking": "bake",
    "methods.base": "Model load",
    "methods.bayesian": "BayesianRecovery",
    "methods.default": "default_model reconstruct",
    "methods.exposure": "ChromaticityMapping ExposureAugmentation",
    "methods.for_camera": "for_camera",
    "methods.for_chart": "for_chart",
    "methods.hscnn": "HSCNNR",
    "methods.linear_basis": "LinearBasis",
    "methods.manifold": "ManifoldMapping plot_residual_variance residual_variance",
    "methods.metamer_set": "MetamerSetRecovery",
    "methods.pixel_net": "PixelNet",
    "methods.plausibility": "PlausibleCorrection PlausibleTraining correct_spectra split_metamer",
    "methods.rbf_network": "RBFNetwork",
    "methods.regression": "LinearRegression PolynomialRegression RootPolynomialRegression",
    "methods.scene_net": "SceneNet",
    "methods.sparse_coding": "SparseCoding",
    "methods.white_balanced_rbf": "WhiteBalancedRBF",
    "methods.uncertainty": "Uncertainty",
    "optics.camera": "Camera",
    "runtime.expansions": "polynomial_expansion polynomial_exponents "
    "root_polynomial_expansion root_polynomial_exponents",
    "runtime.program": "Program",
    "solvers.batch": "Batch",
    "solvers.local_maps": "fit_local_maps",
    "solvers.ridge": "batched_ridge",
}
_HOMES = {name: module for module, names in _NAMES.items() for name in names.split()}

__all__ = sorted([*_MODULES, *_HOMES])


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        value = importlib.import_module(f"respectra.{_MODULES[name]}")
    elif name in _HOMES:
        value = getattr(importlib.import_module(f"respectra.{_HOMES[name]}"), name)
    else:
        raise AttributeError(f"module 'respectra' has no attribute {name!r}")
    globals()[name] = value
    return value


def __dir__() -> list[str]:
    return __all__
