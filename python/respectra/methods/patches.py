"""Regressing on a pixel's neighbours too. Lin's thesis, section 8.1."""

from typing import Any

import numpy as np

from respectra._core.prediction import subtract_neighbours
from respectra._types import Array
from respectra.methods.spatial import Index, SpatialModel, run_on_host
from respectra.runtime import reference
from respectra.runtime.program import Program
from respectra.runtime.stages.relay import Relay
from respectra.solvers.compute import Compute
from respectra.solvers.patch_regression import neighbour_matrix
from respectra.solvers.training_set import TrainingSet

_SIZES = (1, 3, 5)


class PatchOption(SpatialModel):
    """What a regression with `patch` above 1 adds: a linear term in every pixel of the patch.

    For a linear regression, that is the thesis's stack of nine colours. Past the border the nearest
    pixel is repeated, and a neighbour that is not finite counts as equal to the centre.
    """

    patch: int = 1
    loss: str
    random_state: int | None
    centre_: Program
    halo_ = 0

    @property
    def per_pixel(self) -> bool:
        return not self.halo

    @property
    def halo(self) -> int:
        if not hasattr(self, "program_"):
            return self.patch // 2 if self.patch in _SIZES else 0
        return self.halo_

    @property
    def pixel_program(self) -> Program:
        """The regression on the pixel alone, whose residual the patch explains."""
        return self.program if self.per_pixel else self.centre_

    def _with_neighbours(
        self, centre: Program, training: TrainingSet, validation: TrainingSet | None
    ) -> Program:
        if self.patch not in _SIZES:
            raise ValueError(f"patch must be 1, 3 or 5 pixels a side, not {self.patch!r}")
        if self.patch == 1:
            return centre
        if not (training.has_images and (validation is None or validation.has_images)):
            raise ValueError(
                "a patch regression reads each pixel's neighbours, which a list of pixels does not "
                "have; fit it on images of shape (rows, columns, channels), or use patch=1"
            )
        if validation is None:
            training, validation = training.split(self.random_state)
        relative = self.loss.startswith("rel")
        halo, channels = int(self.patch) // 2, centre.channels
        matrix = neighbour_matrix(centre, training, validation, halo, relative, self.random_state)
        self.centre_, self.halo_ = centre, halo
        skip, table = np.split(matrix, [channels])
        if centre.stages[0].parameters().get("kind") == "linear":
            skip = skip + reference.run(centre, np.eye(channels))
        else:
            table = np.vstack([np.eye(centre.bands), table])
        return Program.of(Relay(table=table, skip=skip, pixel_channels=channels))

    @property
    def _relayed_bands(self) -> int:
        """The centre's bands that come before the differences: none if it was folded in."""
        return self.program.stages[0].previous - ((2 * self.halo_ + 1) ** 2 - 1) * self.channels

    def _check_state(self) -> None:
        super()._check_state()
        allowed = (0, self.centre_.bands) if self.halo_ else (0,)
        if self.halo_ not in (0, 1, 2) or self._relayed_bands not in allowed:
            raise ValueError("the patch does not match the regression's matrix")

    def _context(
        self, window: Array, index: Index, compute: Compute | None, **options: Any
    ) -> Array:
        if options:
            raise TypeError(f"a patch regression has no option {next(iter(options))!r}")
        shape = (*window.shape[:2], self.program.stages[0].previous)
        context = np.empty(shape, np.float64 if compute is None else np.float32)
        if bands := self._relayed_bands:
            run_on_host(self.centre_, window, compute, context[..., :bands])
        subtract_neighbours(window, self.halo, context)
        return context
