"""What every model made from another model can do."""

import copy
import inspect
from typing import Any, Self

from respectra._types import Array
from respectra.methods.base import Model
from respectra.methods.estimator import Estimator
from respectra.optics.camera import Camera
from respectra.runtime.program import Program
from respectra.solvers.compute import Compute
from respectra.solvers.training_set import TrainingSet


class Wrapper(Estimator):
    """Fits a copy of `model`, kept as `model_`, and runs it with a changed program.

    `model` itself is never changed. The camera is the model's; `camera` serves one that has none.
    """

    model_: Model

    def __init__(self, model: Model, *, camera: Any = None) -> None:
        if not isinstance(model, Model):
            raise TypeError(
                f"{type(self).__name__} wraps a respectra model, not {type(model).__name__}; "
                "pass one such as LinearRegression(camera=camera)"
            )
        self.model = model
        self.camera = camera
        self._follow_fitted_model()

    @property
    def camera(self) -> Any:
        return self.model.camera if self._camera is None else self._camera

    @camera.setter
    def camera(self, camera: Any) -> None:
        self._camera = camera

    @property
    def innermost(self) -> Model:
        """The model inside every wrapper, as it was given."""
        return self.model.innermost if isinstance(self.model, Wrapper) else self.model

    @property
    def per_pixel(self) -> bool:
        return getattr(self, "model_", self.model).per_pixel

    @property
    def halo(self) -> int:
        return getattr(self, "model_", self.model).halo

    def predict(self, rgb: Any, *arguments: Any, **options: Any) -> Any:
        """As for the wrapped model."""
        if self._needs_truth:
            return self._engine().predict(rgb, *arguments, **options)
        return super().predict(rgb, *arguments, **options)

    def image_options(self, rgb: Any, encoding: str | None = None) -> dict[str, Any]:
        return self._engine().image_options(rgb, encoding)

    def reference(self, rgb: Array, **options: Any) -> Array:
        return self._engine().reference(rgb, **options)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return super().get_params(deep) | {"camera": self._camera}

    def set_params(self, **params: Any) -> Self:
        borrowed = self._borrows()
        super().set_params(**params)
        if borrowed:
            self._follow_fitted_model()
        return self

    @property
    def _needs_truth(self) -> bool:
        return hasattr(self.innermost, "_checked_truth")

    def _from_fitted(self, model: Model) -> Program | None:
        """This wrapper's program for a model that is already fitted, if it needs no training."""
        return None

    def _fit_model(
        self,
        training: TrainingSet,
        validation: TrainingSet | None,
        compute: Compute,
        **innermost_params: Any,
    ) -> Program:
        if not isinstance(self.model, Estimator):
            raise TypeError(
                f"a {type(self.model).__name__} cannot be fitted again; wrap an estimator instead"
            )
        model = _configured(self.model, innermost_params) if innermost_params else self.model
        self.model_ = model.fitted_clone(training, validation, compute, camera=self.camera)
        return self.model_.program

    def _innermost_takes(self, parameter: str) -> bool:
        return parameter in inspect.signature(type(self.innermost)).parameters

    def _engine(self) -> Model:
        """The fitted model, with this wrapper's program."""
        program = self.program
        engine = copy.copy(self.model_)
        engine.program_, engine.camera = program, self.camera
        return engine

    def _run(self, pixels: Array, **options: Any) -> Any:
        return self._engine()._run(pixels, **options)

    def _predict_knowing(self, rgb: Any, spectra: Any) -> Any:
        return self.predict(rgb, truth=spectra) if self._needs_truth else self.predict(rgb)

    def _follow_fitted_model(self) -> None:
        model = self.model
        if not hasattr(model, "program_"):
            return
        if model.camera is not None and Camera.of(self.camera) != model.camera:
            raise ValueError("the wrapped model was fitted for another camera; leave camera out")
        if (program := self._from_fitted(model)) is not None:
            self.model_, self.colours_ = copy.copy(model), model.colours_
            self._adopt(program, model.wavelengths, model.quantity)
            if model.calibration_ is not None:
                self.calibration_ = model.calibration_.repeated(self.predict)

    def _borrows(self) -> bool:
        """Whether `model_` is the fitted model that was given, not one fitted here."""
        given = getattr(self.model, "program_", None)
        return hasattr(self, "model_") and self.model_.program is given

    def _check_state(self) -> None:
        super()._check_state()
        if not isinstance(self.model_, Model) or self.model_.channels != self.channels:
            raise ValueError("a wrapper needs a fitted model with the same channels")

    def _state(self) -> dict[str, Any]:
        state = super()._state()
        if self._borrows():
            del state["model_"]
        return state


def _configured(model: Any, params: dict[str, Any]) -> Any:
    """A copy of `model` whose innermost model has these parameters."""
    if isinstance(model, Wrapper):
        return model._unfitted(model=_configured(model.model, params))
    return model._unfitted(**params)
