"""What the methods that learn a dictionary of spectra share."""

import numpy as np

from respectra._types import Array
from respectra.methods.estimator import Estimator
from respectra.methods.settings import whole_number
from respectra.optics.camera import Camera
from respectra.solvers.dictionary import DictionaryLearner
from respectra.solvers.training_set import TrainingSet

DEFAULT_SPARSITY = 8
DEFAULT_MAX_ITER = 10
_LEAST_PIXELS_PER_ATOM = 8


class DictionaryModel(Estimator):
    """An estimator built on representative spectra. Thesis, sections 2.4.2 and 3.1.5.

    Args:
        n_representatives: The thesis's K. None is the thesis's value for the method, or one for
            every 8 training pixels if that is fewer. It falls to the number of distinct spectra.
        sparsity: How many atoms K-SVD may mix for one spectrum.
        dictionary: "ksvd", or "kmeans" on the spectra's directions.
        max_iter: Iterations of either.
    """

    _thesis_representatives = 1024

    def __init__(
        self,
        n_representatives: int | None,
        sparsity: int,
        dictionary: str,
        max_iter: int,
        camera: Camera | None,
        random_state: int | None,
    ) -> None:
        super().__init__(camera=camera)
        self.n_representatives, self.sparsity = n_representatives, sparsity
        self.dictionary, self.max_iter, self.random_state = dictionary, max_iter, random_state

    def _learner(self, training: TrainingSet) -> DictionaryLearner:
        count = self.n_representatives
        if count is None:
            count = min(self._thesis_representatives, training.count // _LEAST_PIXELS_PER_ATOM)
            count = max(count, min(training.channels, training.count))
        return DictionaryLearner(
            self.dictionary,
            whole_number("n_representatives", count),
            whole_number("sparsity", self.sparsity),
            whole_number("max_iter", self.max_iter),
            self.random_state,
        )

    def _colours_of(self, atoms: Array, training: TrainingSet) -> Array:
        """Equation 2.37. Without a camera, the one that best explains the training colours."""
        if self.camera is not None:
            return np.asarray(np.einsum("kb,bc->kc", atoms, self.camera.sensitivities))
        sample = training.preview
        response = np.linalg.lstsq(sample.spectra.astype(float), sample.rgb.astype(float), 1e-6)[0]
        return np.asarray(np.einsum("kb,bc->kc", atoms, response))
