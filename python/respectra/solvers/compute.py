"""Where a fit runs."""

from dataclasses import dataclass

from respectra._core import thread_count


@dataclass(frozen=True)
class Compute:
    """`threads` is None for all cores. `device` is None or "cpu", or a GPU such as "cuda:0"."""

    threads: int | None = None
    device: str | None = None

    def __post_init__(self) -> None:
        thread_count(self.threads)
