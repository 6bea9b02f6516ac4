from respectra._types import Array

def train(
    inputs: Array,
    targets: Array,
    weights: Array,
    widths: Array,
    states: Array,
    order: Array,
    rates: Array,
    done: int,
    decays: Array,
    threads: int | None,
) -> None: ...
def bound(
    pixels: Array,
    spectra: Array,
    intervals: object,
    darkest: float,
    saturation: float,
    threads: int | None,
    /,
) -> tuple[Array, Array, Array]: ...
