"""Sparse coding of each colour. Thesis, section 2.4.2."""

import numpy as np

from respectra._types import Array
from respectra.methods.dictionary_model import DEFAULT_MAX_ITER, DEFAULT_SPARSITY, DictionaryModel
from respectra.optics.camera import Camera
from respectra.runtime.directions import Directions
from respectra.runtime.program import Program
from respectra.runtime.stages.pursuit import Pursuit
from respectra.solvers.compute import Compute
from respectra.solvers.training_set import TrainingSet

# An atom whose colour is this much weaker than the strongest is rounding error to the camera.
_LEAST_VISIBILITY = 1e-4


class SparseCoding(DictionaryModel):
    """Mixes a colour from a few atoms' colours, then mixes their spectra alike.

    Arad and Ben-Shahar, "Sparse recovery of hyperspectral signal from natural RGB images", 2016.
    Orthogonal matching pursuit picks `sparsity` atoms, or as many as there are channels, which
    explain the colour exactly. Weights are free in sign and sum, so they carry brightness.
    `DictionaryModel` has the arguments.

    Attributes:
        atoms_: (n_representatives, bands), of unit length.
    """

    atoms_: Array

    def __init__(
        self,
        n_representatives: int | None = None,
        *,
        sparsity: int = DEFAULT_SPARSITY,
        dictionary: str = "ksvd",
        max_iter: int = DEFAULT_MAX_ITER,
        camera: Camera | None = None,
        random_state: int | None = 0,
    ) -> None:
        super().__init__(n_representatives, sparsity, dictionary, max_iter, camera, random_state)

    def _fit(
        self, training: TrainingSet, validation: TrainingSet | None, compute: Compute
    ) -> Program:
        learner = self._learner(training)
        sample = training.sample(learner.samples(training.count), self.random_state)
        self.atoms_ = learner.learn(sample.spectra, compute.threads)
        colours = self._colours_of(self.atoms_, training)
        lengths = np.linalg.norm(colours, axis=1, keepdims=True)
        scales = np.where(lengths > _LEAST_VISIBILITY * lengths.max(), lengths, np.inf)
        atoms = Directions(colours / scales, both_signs=True)
        sparsity = min(learner.sparsity, training.channels)
        return Program.of(Pursuit(table=self.atoms_ / scales, atoms=atoms, sparsity=sparsity))
