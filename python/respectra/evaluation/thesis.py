"""The tables of Lin's thesis, and those of the methods that go past it, as one plan."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from respectra._types import PathLike
from respectra.evaluation import protocols, studies, tables
from respectra.evaluation.cameras import SWAPPED_CAMERAS, thesis_cameras
from respectra.evaluation.contenders import Method
from respectra.evaluation.runner import Outcomes
from respectra.evaluation.studies import Study
from respectra.evaluation.tables import MRAE, MRAE_99, Table
from respectra.evaluation.trials import Setup
from respectra.io import read_camera
from respectra.methods.catalogue import METHODS

#: What a fit sees in the sweeps of cameras, orders, K and M, unless the plan is full.
SWEEP_PIXELS = 150_000
#: The sample that a global RELAD fit iterates on, unless the plan is full.
RELAD_PIXELS = 60_000

_LOSSES = {"LS": "ls", "LS per channel": "ls-per-channel", "RELS": "rels", "RELAD": "relad"}
_REGRESSIONS = {"LR": "lr", "RPR": "rpr", "A+": "a+", "RBFN": "rbfn", "PR": "pr"}
_DEEP, _REDUCED = "HSCNN-R", "HSCNN-R, reduced"
_SOURCES = {
    **{
        f"{name} ({label})": f"{short},loss={loss}"
        for name, short in _REGRESSIONS.items()
        for label, loss in _LOSSES.items()
    },
    "RBFN (RELS), unguarded": "rbfn,loss=rels,linear_continuation=false",
    "PR (RELS), unguarded": "pr,loss=rels,linear_continuation=false",
    "LR (RELS), 3 x 3 patches": "lr,loss=rels,patch=3",
    "Sparse coding": "sparse-coding",
    "Oracle A+ (LS)": "oracle-a+,loss=ls",
    "A++": "a++",
    "PixelNet": "pixelnet",
    "SceneNet": "scenenet",
    "Manifold mapping": "manifold",
    "White-balanced RBF": "white-balanced-rbf",
    "Linear basis": "linear-basis",
    "Bayesian": "bayesian",
    "Metamer set": "metamer-set",
    _DEEP: "hscnn-r",
    _REDUCED: "hscnn-r,n_blocks=2,n_filters=32,n_steps=600,batch_size=8,patch_size=32",
}
_BASELINE = ("LR (LS)", "A+ (LS)", "RBFN (LS)", "PR (LS)", _DEEP)


def plan(
    setups: Sequence[Setup], database: PathLike | None = None, full: bool = False
) -> list[Study]:
    """Every table for the first data set, and the main comparisons for the others.

    Tables are named "data/table", and come cheapest and most wanted first. The camera tables need
    the RIT `database`. `full` adds the thesis's HSCNN-R to its tables, and lifts the two caps.
    """
    first, *others = suites = [_Suite(setup, full) for setup in setups]
    if len({suite.prefix for suite in suites}) < len(suites):
        raise ValueError("two data sets have folders of one name; rename one")
    parts = [(suite, suite.core()) for suite in suites]
    parts += [(first, first.losses()), (first, first.exposure())]
    parts += [(suite, part) for suite in others for part in (suite.losses(), suite.invariance())]
    parts += [
        (first, part) for part in (first.invariance(), first.plausibility(), first.catalogue())
    ]
    parts += [(first, first.generalisation(database)), (first, first.sweeps())]
    return [
        replace(study, name=f"{suite.prefix}/{study.name}")
        for suite, part in parts
        for study in part
    ]


def _titled(study: Study, name: str, title: str) -> Study:
    return replace(study, name=name, title=title)


def _wrapped(wrapper: str, label: str, method: Method) -> Method:
    return Method(f"{method.label}, {label}", f"{wrapper}/{method.source}")


@dataclass(frozen=True)
class _Suite:
    setup: Setup
    full: bool

    @property
    def prefix(self) -> str:
        return self.setup.name.lower()

    @property
    def sweeping(self) -> Setup:
        return self.setup.single() if self.full else self.setup.single().capped(SWEEP_PIXELS)

    def methods(self, *labels: str) -> list[Method]:
        def source(label: str) -> str:
            is_bounded = not self.full and "RELAD" in label and not label.startswith("A+")
            return _SOURCES[label] + f",max_samples={RELAD_PIXELS}" * is_bounded

        return [Method(label, source(label)) for label in labels if self.full or label != _DEEP]

    def core(self) -> Iterator[Study]:
        baseline = studies.accuracy(self.methods(*_BASELINE), self.setup)
        yield _titled(baseline, "baseline", "The baseline methods (thesis Tables 3.3 to 3.5)")
        best = self.methods(
            "A+ (LS)", "Oracle A+ (LS)", "PR (RELS)", "A++", _DEEP, "PixelNet", "SceneNet"
        )
        title = "The best methods (thesis Tables 5.1 and 5.4)"
        yield _titled(studies.accuracy(best, self.setup), "best", title)
        honest = [method for method in best if not method.label.startswith("Oracle")]
        yield replace(studies.significance(honest, self.setup), name="best-t-tests")

    def losses(self) -> Iterator[Study]:
        rows = {
            name: {loss: self.methods(f"{name} ({loss})")[0] for loss in _LOSSES}
            for name in _REGRESSIONS
        }
        # A++ is the costliest, so a quick plan fits it under each loss only on a single split.
        if self.full or len(self.setup.splits) == 1:
            others = {
                label: Method(f"A++ ({label})", f"a++,loss={loss}")
                for label, loss in _LOSSES.items()
            }
            rows["A++"] = others | {"RELS": self.methods("A++")[0]}
        losses = studies.sweep(rows, self.setup, "losses", "The four losses (thesis Table 4.2)")
        yield replace(losses, statistics=(MRAE, MRAE_99))
        title = "Paired t-scores of each method's best loss (thesis Table 4.3)"
        yield replace(losses, name="losses-t-tests", title=title, fill=studies.best_against_each)

    def exposure(self) -> Iterator[Study]:
        pairs = [f"{name} ({loss})" for name in _REGRESSIONS for loss in ("LS", "RELS", "RELAD")]
        yield studies.quartiles(self.methods(*pairs), self.setup)
        labels = [*pairs[:5], "RPR (LS per channel)", *pairs[5:11], "RBFN (RELS), unguarded"]
        labels += [*pairs[12:14], "PR (RELS), unguarded", _DEEP, "A++", "PixelNet", "SceneNet"]
        study = studies.exposure(self.methods(*labels), self.setup)
        yield replace(study, title=f"{study.title} (thesis Table 6.1)")

    def invariance(self) -> Iterator[Study]:
        built = [f"{name} ({loss})" for name in ("LR", "RPR", "A+") for loss in ("RELS", "RELAD")]
        mapped = self.methods("RBFN (LS)", "RBFN (RELS)", "PR (LS)", "PR (RELS)", _DEEP, "A++")
        methods = [
            *self.methods(*built, "Linear basis", "Sparse coding"),
            *(_wrapped("chromaticity", "on chromaticity", method) for method in mapped),
            *self.methods("PixelNet", "SceneNet", "A++"),
        ]
        title = "Exposure-invariant methods, and A++, at k times the exposure (thesis Table 6.2)"
        yield _titled(studies.exposure(methods, self.setup), "invariant", title)

    def plausibility(self) -> Iterator[Study]:
        augmented = [
            _wrapped(f"augmented,beta={beta}", f"β = {beta}", method) if beta else method
            for method in self.methods("RBFN (LS)", "PR (LS)", _DEEP)
            for beta in ((0, 5, 10) if method.label == _DEEP else (0, 2.5, 5, 7.5, 10))
        ]
        title = "Training with exposures from 1/β to β, tested at k (thesis Table 6.3)"
        yield _titled(studies.exposure(augmented, self.setup), "augmentation", title)
        grid = {
            method.label: {
                "original": self.setup.trials(method, colour=True),
                "trained": self.setup.trials(
                    _wrapped("plausible", "plausible", method), colour=True
                ),
                "corrected": self.setup.trials(method, variant="corrected", colour=True),
            }
            for method in self.methods("LR (LS)", "RPR (LS)", *_BASELINE[1:], "A++")
        }
        for name, number, statistics in (
            ("colour", 1, (tables.DELTA_E, tables.DELTA_E_999)),
            ("mrae", 2, (MRAE, MRAE_99)),
            ("rmse", 3, (tables.RMSE, tables.RMSE_99)),
        ):
            title = f"Physically plausible training, and correction (thesis Table 7.{number})"
            yield Study(f"plausible-{name}", title, self.setup.describe(), grid, statistics)

    def catalogue(self) -> Iterator[Study]:
        single = self.setup.single()
        methods = self.methods(
            *("Linear basis", "Bayesian", "Metamer set", "Manifold mapping", "Sparse coding"),
            *(f"{name} (RELS)" for name in _REGRESSIONS),
            *("A++", "PixelNet", "SceneNet", _DEEP if self.full else _REDUCED),
        )
        bakeable = [m for m in methods if m.label not in ("PixelNet", "SceneNet", _DEEP, _REDUCED)]
        methods += self.methods("LR (RELS), 3 x 3 patches", "White-balanced RBF")
        # A method that joins the catalogue joins this table too.
        named = {source.partition(",")[0] for source in _SOURCES.values()}
        methods += [Method(label, name) for name, label in METHODS.items() if name not in named]
        title = "Every method: MRAE % at k times the exposure, and more at k = 1"
        study = _titled(studies.exposure(methods, single), "methods", title)
        yield replace(study, statistics=(MRAE,), fill=_with_speed)
        grid = {
            method.label: {
                "as fitted": single.trials(method),
                "baked": single.trials(method, variant="baked"),
            }
            for method in bakeable
        }
        statistics = [replace(statistic, best=None) for statistic in (MRAE, MRAE_99, tables.SPEED)]
        yield Study("baking", "The cost and gain of baking", single.describe(), grid, statistics)

    def generalisation(self, database: PathLike | None) -> Iterator[Study]:
        baseline = self.methods(*_BASELINE)
        for study in studies.mondrian(baseline, self.setup):
            yield replace(study, title=f"{study.title} (thesis Table 3.10)")
        if database is None:
            return
        compared = protocols.plan_cameras(baseline, self.sweeping, thesis_cameras(database))
        for number, study in enumerate(compared, 7):
            yield replace(study, title=f"{study.title} (thesis Table 3.{number})")
        swapped = [read_camera(database, name) for name in SWAPPED_CAMERAS]
        yield from protocols.plan_swap(self.methods("Manifold mapping"), self.sweeping, swapped)

    def sweeps(self) -> Iterator[Study]:
        study = studies.orders(protocols.POLYNOMIALS, self.sweeping, protocols.ORDERS)
        yield replace(study, title=f"{study.title} (thesis Figure 3.3)")
        rows = {
            method.label: {
                "K-SVD": method,
                "k-means": Method(f"{method.label}, k-means", f"{method.source},dictionary=kmeans"),
            }
            for method in self.methods("Sparse coding", "A+ (RELS)", "A++")
        }
        yield studies.sweep(rows, self.setup, "dictionaries", "MRAE % by how atoms are learnt")
        sizes = [(k, 8192) for k in (1024, 2048, 4096, 8192, 10240)]
        sizes += [(8192, m) for m in (512, 1024, 2048, 4096)]
        methods = [
            Method(f"A++, K = {k}, M = {m}", f"a++,n_representatives={k},n_neighbors={m}")
            for k, m in sizes
        ]
        title = "The number K and size M of A++'s clusters (thesis Table 5.3)"
        yield _titled(studies.accuracy(methods, self.sweeping, (MRAE, MRAE_99)), "clusters", title)


def _with_speed(table: Table, study: Study, outcomes: Outcomes) -> None:
    """The study's own cells, then more statistics of its first column."""
    first = {row: {"": next(iter(cells.values()))} for row, cells in study.grid.items()}
    more = (MRAE_99, tables.ANGLE, tables.SPEED)
    studies.fill_statistics(table, study, outcomes)
    studies.fill_statistics(table, replace(study, grid=first, statistics=more), outcomes)
