"""Each protocol as a plan: tables whose cells name the trials that will fill them."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from respectra._types import Array
from respectra.evaluation import tables
from respectra.evaluation.contenders import Method
from respectra.evaluation.mondrian import mondrian_split
from respectra.evaluation.runner import Outcomes
from respectra.evaluation.tables import MRAE, MRAE_99, Statistic, Table, by_scene, paired_t_test
from respectra.evaluation.trials import Setup, Trial
from respectra.optics.camera import Camera

#: The trials of each row and column: one for each split.
Grid: TypeAlias = Mapping[str, Mapping[str, tuple[Trial, ...]]]

EXPOSURES = (1, 0.5, 2)
ALL_ERRORS = (
    *(MRAE, tables.RMSE, tables.ANGLE),
    *(MRAE_99, tables.RMSE_99, tables.ANGLE_99),
    *(tables.PSNR, tables.NRMSD),
)
_WORDS = Statistic("", "", best=None)
_P_VALUE = Statistic("", "", style=".2g", best=None)


@dataclass(frozen=True)
class Study:
    """One table: each statistic of each column of a grid, unless `fill` makes something else."""

    name: str
    title: str
    note: str
    grid: Grid
    statistics: Sequence[Statistic] = (MRAE,)
    fill: Callable[[Table, "Study", Outcomes], None] | None = None

    @property
    def trials(self) -> Iterator[Trial]:
        return (trial for row in self.grid.values() for cell in row.values() for trial in cell)

    def errors(self, row: str, outcomes: Outcomes, key: str = "mrae") -> dict[str, Array]:
        """Each column's score by scene. A column in which the method failed is absent."""
        found = {}
        for column, trials in self.grid[row].items():
            results = [outcomes[trial.key] for trial in trials]
            if not any("error" in result for result in results):
                found[column] = by_scene([s for r in results for s in r["scenes"].items()], key)
        return found

    def table(self, outcomes: Outcomes) -> Table:
        table = Table(self.name, self.title, self.note, {row: {} for row in self.grid})
        (self.fill or fill_statistics)(table, self, outcomes)
        return table


def fill_statistics(table: Table, study: Study, outcomes: Outcomes) -> None:
    for statistic in study.statistics:
        for row, cells in study.grid.items():
            errors = study.errors(row, outcomes, statistic.key)
            for column in cells:
                names = [statistic.heading] * (len(study.statistics) > 1 or not column) + [column]
                value: float | str = "failed"
                if column in errors:
                    with np.errstate(invalid="ignore"):
                        value = float(statistic.scale * statistic.combine(errors[column]))
                table.put(row, ", ".join(filter(None, names)), value, statistic)


def _ranked(errors: dict[str, Array]) -> list[str]:
    return sorted(errors, key=lambda name: np.nan_to_num(errors[name].mean(), nan=math.inf))


def best_against_each(table: Table, study: Study, outcomes: Outcomes) -> None:
    """For each row, the t-score of its best column against each other (the thesis's Table 4.3)."""
    for row, cells in study.grid.items():
        errors = study.errors(row, outcomes)
        best = next(iter(_ranked(errors)), "failed")
        table.put(row, "Best", best, _WORDS)
        for column in cells:
            t = paired_t_test(errors[best], errors[column]).t if column in errors else "failed"
            table.put(row, f"t against {column}", "" if column == best else t, _WORDS)


def best_against_worst(table: Table, study: Study, outcomes: Outcomes) -> None:
    """For each row, a test of its best column against its worst (the thesis's Table 3.9)."""
    for row in study.grid:
        errors = study.errors(row, outcomes)
        ranked = _ranked(errors) or ["failed"]
        table.put(row, "Worst", ranked[-1], _WORDS)
        table.put(row, "Best", ranked[0], _WORDS)
        if errors:
            test = paired_t_test(errors[ranked[0]], errors[ranked[-1]])
            table.put(row, "t", test.t, _WORDS)
            table.put(row, "p", test.p, _P_VALUE)


def _against_best_row(table: Table, study: Study, outcomes: Outcomes) -> None:
    errors = {row: found[""] for row in study.grid if (found := study.errors(row, outcomes))}
    ranked = _ranked(errors)
    table.rows.clear()
    for row in ranked:
        table.put(row, MRAE.heading, float(100 * errors[row].mean()), MRAE)
        if row != ranked[0]:
            test = paired_t_test(errors[ranked[0]], errors[row])
            table.put(row, "t", test.t, _WORDS)
            table.put(row, "p", test.p, _P_VALUE)


def accuracy(
    methods: Sequence[Method], setup: Setup, statistics: Sequence[Statistic] = ALL_ERRORS
) -> Study:
    grid = {method.label: {"": setup.trials(method)} for method in methods}
    title = "Errors of each image, averaged over scenes"
    return Study("accuracy", title, setup.describe(), grid, statistics)


def significance(methods: Sequence[Method], setup: Setup) -> Study:
    title = "One-sided paired t-tests of the best method against each other"
    return replace(accuracy(methods, setup), name="t-tests", title=title, fill=_against_best_row)


def quartiles(methods: Sequence[Method], setup: Setup) -> Study:
    names = ("Darkest", "Second", "Third", "Brightest")
    statistics = [Statistic(f"mrae_q{at}", name, 100) for at, name in enumerate(names, 1)]
    title = "MRAE % in each quarter of an image's pixels, by brightness"
    return replace(accuracy(methods, setup, statistics), name="quartiles", title=title)


def exposure(
    methods: Sequence[Method], setup: Setup, factors: Sequence[float] = EXPOSURES
) -> Study:
    if not len(factors) or not all(0 < factor < math.inf for factor in factors):
        raise ValueError(f"exposures must be positive numbers, not {factors}")
    grid = {
        method.label: {f"k = {k:g}": setup.trials(method, exposure=float(k)) for k in factors}
        for method in methods
    }
    title = "Test images at k times their exposure"
    return Study("exposure", title, setup.describe(), grid, (MRAE, MRAE_99))


def colour(methods: Sequence[Method], setup: Setup) -> Study:
    grid = {method.label: {"": setup.trials(method, colour=True)} for method in methods}
    title = "Colour error of the recovered spectra"
    return Study("colour", title, setup.describe(), grid, (tables.DELTA_E, tables.DELTA_E_999))


def sweep(rows: Mapping[str, Mapping[str, Method]], setup: Setup, name: str, title: str) -> Study:
    """The MRAE of a method in each cell."""
    grid = {
        row: {column: setup.trials(method) for column, method in cells.items()}
        for row, cells in rows.items()
    }
    return Study(name, title, setup.describe(), grid)


def orders(
    makers: Mapping[str, Callable[[int], Any]], setup: Setup, values: Sequence[int]
) -> Study:
    rows = {
        label: {str(order): Method(f"{label}, order {order}", make(order)) for order in values}
        for label, make in makers.items()
    }
    return sweep(rows, setup, "orders", "MRAE % by polynomial order")


def cameras(methods: Sequence[Method], setup: Setup, rivals: Mapping[str, Camera]) -> list[Study]:
    setups = {name: replace(setup, camera=camera) for name, camera in rivals.items()}
    grid = {m.label: {name: each.trials(m) for name, each in setups.items()} for m in methods}
    mean = Study("cameras", "MRAE % for each camera", setup.describe(), grid)
    worst = "99th percentile of MRAE % for each camera"
    test = "Paired t-test of each method's best camera against its worst"
    return [
        mean,
        replace(mean, name="cameras-p99", title=worst, statistics=(MRAE_99,)),
        replace(mean, name="cameras-t-tests", title=test, fill=best_against_worst),
    ]


def swap(methods: Sequence[Method], setup: Setup, rivals: Mapping[str, Camera]) -> Study:
    grid = {
        f"{method.label}, fitted for {name}": {
            tested: replace(setup, camera=camera).trials(method, test_camera=other)
            for tested, other in rivals.items()
        }
        for method in methods
        for name, camera in rivals.items()
    }
    title = "NRMSD % on images from each column's camera"
    return Study("swap", title, setup.describe(), grid, (tables.NRMSD,))


def mondrian(methods: Sequence[Method], setup: Setup) -> list[Study]:
    real = setup.single()
    world = mondrian_split(real.splits[0], setup.seed)
    grid = {
        method.label: {
            "Baseline": real.trials(method),
            "Original/RMW": real.trials(method, test_split=world),
            "RMW/RMW": replace(real, splits=(world,)).trials(method),
        }
        for method in methods
    }
    return [
        Study(
            name,
            f"{mean.heading} in the Radiance Mondrian World, as trained/tested",
            f"{real.describe()} SD is the standard deviation over scenes.",
            grid,
            (mean, replace(mean, heading="SD", best=None, combine=np.std)),
        )
        for name, mean in (("mondrian", MRAE), ("mondrian-angle", tables.ANGLE))
    ]
