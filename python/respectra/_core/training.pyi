from respectra._types import Array

class Pass:
    def __init__(
        self,
        colours: Array,
        spectra: Array,
        weights: Array | None,
        members: Array | None,
        expansion: bytes,
        rotation: Array | None,
        brightness: tuple[float, float],
        floor: float,
        pilot: Array | None,
        /,
    ) -> None: ...
    def accumulate(
        self, pairs: Array, relative: bool, current: Array | None, threads: int | None, /
    ) -> Array: ...
    def score(self, candidates: Array, threads: int | None, /) -> Array: ...

def solve(
    moments: Array,
    index: Array,
    rhs: Array,
    root: Array | None,
    penalties: Array,
    path: bool,
    threads: int | None,
    /,
) -> Array: ...
