"""Running studies, and what they give."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from respectra._types import Array, PathLike
from respectra.evaluation.runner import Outcome, run_trials
from respectra.evaluation.studies import Study
from respectra.evaluation.tables import Table, by_scene
from respectra.evaluation.trials import CONDITIONS, Trial
from respectra.solvers.progress import progress

STORE = "trials"


@dataclass(repr=False)
class Results:
    """Finished tables, and the scores of every scene behind them.

    Attributes:
        tables: By name, in the units that their headings state.
        scores: One dict for each scene under each condition. MRAE and NRMSD are fractions.
        examples: For the report: maps and spectra of the first test scene of each data set.
        failures: What each method that failed said, where the run was told to keep going.
    """

    tables: dict[str, Table] = field(default_factory=dict)
    scores: list[dict[str, Any]] = field(default_factory=list)
    examples: list[dict[str, Any]] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)

    def values(self, score: str = "mrae", **condition: Any) -> Array:
        """A score for each scene, in order of name, under one condition.

        The condition is given by fields of `scores`, such as `method="pr", exposure=2`. It
        defaults to the method as fitted, on the real scenes at their own exposure.
        """
        usual = {"variant": "", "exposure": 1, "world": "real/real"}
        rows = [row for row in self.scores if _matches(row, condition) and score in row]
        rows = [row for row in rows if _matches(row, usual | condition)] or rows
        if not rows:
            raise ValueError(f"no scene has a score {score!r} under {condition}; see .scores")
        for name in (name for name in CONDITIONS if name != "split"):
            _require_one(name, rows)
        return by_scene([(row["scene"], row) for row in rows], score)

    def mean(self, score: str = "mrae", **condition: Any) -> float:
        """The mean over scenes of `values`."""
        return float(self.values(score, **condition).mean())

    def save(self, folder: PathLike) -> None:
        """Write tables.csv, scores.csv, results.json and report.html into a folder."""
        from respectra.evaluation.reporting.files import write_all

        write_all(self, Path(folder))

    def __repr__(self) -> str:
        return "\n\n".join([*map(str, self.tables.values()), *self.failures])


def _matches(row: dict[str, Any], condition: dict[str, Any]) -> bool:
    return all(row.get(name, ...) == value for name, value in condition.items())


def _require_one(name: str, rows: list[dict[str, Any]]) -> None:
    found = list(dict.fromkeys(row[name] for row in rows))
    if len(found) > 1:
        raise ValueError(f"these scores mix conditions; pass {name}= as one of {found}")


def execute(
    studies: Sequence[Study],
    *,
    folder: PathLike | None = None,
    scheduler: Any = None,
    resume: bool = True,
    keep_going: bool = False,
    on_table: Callable[[Table], None] | None = None,
) -> Results:
    """Run studies in order. A fit that several of them need is made once, for the first.

    Args:
        studies: The plans.
        folder: Where results are saved, and where each fit's scores are kept as it finishes.
        scheduler: A Dask scheduler's address or client, to spread the fits over its workers.
        resume: Reuse what `folder` has kept of the same code, settings and data.
        keep_going: Mark a method that raises as failed, and carry on.
        on_table: Called with each table as soon as it is complete.
    """
    store = None if folder is None else Path(folder) / STORE
    if store:
        store.mkdir(parents=True, exist_ok=True)
    trials = [trial for study in studies for trial in study.trials]
    outcomes: dict[str, Outcome] = {}
    tables: dict[str, Table] = {}
    arrivals = run_trials(trials, store, scheduler, keep_going, resume)
    for study in progress(studies, "tables"):
        while any(trial.key not in outcomes for trial in study.trials):
            outcomes |= next(arrivals)
        tables[study.name] = study.table(outcomes)
        if on_table:
            on_table(tables[study.name])
    arrivals.close()
    results = _collected(tables, trials, outcomes)
    if folder is not None:
        results.save(folder)
    return results


def _collected(
    tables: dict[str, Table], trials: list[Trial], outcomes: dict[str, Outcome]
) -> Results:
    scores: dict[tuple[Any, ...], dict[str, Any]] = {}
    examples: dict[tuple[str, str], dict[str, Any]] = {}
    failures: dict[str, None] = {}
    first_setups: dict[str, Any] = {}
    for trial in trials:
        outcome, condition, setup = outcomes[trial.key], trial.condition(), trial.setup
        if "error" in outcome:
            failures[f"{trial.method.label} failed on {setup.name}: {outcome['error']}"] = None
        for scene, found in outcome["scenes"].items():
            row = scores.setdefault((*condition.values(), scene), condition | {"scene": scene})
            row.update(found, fit_seconds=outcome.get("fit_seconds", 0.0))
        first = first_setups.setdefault(setup.name, setup)
        comparable = (setup.camera, setup.pixels) == (first.camera, first.pixels)
        if "example" in outcome and comparable and trial.split is first.splits[0]:
            example = condition | {"scene": trial.split.test[0].name} | outcome["example"]
            examples.setdefault((setup.name, trial.method.label), example)
    return Results(tables, list(scores.values()), list(examples.values()), list(failures))
