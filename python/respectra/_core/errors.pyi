from respectra._types import Array

def compare_floats(
    truth: Array,
    estimate: Array,
    mask: Array | None,
    requests: dict[int, Array | None],
    threads: int | None,
) -> dict[int, tuple[float, float]]: ...
def compare_doubles(
    truth: Array,
    estimate: Array,
    mask: Array | None,
    requests: dict[int, Array | None],
    threads: int | None,
) -> dict[int, tuple[float, float]]: ...
