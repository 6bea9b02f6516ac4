"""HSCNN-R, the deep residual network that the thesis measures itself against.

Shi, Chen, Xiong, Liu and Wu, *HSCNN+*, CVPR Workshops 2018, as in sections 2.5 and 3.1.5 of Lin's
thesis.
"""

import importlib
import math
from typing import Any

import numpy as np

from respectra._storable import checked_array
from respectra._types import Array
from respectra.methods.estimator import Estimator
from respectra.methods.settings import whole_number
from respectra.methods.spatial import Index, SpatialModel
from respectra.optics.metamers import black_basis, fundamental_matrix
from respectra.runtime.program import Program
from respectra.runtime.stages.relay import Relay
from respectra.solvers import convolutional
from respectra.solvers.camera_check import sensitivities_for
from respectra.solvers.compute import Compute
from respectra.solvers.patch_pool import PatchPool
from respectra.solvers.training_set import TrainingSet

_EPOCHS = 300


class HSCNNR(SpatialModel, Estimator):
    """3 x 3 convolutions of `n_filters`: one in, `n_blocks` residual blocks and one more with a
    skip around them all, and one out. It needs the `torch` extra, and whole images.

    The defaults are the thesis's, about 11 million weights, and want a GPU: pass `device="cuda"` to
    `fit` and `predict`. Adam minimises MRAE on batches of `batch_size` patches of `patch_size`, for
    `n_steps`, by default 300 passes over the data. With validation data, the best weights are kept.

    `ExposureAugmentation` sets `exposure_range`, and `PlausibleTraining` sets `output="black"`: the
    network then gives the metameric black's coefficients. No output is below `-offset_`, which is
    0 for spectra and the offset of the thesis's section 7.2.4 for blacks.

    `kernels_` and `biases_` are plain arrays, so a saved model holds no pickle.
    """

    kernels_: list[Array]
    biases_: list[Array]
    offset_: float

    _tile_side = 384
    _threads_itself = True

    def __init__(
        self,
        n_blocks: int = 9,
        n_filters: int = 256,
        *,
        patch_size: int = 50,
        batch_size: int = 64,
        n_steps: int | None = None,
        learning_rate: float | None = None,
        exposure_range: float = 1.0,
        output: str = "spectrum",
        camera: Any = None,
        random_state: int | None = 0,
    ) -> None:
        self.n_blocks = n_blocks
        self.n_filters = n_filters
        self.patch_size = patch_size
        self.batch_size = batch_size
        self.n_steps = n_steps
        self.learning_rate = learning_rate
        self.exposure_range = exposure_range
        self.output = output
        self.camera = camera
        self.random_state = random_state

    @property
    def per_pixel(self) -> bool:
        return False

    @property
    def halo(self) -> int:
        return len(self.kernels_) if hasattr(self, "kernels_") else 2 * self.n_blocks + 3

    def _context(
        self, window: Array, index: Index, compute: Compute | None, **options: Any
    ) -> Array:
        if options:
            raise TypeError(f"HSCNNR has no option {next(iter(options))!r}")
        _require_torch()
        window = window if compute is None else window.astype(np.float32, copy=False)
        clean = np.where(np.isfinite(window).all(axis=2, keepdims=True), window, 0)
        outputs = convolutional.infer(self.kernels_, self.biases_, clean, compute or Compute())
        return np.maximum(outputs, -self.offset_, out=outputs)

    def _fit(
        self, training: TrainingSet, validation: TrainingSet | None, compute: Compute
    ) -> Program:
        _require_torch()
        if not (training.has_images and (validation is None or validation.has_images)):
            raise ValueError(
                "HSCNNR reads each pixel's neighbours, which a list of pixels does not have; fit "
                "it on images of shape (rows, columns, channels), or use PixelNet"
            )
        if not 1 <= self.exposure_range < math.inf:
            raise ValueError(f"exposure_range must be at least 1, not {self.exposure_range!r}")
        head = self._head(training)
        random = np.random.default_rng(self.random_state)
        side = whole_number("patch_size", self.patch_size)
        patches = PatchPool(training, side, self.exposure_range, random)
        held_out = (
            None if validation is None else PatchPool(validation, side, self.exposure_range, random)
        )
        schedule = self._schedule(math.ceil(training.count / patches.area))
        self.kernels_, self.biases_ = convolutional.train(
            schedule, head, training, patches, held_out, random, compute
        )
        self.offset_ = 0.0
        if self.output == "black":
            spectra = training.preview.spectra
            peak = max(spectra.max(), np.abs(spectra @ head.table.T).max())
            self.offset_ = float(peak * self.exposure_range)
        return Program.of(head)

    def _head(self, training: TrainingSet) -> Relay:
        """From the network's outputs and the pixel to the spectrum."""
        if self.output == "spectrum":
            return Relay.identity(training.channels, training.bands)
        if self.output != "black":
            raise ValueError(f"output must be 'spectrum' or 'black', not {self.output!r}")
        sensitivities = sensitivities_for(training, self.camera)
        blacks = black_basis(sensitivities).T
        if not len(blacks):
            raise ValueError("this camera sees every band, so has no metameric black to recover")
        skip = fundamental_matrix(sensitivities)
        return Relay(table=blacks, skip=skip, pixel_channels=training.channels)

    def _schedule(self, patches: int) -> convolutional.Schedule:
        filters = whole_number("n_filters", self.n_filters, 1, 1024)
        batch = min(whole_number("batch_size", self.batch_size), patches)
        steps = math.ceil(_EPOCHS * patches / batch) if self.n_steps is None else self.n_steps
        # 2e-4 at the thesis's width; a narrower network bears more.
        rate = 0.05 / max(filters, 32) if self.learning_rate is None else self.learning_rate
        if not 0 < rate < math.inf:
            raise ValueError(f"learning_rate must be positive, not {rate!r}")
        blocks = whole_number("n_blocks", self.n_blocks, 0, 64)
        return convolutional.Schedule(blocks, filters, batch, whole_number("n_steps", steps), rate)

    def _check_state(self) -> None:
        super()._check_state()
        layers = len(self.kernels_)
        if layers < 3 or layers % 2 == 0 or not 0 <= self.offset_ < math.inf:
            raise ValueError("the network needs an odd number of layers, and a finite offset")
        widths = [
            self.channels,
            *[len(self.kernels_[0])] * (layers - 1),
            self.program.stages[0].previous,
        ]
        for number, (kernel, bias) in enumerate(zip(self.kernels_, self.biases_, strict=True)):
            checked_array(
                kernel, "a kernel", (widths[number + 1], widths[number], 3, 3), np.float32
            )
            checked_array(bias, "a bias", (widths[number + 1],))


def _require_torch() -> None:
    try:
        importlib.import_module("torch")
    except ImportError as error:
        raise ImportError("HSCNNR needs PyTorch; pip install 'respectra[torch]'") from error
