"""A program on a device, ready to be run."""

import threading
from functools import cache
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from respectra._types import Encoding
from respectra.optics.encodings import decoding_table
from respectra.runtime.cuda.devices import cupy_module, kernels, lasting_copy
from respectra.runtime.cuda.horner import horner_entries
from respectra.runtime.packing import pack
from respectra.runtime.program import Program
from respectra.runtime.requests import checked_level

# What passes between stages is worked through in chunks that need about this much.
_SCRATCH_BYTES = 2**28


class Launch:
    """What runs of up to `count` pixels of one type need, on the current device.

    Its scratch comes from the current stream's pool, and serves one stream at a time.
    """

    def __init__(
        self, program: Program, count: int, dtype: Any, encoding: Encoding, level: float
    ) -> None:
        cupy = cupy_module()
        device = cupy.cuda.Device().id
        self._srgb, self._level = encoding == "srgb", checked_level(level)
        self._runner, self._block = _uploaded(program, device)
        self._table = _table(8 * dtype.itemsize, encoding, device) if dtype.kind == "u" else None
        self._chunk = self._runner.chunk_for(count, _SCRATCH_BYTES)
        self._scratch = cupy.empty(self._runner.scratch_bytes(self._chunk), np.uint8)

    def run(self, pixels: Any, out: Any, context: Any, stream: Any) -> None:
        """Queue the kernels, without waiting for them."""
        options = (self._srgb, self._level, self._table, context, self._chunk, self._scratch)
        self._runner.run(pixels, out, *options, stream)


# Kept beside the programs rather than in them, so that pickling never meets device memory.
_copies: WeakKeyDictionary[Program, dict[int, tuple[Any, Any]]] = WeakKeyDictionary()
_uploading = threading.Lock()


def _uploaded(program: Program, device: int) -> tuple[Any, Any]:
    """The runner for this device, which is the current one, and the memory that it points into."""
    with _uploading:
        copies = _copies.setdefault(program, {})
        if device not in copies:
            entries = program.packed()
            for number, stage in enumerate(program.stages):
                entries |= {f"{number}.{name}": v for name, v in horner_entries(stage).items()}
            packed = pack(entries)
            block = lasting_copy(np.frombuffer(packed, np.uint8))
            copies[device] = kernels().Runner(packed, block.data.ptr), block
        return copies[device]


@cache
def _table(bits: int, encoding: Encoding, device: int) -> Any:
    return lasting_copy(decoding_table(bits, encoding))
