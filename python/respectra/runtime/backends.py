"""The choice between the CPU and a GPU, for code that takes pixels from either.

Device arrays are CuPy's here: interop/cuda_tensors.py views tensors as those.
"""

import sys
from typing import Any

import numpy as np

from respectra._types import Array
from respectra.runtime import cpu
from respectra.runtime.program import Program


def on_device(array: Any) -> bool:
    """Whether this is a CuPy array. If nobody has imported CuPy, it cannot be."""
    return isinstance(array, getattr(sys.modules.get("cupy"), "ndarray", ()))


def device_of(array: Any) -> str | None:
    """The GPU that holds an array, a tensor or the first of a list, as "cuda:N", or None."""
    if isinstance(array, list | tuple) and array:
        array = array[0]
    if on_device(array):
        return f"cuda:{array.device.id}"
    return str(array.device) if getattr(array, "is_cuda", None) is True else None


def wants_gpu(device: Any) -> bool:
    """Whether a `device` argument asks for anything but the CPU."""
    return device is not None and str(device) != "cpu"


def run(program: Program, pixels: Any, *, device: Any = None, **options: Any) -> Any:
    """`cpu.run`, or the same on the GPU that holds the pixels or that `device` names."""
    if on_device(pixels):
        from respectra.runtime.cuda import executor

        return executor.run(program, pixels, device=device, **options)
    if options.get("context") is not None:
        options["context"] = to_host(options["context"])
    if wants_gpu(device):
        from respectra.runtime.cuda import streaming

        return streaming.run(program, pixels, device=device, **options)
    return cpu.run(program, pixels, **options)


def prepare_output(pixels: Any, shape: tuple[int, ...], out: Any, dtype: Any) -> Any:
    """The caller's `out` once it is checked, or a new array, on the same side as the pixels."""
    if on_device(pixels):
        from respectra.runtime.cuda import executor

        return executor.prepare_output(pixels, shape, out, dtype)
    return cpu.prepare_output(pixels, shape, out, dtype)


def to_host(array: Any) -> Array:
    """`np.asarray`, which also copies a CuPy array or a CUDA tensor back from its device."""
    if on_device(array):
        with array.device:
            return np.asarray(array.get())
    if getattr(array, "is_cuda", None) is True:
        tensor = array.detach().cpu()
        array = tensor.float() if str(tensor.dtype) == "torch.bfloat16" else tensor
    return np.asarray(array)


def like(pixels: Any, values: Array) -> Any:
    """A host array, copied to the device that holds `pixels` if one does."""
    if not on_device(pixels):
        return values
    with pixels.device:
        return sys.modules["cupy"].asarray(values)
