from respectra._types import Array

class Runner:
    def __init__(self, packed: bytes) -> None: ...
    def run(
        self,
        pixels: Array,
        out: Array,
        threads: int | None,
        srgb: bool,
        level: float,
        context: Array | None,
    ) -> None: ...
    def run_plain(self, pixels: object) -> Array | None: ...

def expand(packed: bytes, pixels: Array, out: Array, threads: int | None) -> None: ...
def subtract_neighbours(image: Array, halo: int, out: Array, /) -> None: ...
