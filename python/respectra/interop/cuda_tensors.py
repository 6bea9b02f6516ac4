"""CUDA tensors: viewed as CuPy arrays through DLPack, on PyTorch's stream and with its memory."""

from functools import cache, partial
from types import SimpleNamespace
from typing import Any

import torch

from respectra.interop.answers import converted
from respectra.runtime.cuda.devices import cupy_module, selected


def predict(model: Any, tensor: Any, **options: Any) -> Any:
    """`model.predict` for a CUDA tensor. Tensors among the options are viewed likewise."""
    cupy = cupy_module()
    out = options.get("out")
    if out is not None and not getattr(out, "is_cuda", False):
        raise TypeError(f"out must be a tensor on {tensor.device} like the pixels")
    if out is not None and out.dtype == torch.bfloat16:
        raise TypeError(f"spectra can be float32, float64 or float16, not {out.dtype}")
    gpu = selected(tensor.device)
    # PyTorch only exports tensors from its current device.
    with torch.cuda.device(tensor.device), gpu:
        stream = _stream_at(torch.cuda.current_stream().cuda_stream, gpu.id)
        with stream, cupy.cuda.using_allocator(partial(_allocate, tensor, gpu.id)):
            views = {name: _as_array(value) for name, value in options.items()}
            answer = model.predict(_as_array(tensor), **views)
            return converted(answer, torch.from_dlpack, out)


@cache
def _stream_at(address: int, device: int) -> Any:
    """CuPy's handle on a PyTorch stream, kept because some releases destroy the stream with it."""
    streams = cupy_module().cuda.Stream
    if not address:
        return streams.null
    return streams.from_external(SimpleNamespace(__cuda_stream__=lambda: (0, address)))


def _allocate(beside: Any, device: int, size: int) -> Any:
    """From PyTorch's pool, since a second one would hold memory that the caller cannot reuse."""
    cuda = cupy_module().cuda
    owner = beside.new_empty(size, dtype=torch.uint8)
    return cuda.MemoryPointer(cuda.UnownedMemory(owner.data_ptr(), size, owner, device), 0)


def _as_array(value: Any) -> Any:
    if not isinstance(value, torch.Tensor):
        return value
    # float32 holds every bfloat16 exactly.
    tensor = value.detach().float() if value.dtype == torch.bfloat16 else value.detach()
    return cupy_module().from_dlpack(tensor) if tensor.is_cuda else tensor.numpy()
