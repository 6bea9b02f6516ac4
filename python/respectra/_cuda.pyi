from typing import Any

# Arrays and streams are CuPy's.
class Runner:
    def __init__(self, packed: bytes, copy: int, /) -> None: ...
    def chunk_for(self, pixels: int, scratch_bytes: int, /) -> int: ...
    def scratch_bytes(self, chunk: int, /) -> int: ...
    def run(
        self,
        pixels: Any,
        out: Any,
        srgb: bool,
        level: float,
        decoding: Any,
        context: Any,
        chunk: int,
        scratch: Any,
        stream: Any,
        /,
    ) -> None: ...

class Pass:
    def __init__(
        self,
        colours: Any,
        spectra: Any,
        weights: Any,
        members: Any,
        expansion: bytes,
        expansion_copy: Any,
        rotation: Any,
        brightness: tuple[float, float],
        floor: float,
        pilot: Any,
        /,
    ) -> None: ...
    @property
    def terms(self) -> int: ...
    def accumulate(self, pairs: Any, relative: bool, current: Any, workspace: Any, /) -> Any: ...
    def score(self, candidates: Any, workspace: Any, /) -> Any: ...

def solve(
    moments: Any,
    index: Any,
    rhs: Any,
    root: Any,
    penalties: Any,
    path: bool,
    solutions: Any,
    workspace: Any,
    /,
) -> None: ...
