"""Mapping colours onto a low-dimensional embedding of spectra, and from there back to spectra.

Jia, Zheng, Gu, Subpa-Asa, Lam, Sato and Sato, *From RGB to Spectrum for Natural Scenes via
Manifold-based Mapping*, ICCV 2017.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from respectra._types import Array
from respectra.methods.estimator import Estimator
from respectra.methods.settings import whole_number
from respectra.runtime import reference
from respectra.runtime.program import Program
from respectra.runtime.stages.local_code import (
    MOST_ATOMS,
    MOST_DIMENSIONS,
    MOST_NEIGHBOURS,
    LocalCode,
)
from respectra.runtime.stages.projection import Projection
from respectra.solvers.batch import Batch
from respectra.solvers.compute import Compute
from respectra.solvers.isomap import Isomap
from respectra.solvers.kmeans import kmeans
from respectra.solvers.neighbours import nearest
from respectra.solvers.radial_network import fit_radial_network
from respectra.solvers.training_set import TrainingSet

_PER_IMAGE = 1000
# With few images, each gives more.
_LEAST_SAMPLES = 12_000
_SAMPLES_PER_REPRESENTATIVE = 20
_NETWORK_SAMPLES = 4000
_MOST_UNITS = 100
# An atom's own spectrum counts as this many of the sampled ones.
_ANCHOR = 2.0


class ManifoldMapping(Estimator):
    """A radial network from colour to an Isomap embedding, then coupled dictionaries to spectra.

    1,000 spectra from each image are reduced by k-means to `n_representatives`, and embedded in
    `n_dimensions` through a graph of `n_neighbors`; islands in the graph are bridged. A network of
    `n_units` Gaussians maps colour to that embedding. A point there is coded over its `n_neighbors`
    nearest atoms, and the same code mixes the atoms' spectra.

    With `refine`, the network and the dictionaries are fitted to the whole sample, by relative
    error; without, to the representatives alone, by the paper's plain squared error. Pixels darker
    or brighter than every representative are scaled into their range, and their spectra back.

    `representatives_` is (n_representatives, bands), `embedding_` their coordinates, and
    `residual_variance_` what the first 1, 2, ... of those leave unexplained.
    """

    representatives_: Array
    embedding_: Array
    residual_variance_: Array

    def __init__(
        self,
        n_dimensions: int = 3,
        *,
        n_representatives: int = 100,
        n_neighbors: int = 8,
        n_units: int = 10,
        refine: bool = True,
        camera: Any = None,
        random_state: int | None = 0,
    ) -> None:
        self.n_dimensions = n_dimensions
        self.n_representatives = n_representatives
        self.n_neighbors = n_neighbors
        self.n_units = n_units
        self.refine = refine
        self.camera = camera
        self.random_state = random_state

    def _fit(
        self, training: TrainingSet, validation: TrainingSet | None, compute: Compute
    ) -> Program:
        count = whole_number("n_representatives", self.n_representatives, 3, MOST_ATOMS)
        dimensions = whole_number("n_dimensions", self.n_dimensions, 1, MOST_DIMENSIONS)
        neighbours = whole_number("n_neighbors", self.n_neighbors, 1, MOST_NEIGHBOURS)
        units = whole_number("n_units", self.n_units, 1, _MOST_UNITS)
        random = np.random.default_rng(self.random_state)
        sample = _sample(training, count, random)
        centres = _cluster_means(sample, count, random)
        isomap = Isomap.of(centres.spectra, neighbours, dimensions)
        self.representatives_, self.embedding_ = centres.spectra, isomap.embedding
        self.residual_variance_ = isomap.residual_variance()

        # With the darkest atom at the origin, float32 keeps its precision in the shadows.
        brightness = np.abs(centres.rgb).sum(axis=1)
        origin, size = isomap.embedding[brightness.argmin()], np.abs(isomap.embedding).max()
        code = LocalCode(
            table=centres.spectra,
            atoms=(isomap.embedding - origin) / size,
            neighbours=isomap.neighbours,
            pixel_channels=training.channels,
        )
        data, points, weights = centres, code.atoms, np.ones(len(centres))
        if self.refine:
            data, points = sample, (isomap.place(sample.spectra) - origin) / size
            weights = np.maximum(np.abs(sample.rgb).sum(axis=1), brightness.min()) ** -2.0
            weights = weights if sample.weights is None else weights * sample.weights
        few = slice(_NETWORK_SAMPLES)
        features, table = fit_radial_network(
            data.rgb[few], points[few], weights[few], units, random
        )
        network = Projection(features=features, table=table).suited_to(centres.rgb)
        if self.refine:
            code = _coupled(code, reference.run(Program.of(network), data.rgb), data, weights)
        return Program.of(network, code).continued(brightness.min(), brightness.max())


def residual_variance(
    spectra: Any,
    max_dimensions: int = 10,
    *,
    n_representatives: int = 100,
    n_neighbors: int = 8,
    random_state: int | None = 0,
) -> Array:
    """What Isomap leaves unexplained with 1 to `max_dimensions` dimensions. Jia et al., 3.1.

    `spectra` is (..., bands), or a sequence of cubes; representatives are chosen as in
    `ManifoldMapping`. Each value is `1 - R**2` between their geodesic and embedded distances. The
    spectra's intrinsic dimension is at the curve's elbow.

    >>> angles = np.linspace(0, 3, 200)
    >>> residual_variance(2 + np.c_[np.cos(angles), np.sin(angles)], 1).round(3)
    array([0.])
    """
    count = whole_number("n_representatives", n_representatives, 3, MOST_ATOMS)
    dimensions = whole_number("max_dimensions", max_dimensions, 1, MOST_ATOMS)
    neighbours = whole_number("n_neighbors", n_neighbors)
    random = np.random.default_rng(random_state)
    images = isinstance(spectra, list | tuple) and len(spectra) and hasattr(spectra[0], "shape")
    cubes = spectra if images and len(spectra[0].shape) > 1 else [spectra]
    cubes = [cube if hasattr(cube, "shape") else np.asarray(cube, float) for cube in cubes]
    # No colours are needed, so any will do.
    colours = [np.broadcast_to(np.float32(1), (*cube.shape[:-1], 1)) for cube in cubes]
    centres = _cluster_means(_sample(TrainingSet.of(colours, cubes), count, random), count, random)
    return Isomap.of(centres.spectra, neighbours, dimensions).residual_variance()


def plot_residual_variance(variances: Any, axes: Any = None, label: str | None = None) -> Any:
    """Draw a curve from `residual_variance` on matplotlib `axes`, or new ones, and return them."""
    from matplotlib.figure import Figure

    axes = Figure(figsize=(5, 3.5), layout="constrained").subplots() if axes is None else axes
    dimensions = np.arange(1, len(variances) + 1)
    axes.plot(dimensions, variances, "o-", label=label)
    axes.set(xlabel="Isomap dimensions", ylabel="Residual variance", xticks=dimensions)
    if label is not None:
        axes.legend()
    return axes


def _sample(training: TrainingSet, count: int, random: np.random.Generator) -> Batch:
    """As many spectra from each image, in random order, as float64."""
    wanted = max(_LEAST_SAMPLES, _SAMPLES_PER_REPRESENTATIVE * count)
    each = max(_PER_IMAGE, wanted // len({strip.scene for strip in training.strips}))
    sample = Batch.joined(training.sample_per_image(each, int(random.integers(2**32))))
    sample = sample[random.permutation(len(sample))]
    return Batch(sample.rgb.astype(float), sample.spectra.astype(float), sample.weights)


def _cluster_means(sample: Batch, count: int, random: np.random.Generator) -> Batch:
    """The mean colour and spectrum of each k-means cluster of the spectra."""
    labels = nearest(kmeans(sample.spectra, count, random), sample.spectra)
    labels = np.unique(labels, return_inverse=True)[1]
    if labels.max() < 2:
        raise ValueError("too few samples: a manifold needs at least 3 different spectra; add data")
    sizes = np.bincount(labels, sample.weights)

    def means(values: Array) -> Array:
        weighted = values.T if sample.weights is None else values.T * sample.weights
        return np.column_stack([np.bincount(labels, column) / sizes for column in weighted])

    return Batch(means(sample.rgb), means(sample.spectra))


def _coupled(code: LocalCode, points: Array, sample: Batch, weights: Array) -> LocalCode:
    """The atoms' spectra that best give the sample from the codes of its `points`: equation 4."""
    from scipy.sparse import csr_array

    shares, rows = code.code(points)
    starts = np.arange(len(points) + 1) * code.neighbours
    codes = csr_array((shares.ravel(), rows.ravel(), starts), (len(points), code.rows))
    # Later steps would sort in place, under the feet of arrays that share these indices.
    codes.sort_indices()
    weighted = codes.multiply(weights[:, None]).T
    usage = abs(codes).sum(axis=0)
    typical = np.divide(abs(weighted).sum(axis=1), usage, out=np.ones(code.rows), where=usage > 0)
    gram = (weighted @ codes).toarray() + np.diag(_ANCHOR * typical)
    change = np.linalg.solve(gram, weighted @ (sample.spectra - codes @ code.table))
    return replace(code, table=code.table + change)
