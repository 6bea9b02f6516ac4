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
