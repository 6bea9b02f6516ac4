"""Runs trials: each fit once, each test scene read once a job, and each outcome kept on disk."""

import json
import time
from collections.abc import Generator, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from respectra._files import replacing
from respectra._jobs import map_jobs
from respectra._types import Array
from respectra.evaluation import contenders
from respectra.evaluation.scenes import KEPT_BYTES, Library, Scene
from respectra.evaluation.scoring import Judge
from respectra.evaluation.trials import Trial
from respectra.methods.baking import bake

#: {"scenes": {name: scores}, "fit_seconds": s}, with an "example" or, instead, an "error".
Outcome: TypeAlias = dict[str, Any]
Outcomes: TypeAlias = Mapping[str, Outcome]

# Where scenes are too many to keep, reading them dominates, so this many fits share each reading.
_FITS_PER_READING = 12


def run_trials(
    trials: Iterable[Trial],
    store: Path | None = None,
    scheduler: Any = None,
    keep_going: bool = False,
    resume: bool = True,
) -> Generator[dict[str, Outcome], None, None]:
    """Yield outcomes by trial key: first those that `store` has, then each job's.

    With `keep_going`, a method that raises gets an "error", which is never stored.
    """
    wanted = {trial.key: trial for trial in trials}
    kept = {key: found for key in wanted if store and resume and (found := _recall(store, key))}
    yield kept
    jobs = _jobs([trial for key, trial in wanted.items() if key not in kept])
    for outcomes in map_jobs(_Worker(keep_going), jobs, scheduler) if jobs else ():
        for key, outcome in outcomes.items():
            if store and "error" not in outcome:
                with replacing(store / f"{key}.json") as path:
                    path.write_text(json.dumps(outcome))
        yield outcomes


def _recall(store: Path, key: str) -> Outcome | None:
    try:
        outcome = json.loads((store / f"{key}.json").read_bytes())
    except (FileNotFoundError, ValueError):
        return None
    return outcome if isinstance(outcome, dict) and "scenes" in outcome else None


def _jobs(trials: list[Trial]) -> list[list[Trial]]:
    """Trials grouped by fit, in the order that they were first asked for."""
    by_fit: dict[str, list[Trial]] = {}
    for trial in trials:
        by_fit.setdefault(trial.fit_key, []).append(trial)
    jobs: dict[tuple[str, int], list[Trial]] = {}
    counts: dict[str, int] = {}
    for group in by_fit.values():
        split = group[0].split
        is_large = sum(scene.bytes_on_disk for scene in split.scenes) > KEPT_BYTES["scenes"]
        count = counts[split.identity] = counts.get(split.identity, -1) + 1
        number = count // _FITS_PER_READING if is_large else count
        jobs.setdefault((split.identity, number), []).extend(group)
    return list(jobs.values())


@dataclass
class _Worker:
    """Runs jobs. A Dask worker holds one, so that its library serves all that worker's jobs."""

    keep_going: bool
    library: Library = field(default_factory=Library)

    def __call__(self, job: list[Trial]) -> dict[str, Outcome]:
        outcomes: dict[str, Outcome] = {trial.key: {"scenes": {}} for trial in job}
        models = self._fit_all(job, outcomes)
        tests: dict[str, tuple[Scene, list[Trial]]] = {}
        for trial in job:
            for scene in trial.tested.test:
                tests.setdefault(scene.identity, (scene, []))[1].append(trial)
        for scene, trials in tests.values():
            if live := [trial for trial in trials if "error" not in outcomes[trial.key]]:
                self._score(scene, live, models, outcomes)
        return outcomes

    def _fit_all(self, job: list[Trial], outcomes: dict[str, Outcome]) -> dict[str, Any]:
        """The model for each trial's key."""
        models: dict[str, Any] = {}
        for fit_key in dict.fromkeys(trial.fit_key for trial in job):
            trials = [trial for trial in job if trial.fit_key == fit_key]
            model = self._fit(trials, outcomes)
            for trial in trials if model is not None else ():
                with self._blaming([trial], outcomes):
                    models[trial.key] = bake(model) if trial.variant == "baked" else model
        return models

    def _fit(self, trials: list[Trial], outcomes: dict[str, Outcome]) -> Any:
        """The trials' one model, or None if it failed. A bad scene is not the method's failure."""
        method, setup, split = trials[0].method, trials[0].setup, trials[0].split
        model = None
        with self._blaming(trials, outcomes):
            model = method.build(setup.camera, setup.seed)
        if not hasattr(model, "fit"):
            return model
        count = setup.pixels and max(1, setup.pixels // len(split.train))
        tiles = contenders.wants_images(model)
        train, validation = (
            self.library.samples(scenes, count, setup.seed, tiles)
            for scenes in (split.train, split.validation)
        )
        with self._blaming(trials, outcomes):
            start = time.perf_counter()
            contenders.fit(model, setup.camera, train, validation)
            for trial in trials:
                outcomes[trial.key]["fit_seconds"] = time.perf_counter() - start
            return model
        return None

    def _score(
        self, scene: Scene, trials: list[Trial], models: dict[str, Any], outcomes: Outcomes
    ) -> None:
        truth = self.library.truth(scene)
        judge = Judge(truth, scene.wavelengths)
        cameras = {trial.camera for trial in trials}
        images = {camera: camera.observe(truth.spectra) for camera in cameras}
        # Filled now, so that no method is timed while the system maps its pages.
        out = np.full(truth.spectra.shape, np.nan, np.float32)
        for trial in trials:
            outcome, rgb = outcomes[trial.key], images[trial.camera]
            with self._blaming([trial], outcomes):
                seconds = contenders.predict(
                    models[trial.key], rgb, truth.spectra, trial.exposure, out
                )
                estimate = _finished(trial, out, rgb)
                scores, errors = judge.score(estimate, trial.colour)
                scores["seconds_per_megapixel"] = 1e6 * seconds / errors.size
                outcome["scenes"][scene.name] = scores
                if trial.is_plain and scene.identity == trial.split.test[0].identity:
                    outcome["example"] = judge.example(estimate, errors)

    @contextmanager
    def _blaming(self, trials: list[Trial], outcomes: Outcomes) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if not self.keep_going:
                error.add_note(f"while evaluating {trials[0].method.label}")
                raise
            for trial in trials:
                outcomes[trial.key].update(scenes={}, error=f"{type(error).__name__}: {error}")


def _finished(trial: Trial, estimate: Array, rgb: Array) -> Array:
    """A prediction at the scene's own exposure, and corrected if the trial asks for it."""
    if trial.exposure != 1:
        estimate /= np.float32(trial.exposure)
    if trial.variant == "corrected":
        from respectra.methods.plausibility import correct_spectra

        return correct_spectra(estimate, rgb, trial.setup.camera)
    return estimate
