"""Any object with `fit` and `predict`, ours or anyone's, behind one interface."""

import ast
import copy
import importlib
import inspect
import re
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

import respectra
from respectra._types import Array
from respectra.evaluation.identity import digest
from respectra.methods import catalogue
from respectra.methods.base import Model
from respectra.optics.camera import Camera

# Another library may expand each pixel a hundredfold in float64.
_FOREIGN_PIXELS = 2**17


@dataclass(frozen=True, eq=False)
class Method:
    """A label, and a way to make a fresh estimator.

    `source` is an estimator, which is copied; a class or function that makes one; or text such as
    "pr", "pr,order=4,loss=ls", "augmented,beta=5/pr" or "my_module:MyMethod,alpha=0.1".
    """

    label: str
    source: Any

    @cached_property
    def identity(self) -> str:
        if not isinstance(self.source, str):
            return digest(self.source)
        names = [name for name, _ in _parse(self.source)]
        return digest(self.source, [_imported(name) for name in names if ":" in name])

    def build(self, camera: Camera, seed: int) -> Any:
        if not isinstance(self.source, str):
            model = _instance(self.source, {}, camera, seed)
        else:
            *wrappers, (name, options) = _parse(self.source)
            if ":" in name:
                model = _instance(_imported(name), options, camera, seed)
            else:
                model = catalogue.make(name, camera, **{"random_state": seed} | options)
            for name, options in reversed(wrappers):
                wrapper = getattr(respectra, catalogue.WRAPPERS[name])
                model = wrapper(model, **_accepted(wrapper, random_state=seed) | options)
        if not callable(getattr(model, "predict", None)):
            raise TypeError(f"{self.label} is no method: a {type(model).__name__} has no predict")
        return model


def methods_of(given: Any, camera: Camera) -> list[Method]:
    """Methods from one source, a list of them, or a mapping from label to source.

    Each is built once now, so that a misspelt name does not wait for hours of others.
    """
    if isinstance(given, Mapping):
        methods = [Method(str(label), source) for label, source in given.items()]
    else:
        sources = given if isinstance(given, list | tuple) else [given]
        methods = [Method(_label(source), source) for source in sources]
    if not methods or len({method.label for method in methods}) < len(methods):
        raise ValueError("give one method or more, with different names: use {label: method}")
    for method in methods:
        method.build(camera, 0)
    return methods


def wants_images(model: Any) -> bool:
    """Whether training needs neighbouring pixels, so that a sample must be of tiles."""
    if isinstance(model, Model):
        return getattr(model, "halo", 0) > 0
    return not getattr(model, "per_pixel", True)


def fit(model: Any, camera: Camera, train: Sequence[Array], validation: Sequence[Array]) -> None:
    """Fit to lists of cubes, in the form that this model takes."""

    def pair(cubes: Sequence[Array]) -> tuple[Any, Any]:
        if isinstance(model, Model):
            # Given no images, our estimators observe each cube as they stream it.
            return list(map(camera.observe, cubes)) if isinstance(cubes, list) else None, cubes
        if wants_images(model):
            copies = [cube.copy() for cube in cubes]
            return list(map(camera.observe, copies)), copies
        spectra = np.concatenate([cube.reshape(-1, camera.bands) for cube in cubes], dtype=float)
        return camera.observe(spectra), spectra

    validates = validation and (isinstance(model, Model) or _accepted(model.fit, validation=None))
    model.fit(*pair(train), **({"validation": pair(validation)} if validates else {}))


def predict(model: Any, rgb: Array, truth: Array, exposure: float, out: Array) -> float:
    """Fill `out` with the spectra of `rgb * exposure`, and return the seconds that took."""
    rgb = rgb * np.float32(exposure)
    is_oracle = isinstance(model, Model) and _accepted(model.predict, truth=None)
    options: Any = {"truth": truth * np.float32(exposure)} if is_oracle else {}
    start = time.perf_counter()
    if isinstance(model, Model):
        model.predict(rgb, out=out, **options)
    elif wants_images(model):
        _copy(model, rgb, out)
    else:
        pixels, spectra = rgb.reshape(-1, rgb.shape[-1]), out.reshape(-1, out.shape[-1])
        for first in range(0, len(pixels), _FOREIGN_PIXELS):
            strip = slice(first, first + _FOREIGN_PIXELS)
            _copy(model, pixels[strip].astype(float), spectra[strip])
    return time.perf_counter() - start


def _copy(model: Any, rgb: Array, out: Array) -> None:
    spectra = np.asarray(model.predict(rgb))
    if spectra.shape != out.shape:
        raise ValueError(f"predict gave shape {spectra.shape} for {rgb.shape}, not {out.shape}")
    with np.errstate(over="ignore"):
        out[:] = spectra


def _parse(text: str) -> list[tuple[str, dict[str, Any]]]:
    """Names and their options, outermost wrapper first."""
    head, slash, rest = text.partition("/")
    wraps = slash and head.partition(",")[0].strip() in catalogue.WRAPPERS
    name, *settings = re.split(r",\s*(?=\w+=)", head if wraps else text)
    options = {key: _value(value) for key, _, value in (s.partition("=") for s in settings)}
    return [(name.strip(), options), *(_parse(rest) if wraps else [])]


def _value(text: str) -> Any:
    try:
        return ast.literal_eval({"true": "True", "false": "False", "none": "None"}.get(text, text))
    except (ValueError, SyntaxError):
        return text


def _imported(name: str) -> Any:
    module, _, attribute = name.partition(":")
    found = importlib.import_module(module.removesuffix(".py"))
    if not hasattr(found, attribute):
        raise ValueError(
            f"the module {module} has no {attribute!r}; name a class or estimator in it"
        )
    return getattr(found, attribute)


def _instance(source: Any, options: dict[str, Any], camera: Camera, seed: int) -> Any:
    if isinstance(source, type) or (callable(source) and not hasattr(source, "predict")):
        return source(**_accepted(source, camera=camera, random_state=seed) | options)
    if options:
        raise ValueError(f"options need a class or function, and {_label(source)} is an instance")
    if not hasattr(source, "fit"):
        if getattr(source, "camera", None) not in (None, camera):
            raise ValueError("this fitted model is for another camera; pass camera=model.camera")
        return source
    model = copy.deepcopy(source)
    if isinstance(model, Model):
        model.camera = camera
        for inner in model.get_params().values():
            if isinstance(inner, Model) and not hasattr(inner, "program_"):
                inner.camera = camera
    return model


def _accepted(function: Any, **arguments: Any) -> dict[str, Any]:
    """Those of the arguments that `function` names."""
    names = inspect.signature(function).parameters
    return {name: value for name, value in arguments.items() if name in names}


def _label(source: Any) -> str:
    if isinstance(source, str):
        return source
    text = " ".join(getattr(source, "__name__", repr(source)).split())
    return type(source).__name__ if " at 0x" in text or len(text) > 70 else text
