"""The C API within this process. These are the twins of cpp/include/respectra/respectra.h."""

import ctypes
import weakref
from enum import IntEnum

from respectra import _core
from respectra.interop.export import exported_bytes
from respectra.methods.base import Model

library = ctypes.CDLL(_core.__file__)
library.respectra_last_error.restype = ctypes.c_char_p
library.respectra_load_bytes.argtypes = [ctypes.c_char_p, ctypes.c_size_t, ctypes.c_void_p]

ELEMENT_TYPES = {"uint8": 1, "uint16": 2, "float16": 3, "float32": 4, "float64": 5}
DEFAULT_ENCODING, LINEAR, SRGB = range(3)


class Status(IntEnum):
    OK = 0
    INVALID_ARGUMENT = 1
    WRONG_SHAPE = 2
    OVERLAP = 3
    NEEDS_ENCODING = 4
    NEEDS_LEVEL = 5
    UNREADABLE_FILE = 6
    DAMAGED_MODEL = 7
    UNSUPPORTED_MODEL = 8
    OUT_OF_MEMORY = 9
    INTERNAL_ERROR = 10


class Handle:
    """A `respectra_model`, which is freed with this object."""

    def __init__(self, model: Model) -> None:
        data = exported_bytes(model)
        pointer = ctypes.c_void_p()
        if status := library.respectra_load_bytes(data, len(data), ctypes.byref(pointer)):
            error = MemoryError if status == Status.OUT_OF_MEMORY else ValueError
            raise error(library.respectra_last_error().decode())
        # A daemon thread may still be using the model as the interpreter exits.
        weakref.finalize(self, library.respectra_free, pointer).atexit = False
        self.address = pointer.value
        self.program, self.srgb = model.program, model.srgb


_handles: weakref.WeakKeyDictionary[Model, Handle] = weakref.WeakKeyDictionary()


def handle_of(model: Model) -> Handle:
    """The C API's copy of a model. It is made once, and again if the model is fitted again."""
    handle = _handles.get(model)
    if handle is None or handle.program is not model.program or handle.srgb != model.srgb:
        handle = _handles[model] = Handle(model)
    return handle
