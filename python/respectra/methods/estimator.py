"""What every model that learns from pairs of colours and spectra can do."""

from dataclasses import replace
from typing import Any, Self

import numpy as np

from respectra._types import Array, Quantity
from respectra.methods.base import Model
from respectra.methods.calibration import calibrate
from respectra.optics.camera import Camera
from respectra.optics.resampling import checked_wavelengths
from respectra.runtime.backends import device_of
from respectra.runtime.errors import compare
from respectra.runtime.program import Program
from respectra.solvers.compute import Compute
from respectra.solvers.training_set import TrainingSet

_KEPT_COLOURS = 2048


class Estimator(Model):
    """A model with `fit`. Subclasses write `_fit`.

    `left_out_` counts the training pixels that were not used, by reason: "masked" (by a mask or a
    zero weight), "non_finite" and "blank" (black, or a no-data value throughout).
    """

    left_out_: dict[str, int]

    def fit(
        self,
        rgb: Any,
        spectra: Any,
        validation: Any = None,
        *,
        mask: Any = None,
        sample_weight: Any = None,
        encoding: str | None = None,
        wavelengths: Any = None,
        quantity: Quantity | None = None,
        threads: int | None = None,
        device: str | None = None,
    ) -> Self:
        """Learn from `rgb` (..., channels) and `spectra` (..., bands).

        Each is an array of any leading shape, a memory map, or a sequence of images, which may
        load its items on demand. Spectra may be `Cube`s, whose masks, wavelengths and quantity are
        used. `rgb` is decoded as in `predict`; None observes the spectra through the camera.

        `mask` (True to use a pixel) and `sample_weight` have the leading shape, or are sequences
        with an array or a number for each image.

        `validation` is `(rgb, spectra)`, or `(rgb, spectra, mask)`. Without it, a method that
        needs one holds out whole images, or blocks of a single image or table.

        If fitting fails or is interrupted, the model stays as it was.
        """
        compute = Compute(threads, device_of(spectra) if device is None else device)
        draft = self._draft()
        training, held_out = draft._sets(rgb, spectra, validation, mask, sample_weight, encoding)
        training = draft._described(training, wavelengths, quantity)
        draft._learn(training, held_out, compute)
        draft.calibration_ = calibrate(draft, training, held_out)
        # What others attached to this object stays; scikit-learn counts on it. A subclass declares
        # any private state on the class, so that a refit drops it.
        attached = [
            name for name in vars(self) if name[-1] != "_" and not hasattr(type(self), name)
        ]
        self.__dict__ = {name: vars(self)[name] for name in attached} | vars(draft)
        return self

    def fitted_clone(
        self, training: TrainingSet, validation: TrainingSet | None, compute: Compute, **params: Any
    ) -> Self:
        """A copy with some parameters changed, fitted on sets that already exist."""
        clone = self._unfitted(**params)
        clone._learn(clone._described(training), validation, compute)
        return clone

    def score(
        self,
        rgb: Any,
        spectra: Any,
        sample_weight: Any = None,
        *,
        mask: Any = None,
        encoding: str | None = None,
    ) -> float:
        """Negative MRAE over the entries whose truth is positive, so that higher is better."""
        data, _ = self._sets(rgb, spectra, None, mask, sample_weight, encoding)
        if data.bands != self.bands:
            raise ValueError(
                f"the model gives {self.bands} bands, but the spectra have {data.bands}"
            )
        total = entries = 0.0
        for image in data.images():
            estimate = self._predict_knowing(image.rgb, image.spectra)
            errors = compare(image.spectra, estimate, ["mrae"], per_pixel=True)["mrae"].map
            counts = np.count_nonzero(image.spectra > 0, axis=-1) * image.valid
            weights = counts if image.weights is None else counts * image.weights
            total += float(np.sum(weights * errors, where=counts > 0, dtype=float))
            entries += float(weights.sum())
        if not entries:
            raise ValueError("no spectrum has a positive value, so there is no relative error")
        return -total / entries

    def set_params(self, **params: Any) -> Self:
        """Change constructor arguments. `outer__inner` reaches into a wrapped model."""
        known = self.get_params(deep=False)
        for key, value in sorted(params.items(), key=lambda item: "__" in item[0]):
            name, _, inner = key.partition("__")
            if name not in known:
                raise ValueError(
                    f"{type(self).__name__} has no parameter {name!r}; it has {', '.join(known)}"
                )
            if inner:
                getattr(self, name).set_params(**{inner: value})
            else:
                setattr(self, name, value)
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "program_")

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import InputTags, RegressorTags, Tags, TargetTags

        return Tags(
            estimator_type="regressor",
            target_tags=TargetTags(required=True, multi_output=True, single_output=False),
            regressor_tags=RegressorTags(),
            input_tags=InputTags(three_d_array=True, allow_nan=True),
        )

    def _fit(
        self, training: TrainingSet, validation: TrainingSet | None, compute: Compute
    ) -> Program:
        """Learn a program, and set any attributes that end in an underscore.

        `self` is a fresh copy, whose `camera` is None or a `Camera` that matches the data.
        `validation` is None unless the user gave one: `training.split` makes one.
        """
        raise NotImplementedError

    def _predict_knowing(self, rgb: Any, spectra: Any) -> Any:
        """What `score` compares with `spectra`. An oracle looks at them."""
        return self.predict(rgb)

    def _draft(self) -> Self:
        """The copy that `fit` works on, and whose state it takes if all goes well."""
        return self._unfitted()

    def _unfitted(self, **params: Any) -> Self:
        fresh = type(self)(**self.get_params(deep=False) | params)
        if fresh.camera is not None and not isinstance(fresh.camera, Camera):
            fresh.camera = Camera.of(fresh.camera)
        return fresh

    def _learn(
        self, training: TrainingSet, validation: TrainingSet | None, compute: Compute
    ) -> None:
        if validation is not None:
            training.layout.joined(validation.layout, "the validation set")
        self.left_out_ = dict(training.left_out)
        self._keep_colours(training.preview.rgb)
        program = self._fit(training, validation, compute)
        self._adopt(program, training.wavelengths, training.quantity)

    def _keep_colours(self, shuffled: Array) -> None:
        self.colours_ = shuffled[:_KEPT_COLOURS].astype(np.float32)

    def _sets(
        self, rgb: Any, spectra: Any, validation: Any, mask: Any, weights: Any, encoding: str | None
    ) -> tuple[TrainingSet, TrainingSet | None]:
        for image in rgb if isinstance(rgb, list | tuple) else [rgb]:
            self._check_colour_space(image)
        reading: dict[str, Any] = {"encoding": encoding, "camera": self.camera}
        if validation is not None and not (
            isinstance(validation, tuple | list) and len(validation) in (2, 3)
        ):
            raise TypeError("validation must be (rgb, spectra) or (rgb, spectra, mask)")
        training = TrainingSet.of(rgb, spectra, mask=mask, sample_weight=weights, **reading)
        if validation is None:
            return training, None
        try:
            held_mask = validation[2] if len(validation) == 3 else None
            return training, TrainingSet.of(validation[0], validation[1], mask=held_mask, **reading)
        except ValueError as error:
            raise ValueError(f"in the validation set, {error}") from None

    def _described(
        self, data: TrainingSet, wavelengths: Any = None, quantity: Quantity | None = None
    ) -> TrainingSet:
        """`data`, knowing what the caller and the camera say of it. They must all agree."""
        if quantity not in (None, "reflectance", "radiance"):
            raise ValueError(f"quantity must be 'reflectance' or 'radiance', not {quantity!r}")
        layout = replace(data.layout, quantity=quantity or data.quantity)
        if wavelengths is not None:
            stated = replace(layout, wavelengths=checked_wavelengths(wavelengths, data.bands))
            layout = layout.joined(stated, "the wavelengths argument")
        if (camera := self.camera) is not None:
            sizes = {"channels": camera.channels, "bands": camera.bands}
            seen = replace(layout, wavelengths=camera.wavelengths, **sizes)  # type: ignore[arg-type]
            layout = layout.joined(seen, "the camera")
        return data.described(layout)
