"""As much of CuPy as the back end uses, in host memory, for the kernels of the host shim.

It is stricter than a GPU. Work waits in its stream until somebody synchronises that stream, new
memory holds NaN, and there are two devices. So a missing wait or a wrong device always shows.
"""

import importlib.util
import itertools
import sys
import threading
import weakref
from collections import deque
from contextlib import contextmanager
from types import ModuleType, SimpleNamespace
from typing import ClassVar

import numpy as np

_DEVICES = 2


class _Local(threading.local):
    def __init__(self):
        self.devices, self.allocator = [0], None
        self.streams = [[] for _ in range(_DEVICES)]


_local = _Local()


class Device:
    def __init__(self, number=None):
        self.id = _local.devices[-1] if number is None else number

    def __enter__(self):
        _local.devices.append(self.id)
        return self

    def __exit__(self, *error):
        _local.devices.pop()


class Stream:
    _addresses = itertools.count(16)
    _by_address: ClassVar = weakref.WeakValueDictionary()

    def __init__(self, non_blocking=False):
        self.ptr, self.device_id = next(self._addresses), Device().id
        self._work, self._running = deque(), threading.Lock()
        self._by_address[self.ptr] = self

    @classmethod
    def from_external(cls, stream):
        return cls._by_address[stream.__cuda_stream__()[1]]

    def __enter__(self):
        _local.streams[Device().id].append(self)
        return self

    def __exit__(self, *error):
        _local.streams[Device().id].pop()

    def enqueue(self, function, *arguments):
        devices = {value.device.id for value in arguments if isinstance(value, ndarray)}
        assert devices <= {Device().id}
        assert self.device_id in (-1, Device().id)
        self._work.append((function, arguments))

    def synchronize(self):
        with self._running:
            while self._work:
                function, arguments = self._work.popleft()
                function(*arguments)


Stream.null = Stream()
Stream.null.ptr, Stream.null.device_id = 0, -1


def get_current_stream():
    return [Stream.null, *_local.streams[Device().id]][-1]


def alloc_pinned_memory(size):
    return np.full(size, 0xFF, np.uint8)


class _Pooled:
    def __init__(self, size):
        self.bytes, self.device_id = alloc_pinned_memory(size), Device().id


class Memory(_Pooled):
    """Freeing memory outside the pool waits for the device, so queued work never sees it go."""

    _kept: ClassVar = []

    def __init__(self, size):
        super().__init__(size)
        self._kept.append(self.bytes)


class UnownedMemory:
    def __init__(self, ptr, size, owner, device_id):
        assert (ptr, size) == (owner.data_ptr(), owner.numel())
        self.bytes, self.device_id = owner.numpy(), device_id


def MemoryPointer(memory, offset):
    assert offset == 0
    return memory


@contextmanager
def using_allocator(allocator):
    before, _local.allocator = _local.allocator, allocator
    try:
        yield
    finally:
        _local.allocator = before


class ndarray:
    __module__ = "cupy"

    def __init__(self, shape, dtype, memptr=None):
        size = int(np.prod(shape)) * np.dtype(dtype).itemsize
        memory = memptr or (_local.allocator or _Pooled)(size)
        self._values = memory.bytes.view(dtype).reshape(shape)
        self.device = Device(memory.device_id)

    @classmethod
    def _of(cls, values, device):
        array = cls.__new__(cls)
        array._values, array.device = values, device
        return array

    def _view(self, values):
        assert not values.size or np.may_share_memory(values, self._values), "this would copy"
        return self._of(values, self.device)

    def __getattr__(self, name):
        if name not in ("shape", "dtype", "strides", "size", "ndim", "nbytes", "itemsize", "flags"):
            raise AttributeError(name)
        return getattr(self._values, name)

    @property
    def data(self):
        return SimpleNamespace(ptr=self._values.ctypes.data)

    @property
    def T(self):
        return self._view(self._values.T)

    def __len__(self):
        return len(self._values)

    def __getitem__(self, index):
        return self._view(self._values[index])

    def __setitem__(self, index, source):
        assert isinstance(source, ndarray)
        get_current_stream().enqueue(_copy, self[index], source)

    def reshape(self, *shape):
        return self._view(self._values.reshape(*shape))

    def __array__(self, *arguments, **options):
        raise TypeError("Implicit conversion to a NumPy array is not allowed")

    def __array_function__(self, function, types, arguments, options):
        if function is not np.moveaxis:
            return NotImplemented
        return self._view(function(self._values, *arguments[1:], **options))

    def __array_ufunc__(self, ufunc, method, *inputs, out, **options):
        def apply(*arrays):
            *values, target = (array._values for array in arrays)
            with np.errstate(all="ignore"):
                getattr(ufunc, method)(*values, out=target, **options)

        assert all(isinstance(array, ndarray) for array in (*inputs, *out))
        get_current_stream().enqueue(apply, *inputs, *out)
        return out[0]

    def __dlpack__(self, **options):
        get_current_stream().synchronize()
        return self._values.__dlpack__(**options)

    def __dlpack_device__(self):
        return self._values.__dlpack_device__()

    def set(self, values, stream=None):
        assert (values.shape, values.dtype) == (self.shape, self.dtype)
        assert self.flags.c_contiguous
        (stream or get_current_stream()).enqueue(_copy, self, values)

    def get(self, stream=None, out=None):
        out = np.empty(self.shape, self.dtype) if out is None else out
        assert (out.shape, out.dtype) == (self.shape, self.dtype)
        (stream or get_current_stream()).synchronize()
        out[...] = self._values
        return out


def _copy(target, source):
    target._values[...] = getattr(source, "_values", source)


def empty(shape, dtype):
    return ndarray(shape, dtype)


def asarray(values, dtype=None, order=None):
    source = values._values if isinstance(values, ndarray) else np.array(values)
    copy = empty(source.shape, dtype or source.dtype)
    get_current_stream().enqueue(_copy, copy, source)
    return copy


def from_dlpack(tensor):
    return ndarray._of(np.from_dlpack(tensor), Device())


class CUDARuntimeError(RuntimeError):
    pass


def _queued_kernels(shim):
    """The shim's kernels run at once, so each call waits here for its turn in its stream."""

    class Runner(shim.Runner):
        def __init__(self, packed, copy):
            # The host cannot read device memory: this address would crash any attempt to.
            shim.Runner(packed, 4096)
            super().__init__(packed, copy)

        def run(self, *arguments):
            arguments[-1].enqueue(super().run, *arguments)

    def in_turn(function):
        def call(*arguments):
            get_current_stream().synchronize()
            return function(*arguments)

        return call

    steps = {name: in_turn(getattr(shim.Pass, name)) for name in ("accumulate", "score")}
    return {
        "Runner": Runner,
        "Pass": type("Pass", (shim.Pass,), steps),
        "solve": in_turn(shim.solve),
    }


def install(shim_path):
    """Become `cupy`, and make the module at `shim_path` `respectra._cuda`."""
    spec = importlib.util.spec_from_file_location("_cuda", shim_path)
    shim = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(shim)
    kernels = sys.modules["respectra._cuda"] = ModuleType("respectra._cuda")
    vars(kernels).update(_queued_kernels(shim))

    in_cuda = [Device, Memory, MemoryPointer, Stream, UnownedMemory]
    in_cuda += [alloc_pinned_memory, get_current_stream, using_allocator]
    cupy = sys.modules["cupy"] = ModuleType("cupy")
    vars(cupy).update({item.__name__: item for item in (ndarray, asarray, empty, from_dlpack)})
    cupy.cuda = SimpleNamespace(**{item.__name__: item for item in in_cuda})
    cupy.cuda.runtime = SimpleNamespace(
        getDeviceCount=lambda: _DEVICES, CUDARuntimeError=CUDARuntimeError
    )
