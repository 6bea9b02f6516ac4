"""Choosing representative spectra, by K-SVD or by k-means."""

from dataclasses import dataclass

from respectra._types import Array
from respectra.runtime.directions import MOST_REPRESENTATIVES
from respectra.runtime.stages.pursuit import MOST_SPARSITY
from respectra.solvers.kmeans import kmeans
from respectra.solvers.ksvd import ksvd

# The thesis learns its dictionaries from a tenth of its 3 million pixels.
_SHARE, _MOST_SAMPLES = 10, 300_000
_LEAST_SAMPLES_PER_ATOM = 8


@dataclass(frozen=True)
class DictionaryLearner:
    """`method` is "ksvd" or "kmeans", which has no use for `sparsity`."""

    method: str
    count: int
    sparsity: int
    iterations: int
    random_state: int | None

    def __post_init__(self) -> None:
        if self.method not in ("ksvd", "kmeans"):
            raise ValueError(f"dictionary must be 'ksvd' or 'kmeans', not {self.method!r}")
        if self.count > MOST_REPRESENTATIVES:
            raise ValueError(f"n_representatives must be at most {MOST_REPRESENTATIVES:,}")
        if self.sparsity > MOST_SPARSITY:
            raise ValueError(f"sparsity must be at most {MOST_SPARSITY}")

    def samples(self, pixels: int) -> int:
        """How many of this many pixels to learn from."""
        return max(min(pixels // _SHARE, _MOST_SAMPLES), _LEAST_SAMPLES_PER_ATOM * self.count)

    def learn(self, spectra: Array, threads: int | None) -> Array:
        """Unit atoms: `count`, or fewer if fewer of the (n, bands) spectra are distinct."""
        common = (self.random_state, self.iterations, threads)
        if self.method == "kmeans":
            return kmeans(spectra, self.count, *common, spherical=True)
        return ksvd(spectra, self.count, self.sparsity, *common)
