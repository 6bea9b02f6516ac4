"""PyTorch tensors in and out without copies, and a model as a differentiable module."""

import copy
from typing import Any

import numpy as np
import torch

from respectra.interop.answers import converted
from respectra.interop.export import needs_level
from respectra.interop.torch_gradients import input_gradient
from respectra.methods.base import Model
from respectra.methods.default import default_model

_NUMPY_TYPES = {torch.float16: np.float16, torch.float32: np.float32, torch.float64: np.float64}


class Reconstruct(torch.nn.Module):
    """A fitted model as a layer, (..., channels, rows, columns) to (..., bands, rows, columns).

    It has no parameters of its own. Regressions and lattices are differentiable in their input.
    `model` defaults to `default_model()`; `options`, here or in a call, are those of `predict`.
    """

    def __init__(self, model: Model | None = None, channel_axis: int = -3, **options: Any) -> None:
        super().__init__()
        self.model = default_model() if model is None else model
        self.options: dict[str, Any] = options | {"channel_axis": channel_axis}

    def forward(self, rgb: torch.Tensor, **options: Any) -> Any:
        return self.model.predict(rgb, **self.options | options)

    def extra_repr(self) -> str:
        return ", ".join([repr(self.model), *(f"{k}={v!r}" for k, v in self.options.items())])


def predict(model: Model, rgb: torch.Tensor, **options: Any) -> Any:
    """`model.predict` as a tensor on the same device, recorded by autograd if `rgb` is."""
    if isinstance(dtype := options.get("dtype"), torch.dtype):
        if dtype not in _NUMPY_TYPES:
            raise TypeError(f"spectra can be float32, float64 or float16, not {dtype}")
        options["dtype"] = _NUMPY_TYPES[dtype]
    out = options.get("out")
    if torch.is_grad_enabled() and (rgb.requires_grad or getattr(out, "requires_grad", False)):
        if out is not None or options.get("return_uncertainty"):
            raise ValueError("out and return_uncertainty have no gradient; use torch.no_grad()")
        return _Prediction.apply(rgb, model, options)
    spectra = _forward(model, rgb, options)
    if isinstance(out, torch.Tensor) and not out.is_inference():
        # Autograd may have saved the values that were just replaced.
        torch.autograd.graph.increment_version(out)
    return spectra


def training_array(tensor: torch.Tensor) -> Any:
    return tensor if tensor.is_cuda else _host_view(tensor)


def _forward(model: Model, rgb: torch.Tensor, options: dict[str, Any]) -> Any:
    if rgb.is_cuda:
        from respectra.interop import cuda_tensors

        return cuda_tensors.predict(model, rgb, **options)
    out = options.get("out")
    if isinstance(out, torch.Tensor) and out.dtype not in _NUMPY_TYPES:
        raise TypeError(f"spectra can be float32, float64 or float16, not {out.dtype}")
    viewed = {k: _host_view(v) if isinstance(v, torch.Tensor) else v for k, v in options.items()}
    # The workers of a DataLoader already share the cores.
    if viewed.get("threads") is None and torch.utils.data.get_worker_info() is not None:
        viewed["threads"] = torch.get_num_threads()
    return converted(model.predict(_host_view(rgb), **viewed), torch.from_numpy, out)


def _host_view(tensor: torch.Tensor) -> Any:
    if not tensor.is_cpu:
        raise TypeError(f"a tensor on {tensor.device} cannot be used here; move it with .cpu()")
    # NumPy has no bfloat16, and float32 holds every such value exactly.
    return (tensor.float() if tensor.dtype == torch.bfloat16 else tensor).numpy(force=True)


class _Prediction(torch.autograd.Function):
    """The kernels forwards, keeping only the pixels for the way back."""

    @staticmethod
    def forward(context: Any, rgb: torch.Tensor, model: Model, options: dict[str, Any]) -> Any:
        context.save_for_backward(rgb)
        context.model, context.options = copy.copy(model), options
        return _forward(model, rgb.detach(), options)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, gradient: torch.Tensor) -> Any:
        model, options = context.model, context.options
        level = options.get("level") if needs_level(model) else 1.0
        if level is None or np.ndim(level):
            raise ValueError(
                f"{type(model).__name__} has a gradient only at a fixed level; pass one number "
                "as level=, or detach the input"
            )
        axis = options.get("channel_axis", -1)
        rgb = context.saved_tensors[0].movedim(axis, -1)
        pulled = input_gradient(
            model.program,
            rgb.reshape(-1, rgb.shape[-1]),
            gradient.movedim(axis, -1).reshape(-1, model.bands),
            level=float(level),
            srgb=options.get("encoding") == "srgb",
        )
        return pulled.reshape(rgb.shape).movedim(-1, axis), None, None
