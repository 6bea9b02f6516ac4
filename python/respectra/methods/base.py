"""What every model can do once it has a program."""

import inspect
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from respectra._storable import Storable
from respectra._types import Array, PathLike, Quantity
from respectra.methods import folding
from respectra.optics.camera import Camera
from respectra.optics.resampling import checked_wavelengths
from respectra.runtime import backends, reference
from respectra.runtime.adapters import adapter_for, adapter_for_out, numba_type
from respectra.runtime.program import Program
from respectra.runtime.requests import spectra_shape

if TYPE_CHECKING:
    from respectra.methods.calibration import Calibration

_STRIP_BYTES = 2**26


class NotFittedError(ValueError, AttributeError):
    """A model was used before it was fitted."""


class Model(Storable):
    """A program, and what its input and output mean.

    As in scikit-learn, the constructor stores its arguments under their own names, and what is
    learnt has a name that ends in an underscore. Those two sets are all that is saved.
    """

    camera: Camera | None = None
    program_: Program
    wavelengths_: Array | None = None
    quantity_: Quantity = "radiance"
    # A sample of the colours that the model was made for, (n, channels), if they are known.
    colours_: Array | None = None
    # A sample of the model's own errors, if it has been compared with true spectra.
    calibration_: "Calibration | None" = None

    def __init__(self, *, camera: Camera | None = None) -> None:
        self.camera = camera

    @property
    def program(self) -> Program:
        if not hasattr(self, "program_"):
            raise NotFittedError(f"this {type(self).__name__} is not fitted; call fit first")
        return self.program_

    @property
    def wavelengths(self) -> Array | None:
        """(bands,) in nanometres, or None if neither a camera nor the training data said."""
        return self.wavelengths_

    @property
    def quantity(self) -> Quantity:
        return self.quantity_

    @property
    def channels(self) -> int:
        return self.program.channels

    @property
    def bands(self) -> int:
        return self.program.bands

    @property
    def srgb(self) -> bool:
        """Whether the input is linear sRGB, so that integers need no `encoding`."""
        return getattr(self.camera, "srgb", False)

    @property
    def per_pixel(self) -> bool:
        """Whether a spectrum depends on its own pixel alone, so that `program` is the model."""
        return True

    @property
    def halo(self) -> int:
        """How many pixels away, in rows and columns, a spectrum can be affected from."""
        return 0

    def image_options(self, rgb: Any, encoding: str | None = None) -> dict[str, Any]:
        """Options that make `predict` on part of this image agree with `predict` on the whole."""
        return {}

    def predict(
        self,
        rgb: Any,
        out: Any = None,
        threads: int | None = None,
        encoding: str | None = None,
        **options: Any,
    ) -> Any:
        """Spectra for pixels of any leading shape and strides: (..., channels) to (..., bands).

        Floats are linear light. uint8 and uint16 are scaled by their maximum, and need `encoding`
        ("srgb" or "linear") unless this is an sRGB model. A pixel with NaN or infinity gives NaN.

        `out` is filled and returned; it must not overlap `rgb`. `threads` defaults to all cores.

        Other options: `dtype` (float32 by default, float64 or float16), and `channel_axis`, which
        says where the channels are and the bands will be. `device="cuda"` streams a host array
        through a GPU; a CuPy array or CUDA tensor is answered where it is, in its own type.

        With `return_uncertainty=True` the result is `(spectra, Uncertainty)`: bounds that hold
        with a `confidence` of 0.9 by default, and flags on doubtful pixels.
        """
        if out is None and threads is None and encoding is None and not options and self.per_pixel:
            spectra = self.program.runner.run_plain(rgb)
            if spectra is not None:
                return spectra
        options.update(out=out, threads=threads, encoding=encoding)
        adapter = (type(rgb) is not np.ndarray and adapter_for(rgb)) or adapter_for_out(out)
        # Adapters call back with NumPy or CuPy arrays, and convert every part of the answer.
        if (not adapter or backends.on_device(rgb)) and options.pop("return_uncertainty", False):
            from respectra.methods.uncertainty import predict_with_uncertainty

            return predict_with_uncertainty(self, rgb, **options)
        if adapter:
            return adapter.predict(self, rgb, **options)
        self._check_colour_space(rgb)
        return self._predict_along(np.asarray(rgb), **options)

    def predict_strips(
        self, image: Any, encoding: str | None = None, rows: int | None = None, **options: Any
    ) -> Iterator[Any]:
        """Yield `predict(image)` a few rows at a time, for cubes that would not fit in memory.

        `image` is (rows, columns, channels), and only needs `shape` and slicing. Each strip is a
        new array of `rows` rows, about 64 MB by default.
        """
        if len(image.shape) != 3:
            raise ValueError(f"expected (rows, columns, channels), not shape {image.shape}")
        height, width, bands = spectra_shape(image.shape, self.channels, self.bands)
        self._check_colour_space(image)
        options = self.image_options(image, encoding) | options
        rows = rows or max(_STRIP_BYTES // (4 * max(width, 1) * bands), 1 + 8 * self.halo)
        for top in range(0, height, rows):
            above = min(self.halo, top)
            strip = image[top - above : top + rows + self.halo]
            spectra = self.predict(strip, encoding=encoding, **options)
            if self.halo:
                kept = slice(above, above + rows)
                paired = isinstance(spectra, tuple)
                spectra = (spectra[0][kept], spectra[1][kept]) if paired else spectra[kept]
            yield spectra

    select_bands = folding.select_bands
    relight = folding.relight
    through = folding.through

    def reference(self, rgb: Array) -> Array:
        """What `predict` approximates for linear floats, in plain float64 NumPy. It is slow."""
        return reference.run(self.program, rgb, **self.image_options(rgb))

    def save(self, path: PathLike) -> None:
        """Write a file that `load` opens in this and every later release."""
        from respectra.runtime import model_file

        self._check_state()
        model_file.write(path, self)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The constructor's arguments, and with `deep` those of any model among them."""
        params = {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}
        for name, value in list(params.items()):
            if deep and isinstance(value, Model):
                params |= {f"{name}__{key}": inner for key, inner in value.get_params().items()}
        return params

    @property
    def _numba_type_(self) -> Any:
        return numba_type()

    def __repr__(self) -> str:
        defaults = inspect.signature(type(self)).parameters
        changed = [
            f"{name}={value!r}"
            for name, value in self.get_params(deep=False).items()
            if repr(value) != repr(defaults[name].default)
        ]
        return f"{type(self).__name__}({', '.join(changed)})"

    def _predict_along(
        self, pixels: Array, *, out: Any, channel_axis: int = -1, **options: Any
    ) -> Any:
        shape = spectra_shape(pixels.shape, self.channels, self.bands, channel_axis)
        if channel_axis in (-1, pixels.ndim - 1):
            return self._run(pixels, out=out, **options)
        out = backends.prepare_output(pixels, shape, out, options.get("dtype"))
        planes = np.moveaxis(out, channel_axis, -1)
        self._run(np.moveaxis(pixels, channel_axis, -1), out=planes, **options)
        return out

    def _run(self, pixels: Array, **options: Any) -> Any:
        """`predict` with channels last. Models that look beyond the pixel extend this."""
        return backends.run(self.program, pixels, srgb=self.srgb, **options)

    def _check_colour_space(self, rgb: Any) -> None:
        """`read_image` marks what it returns as "srgb" or "camera", where the file says."""
        space = getattr(rgb, "space", None)
        if self.camera is not None and space == ("camera" if self.srgb else "srgb"):
            image, model = ("raw", "sRGB") if self.srgb else ("sRGB", "a camera's raw values")
            raise ValueError(
                f"this image is {image}, but the model takes {model}; use read_image(path, "
                "model=model), or read_image(path, encoding=...) if the file holds such values"
            )

    def _adopt(
        self, program: Program, wavelengths: Any = None, quantity: Quantity | None = None
    ) -> Self:
        """Become fitted. The wavelengths default to the camera's, and the quantity to radiance."""
        if self.camera is not None:
            camera = Camera.of(self.camera)
            if camera is not self.camera:
                self.camera = camera
            if wavelengths is None:
                wavelengths = camera.wavelengths
        if wavelengths is not None:
            wavelengths = checked_wavelengths(wavelengths)
        self.program_ = program
        self.wavelengths_ = wavelengths
        self.quantity_ = quantity or "radiance"
        self._check_state()
        return self

    def _check_state(self) -> None:
        """Raise unless the fitted parts agree. They may come from a damaged file."""
        if not isinstance(self.program, Program) or not isinstance(self.camera, Camera | None):
            raise TypeError("a model needs a Program, and a Camera or None")
        if self.camera is not None and self.camera.channels != self.channels:
            raise ValueError(
                f"the camera has {self.camera.channels} channels, but the model {self.channels}"
            )
        if self.wavelengths is not None:
            checked_wavelengths(self.wavelengths, self.bands)
        if self.calibration_ is not None:
            self.calibration_.check_fits(self.channels, self.bands)
        if self.quantity not in ("reflectance", "radiance"):
            raise ValueError(f"quantity must be 'reflectance' or 'radiance', not {self.quantity!r}")

    def _state(self) -> dict[str, Any]:
        learnt = {name: value for name, value in vars(self).items() if _is_learnt(name)}
        params = self.get_params(deep=False)
        # A model that was only wrapped still has its camera as it was given.
        if params.get("camera") is not None:
            params["camera"] = Camera.of(params["camera"])
        return params | learnt

    @classmethod
    def _from_state(cls, state: dict[str, Any]) -> Self:
        model = cls(**{name: value for name, value in state.items() if not _is_learnt(name)})
        vars(model).update({name: value for name, value in state.items() if _is_learnt(name)})
        # A wrapper's parameter may be a model that was never fitted itself.
        if "program_" in state:
            model._check_state()
        return model


def load(path: PathLike) -> Model:
    """Open a model written by `save`. The file holds no code, so any file is safe to try."""
    from respectra.runtime import model_file

    model = model_file.read(path)
    if not isinstance(model, Model) or not hasattr(model, "program_"):
        raise ValueError(f"{path} is damaged: it holds no fitted model; save the model again")
    return model


def _is_learnt(name: str) -> bool:
    return name.endswith("_") and not name.startswith("_")
