"""What the global regressions share: their losses, their penalty, and fitting in instalments."""

import copy
from dataclasses import dataclass
from typing import Any, Self

from respectra._types import Array
from respectra.methods.estimator import Estimator
from respectra.methods.patches import PatchOption
from respectra.methods.settings import whole_number
from respectra.optics.camera import Camera
from respectra.runtime.program import Program
from respectra.solvers.compute import Compute
from respectra.solvers.design import Design
from respectra.solvers.engine import engine_for
from respectra.solvers.evidence import Evidence, Settings, gather
from respectra.solvers.layout import Layout
from respectra.solvers.losses import checked_amounts, checked_loss
from respectra.solvers.regression import Solver
from respectra.solvers.training_set import TrainingSet

DEFAULT_MAX_SAMPLES = 250_000
DEFAULT_MAX_ITER = 100
DEFAULT_TOL = 2e-4


@dataclass(frozen=True)
class _Progress:
    """What `partial_fit` goes on from. `arguments` must not change in between."""

    evidence: Evidence
    layout: Layout
    left_out: dict[str, int]
    arguments: dict[str, str]


class PenalisedRegression(PatchOption, Estimator):
    """Features times a matrix, fitted band by band. Thesis, chapter 4.

    Args:
        loss: "ls" (least squares, one penalty), "ls-per-channel" (a penalty for each band), "rels"
            (squared relative errors) or "relad" (absolute relative errors, with an L1 penalty).
        penalty: The thesis's gamma, on the coefficients of the plain features: one number, or
            (bands,). None chooses it by validation MRAE.
        floor: Relative errors divide by at least this share of the mean spectral value, and leave
            dead values out. 0 gives the thesis's unguarded loss.
        max_samples, max_iter, tol: RELAD fits a seeded sample of at most this many pixels. It stops
            after this many iterations, or when no band's objective changes by this share of itself.
        patch: 3 or 5 adds a linear term in each of that square's pixels, and needs images to fit
            and to predict. Thesis, section 8.1.

    Attributes:
        penalties_: (bands,), the penalties used, for colours divided by `penalty_scale_`. That
            scale is 1 except for a polynomial whose penalties were searched.
        left_out_: Also has "dead_values", which counts single bands of pixels.
    """

    linear_continuation = False
    penalties_: Array
    penalty_scale_: float

    _progress: _Progress | None = None
    _resuming = False

    def __init__(
        self,
        loss: str,
        penalty: Any,
        floor: float,
        max_samples: int,
        max_iter: int,
        tol: float,
        patch: int,
        camera: Camera | None,
        random_state: int | None,
    ) -> None:
        super().__init__(camera=camera)
        self.loss, self.penalty, self.floor = loss, penalty, floor
        self.max_samples, self.max_iter, self.tol = max_samples, max_iter, tol
        self.patch, self.random_state = patch, random_state

    def partial_fit(self, rgb: Any, spectra: Any, validation: Any = None, **options: Any) -> Self:
        """Add more data to what was fitted so far, and solve again. It takes what `fit` takes.

        Memory stays fixed. Without `validation`, every fourth image judges the penalties.
        """
        if self.patch != 1:
            raise ValueError("a patch regression needs all of its images at once; call fit")
        if self._progress is None and hasattr(self, "program_"):
            raise ValueError(
                "this model has no training statistics to add to, since it was loaded, built from "
                "coefficients or fitted by RELAD's fit; call partial_fit on a new model"
            )
        resumed = copy.copy(self)
        resumed._resuming = True
        resumed.fit(rgb, spectra, validation, **options)
        del resumed._resuming
        self.__dict__ = resumed.__dict__
        return self

    def _design(self, colours: Array) -> Design:
        """The features, given a sample of the (n, channels) training colours in random order."""
        raise NotImplementedError

    def _draft(self) -> Self:
        draft = super()._draft()
        if self._resuming:
            draft._resuming, draft._progress = True, self._progress
        return draft

    def _described(self, data: TrainingSet, *stated: Any) -> TrainingSet:
        data = super()._described(data, *stated)
        if self._progress is None:
            return data
        return data.described(self._progress.layout.joined(data.layout, "this instalment"))

    def _fit(
        self, training: TrainingSet, validation: TrainingSet | None, compute: Compute
    ) -> Program:
        settings, engine = self._settings(training.bands), engine_for(compute)
        arguments = {name: repr(value) for name, value in self.get_params().items()}
        earlier = self._progress
        if earlier is not None:
            if changed := [
                name for name in arguments if arguments[name] != earlier.arguments[name]
            ]:
                raise ValueError(f"{changed[0]} changed since the last fit; call fit to start anew")
            self.left_out_ = {
                name: n + earlier.left_out[name] for name, n in self.left_out_.items()
            }
        previous = None if earlier is None else earlier.evidence
        evidence = gather(previous, training, validation, self._design, settings, engine)
        solution = Solver(evidence, settings, engine).solve()
        if self._resuming or settings.loss != "relad":
            kept = evidence if self._resuming else evidence.thinned()
            self._progress = _Progress(kept, training.layout, self.left_out_, arguments)
        self.left_out_ = self.left_out_ | {"dead_values": solution.dead_values}
        self.penalties_, self.penalty_scale_ = solution.penalties.copy(), solution.scale
        self._keep_colours(evidence.seen.sample.rgb)
        return self._with_neighbours(Program.of(solution.stage), training, validation)

    def _settings(self, bands: int) -> Settings:
        return Settings(
            checked_loss(self.loss),
            None if self.penalty is None else checked_amounts(self.penalty, "penalty", (bands,)),
            float(checked_amounts(self.floor, "floor")),
            bool(self.linear_continuation),
            whole_number("max_samples", self.max_samples),
            whole_number("max_iter", self.max_iter),
            float(checked_amounts(self.tol, "tol")),
            self.random_state,
        )
