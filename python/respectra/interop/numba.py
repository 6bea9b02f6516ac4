"""Fitted models inside numba's compiled functions, through the C API.

Pass a model as an argument, and call `model.predict(rgb, out=None, threads=1, encoding=None,
level=None)` on a pixel, a row or an image. Compiled code refers to the C API by name and takes the
model's address at run time, so it can be cached, and one compilation serves every model.
"""

# numba wants an overload and its implementation to agree in annotations, and lambdas have none.
# mypy: allow-untyped-defs

import ctypes
from typing import Any

import numpy as np
from llvmlite import binding
from numba import types
from numba.core import cgutils
from numba.core.errors import TypingError
from numba.core.imputils import lower_constant
from numba.core.registry import cpu_target
from numba.extending import (
    NativeValue,
    intrinsic,
    models,
    overload,
    overload_attribute,
    overload_method,
    register_jitable,
    register_model,
    unbox,
)

from respectra.interop.c_api import (
    DEFAULT_ENCODING,
    ELEMENT_TYPES,
    LINEAR,
    SRGB,
    Handle,
    Status,
    handle_of,
    library,
)

_ADDRESS = types.voidptr


def _external(name: str, signature: Any) -> Any:
    binding.add_symbol(name, ctypes.cast(library[name], ctypes.c_void_p).value)
    return types.ExternalFunction(name, signature)


_predict = _external("respectra_predict", types.intc(_ADDRESS, _ADDRESS, _ADDRESS, _ADDRESS))
_channels = _external("respectra_channels", types.intc(_ADDRESS))
_bands = _external("respectra_bands", types.intc(_ADDRESS))


class ModelType(types.Type):
    def __init__(self) -> None:
        super().__init__("respectra.Model")


model_type = ModelType()


@register_model(ModelType)
class _Layout(models.StructModel):
    """`owner` keeps the `Handle` alive, should the model be dropped or fitted again meanwhile."""

    def __init__(self, manager: Any, numba_type: Any) -> None:
        members = [("address", _ADDRESS), ("owner", types.MemInfoPointer(_ADDRESS))]
        super().__init__(manager, numba_type, members)


@unbox(ModelType)
def _unbox(numba_type: Any, model: Any, c: Any) -> Any:
    native = cgutils.create_struct_proxy(numba_type)(c.context, c.builder)
    function = c.pyapi.unserialize(c.pyapi.serialize_object(handle_of))
    handle = c.pyapi.call_function_objargs(function, [model])
    c.pyapi.decref(function)
    failed = cgutils.is_null(c.builder, handle)
    with c.builder.if_then(c.builder.not_(failed), likely=True):
        address = c.pyapi.object_getattr_string(handle, "address")
        native.address = c.pyapi.long_as_voidptr(address)
        native.owner = c.pyapi.nrt_meminfo_new_from_pyobject(native.address, handle)
        c.pyapi.decref(address)
        c.pyapi.decref(handle)
    return NativeValue(native._getvalue(), is_error=failed)


# numba freezes globals into code that it never unloads.
_frozen: set[Handle] = set()


@lower_constant(ModelType)
def _freeze(context: Any, builder: Any, numba_type: Any, model: Any) -> Any:
    _frozen.add(handle := handle_of(model))
    native = cgutils.create_struct_proxy(numba_type)(context, builder)
    native.address = context.add_dynamic_addr(builder, handle.address, "a respectra model")
    return native._getvalue()


@intrinsic
def _address_of(typing_context: Any, model: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return cgutils.create_struct_proxy(model)(context, builder, arguments[0]).address

    return _ADDRESS(model), generate


@intrinsic
def _on_stack(typing_context: Any, fields: Any) -> Any:
    """A pointer to a copy of a tuple, laid out as a C struct, that lasts as long as the caller."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(cgutils.alloca_once_value(builder, arguments[0]), cgutils.voidptr_t)

    return _ADDRESS(fields), generate


@overload_attribute(ModelType, "channels")
def _get_channels(model):
    return lambda model: np.intp(_channels(_address_of(model)))


@overload_attribute(ModelType, "bands")
def _get_bands(model):
    return lambda model: np.intp(_bands(_address_of(model)))


def _view(array: Any) -> Any:
    """The fields of an array's `respectra_image`."""


@overload(_view)
def _compile_view(array):
    element = np.int32(ELEMENT_TYPES[str(array.dtype)])
    ones, zeros = (1,) * (3 - array.ndim), (0,) * (3 - array.ndim)
    return lambda array: (array.ctypes.data, element) + ones + array.shape + zeros + array.strides  # noqa: RUF005


def _output(model: Any, rgb: Any, out: Any) -> Any:
    """`out`, or a new float32 array."""


@overload(_output)
def _compile_output(model, rgb, out):
    if _is_none(out):
        return lambda model, rgb, out: np.empty((*rgb.shape[:-1], model.bands), np.float32)
    return lambda model, rgb, out: out


def _encoding_code(encoding: Any) -> Any:
    """The C API's constant. An unknown name gives one that it refuses."""


@overload(_encoding_code)
def _compile_encoding_code(encoding):
    if _is_none(encoding):
        return lambda encoding: DEFAULT_ENCODING
    return lambda encoding: SRGB if encoding == "srgb" else LINEAR if encoding == "linear" else -1


@register_jitable
def _raise_for(status: int) -> None:
    if status == Status.WRONG_SHAPE:
        raise ValueError("rgb must be (..., model.channels), and out (..., model.bands) to match")
    if status == Status.OVERLAP:
        raise ValueError("out overlaps the pixels, which it would overwrite; pass another array")
    if status == Status.NEEDS_ENCODING:
        raise ValueError("this is not an sRGB model, so integers need encoding='srgb' or 'linear'")
    if status == Status.NEEDS_LEVEL:
        raise ValueError("this model needs level=, from model.level(image) in Python")
    if status == Status.OUT_OF_MEMORY:
        raise MemoryError
    raise ValueError("encoding must be 'srgb' or 'linear', and threads positive or None")


@overload_method(ModelType, "predict")
def _compile_predict(model, rgb, out=None, threads=1, encoding=None, level=None):
    _check_arrays(rgb, out)

    def predict(model, rgb, out=None, threads=1, encoding=None, level=None):
        spectra = _output(model, rgb, out)
        options = (
            np.int32(0 if threads is None else threads),
            np.int32(_encoding_code(encoding)),
            np.float32(0 if level is None else level),
        )
        status = _predict(
            _address_of(model), _on_stack(_view(rgb)), _on_stack(_view(spectra)), _on_stack(options)
        )
        if status:
            _raise_for(status)
        return spectra

    return predict


def _check_arrays(rgb: Any, out: Any) -> None:
    if not isinstance(rgb, types.Array) or not 1 <= rgb.ndim <= 3:
        raise TypingError(f"rgb must be an array of a pixel, a row or an image, not {rgb}")
    if str(rgb.dtype) not in ELEMENT_TYPES:
        raise TypingError(f"pixels of type {rgb.dtype} have no known scale; give floats")
    if not _is_none(out) and not (
        isinstance(out, types.Array)
        and out.mutable
        and out.ndim == rgb.ndim
        and isinstance(out.dtype, types.Float)
    ):
        raise TypingError(f"out must be a writable {rgb.ndim}-D array of floats, not {out}")


def _is_none(argument: Any) -> bool:
    return argument is None or isinstance(argument, types.NoneType | types.Omitted)


# A global model brings this module in halfway through a compilation, after numba last looked.
cpu_target.typing_context.refresh()
cpu_target.target_context.refresh()
