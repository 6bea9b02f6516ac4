"""The experiments of Lin's thesis and of Jia et al., for any object with `fit` and `predict`.

`methods` is one method, a list of them, or a mapping from label to method. A method is an unfitted
estimator, a class or function that makes one, or a name such as "pr" or "rpr,order=4,loss=ls".

`scenes` is a folder of cubes, or a list of paths, cubes or arrays. `settings` are the arguments of
`prepare` (camera, splits, border, pixels, wavelengths, random_state, read_options) and of `execute`
(folder, scheduler, resume, keep_going, on_table).
"""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from respectra.evaluation import studies
from respectra.evaluation.cameras import comparable
from respectra.evaluation.contenders import Method, methods_of
from respectra.evaluation.results import Results, execute
from respectra.evaluation.studies import EXPOSURES, Study
from respectra.evaluation.trials import Setup, prepare

ORDERS = tuple(range(1, 11))
POLYNOMIALS: dict[str, Callable[[int], Any]] = {
    "PR (LS)": "pr,loss=ls,order={}".format,
    "PR (RELS)": "pr,loss=rels,order={}".format,
}


def cross_validate(methods: Any, scenes: Any, **settings: Any) -> Results:
    """Mean and 99th-percentile errors, with paired t-tests, by scene (thesis 3.1).

    Tables: "accuracy", and "t-tests" for two methods or more. The default is four-fold;
    `splits="single"` runs the first fold alone.
    """
    return _run(plan_accuracy, methods, scenes, settings)


def vary_exposure(
    methods: Any, scenes: Any, exposures: Sequence[float] = EXPOSURES, **settings: Any
) -> Results:
    """Fit once, and test on images scaled by each factor, unclipped (6.6). Table: "exposure"."""
    return _run(lambda m, setup: [studies.exposure(m, setup, exposures)], methods, scenes, settings)


def colour_fidelity(methods: Any, scenes: Any, **settings: Any) -> Results:
    """Mean and 99.9th-percentile CIEDE2000, against each image's white (7.4.1). Table: "colour"."""
    return _run(lambda m, setup: [studies.colour(m, setup)], methods, scenes, settings)


def brightness_quartiles(methods: Any, scenes: Any, **settings: Any) -> Results:
    """MRAE in each quarter of an image's pixels by brightness (4.5.3). Table: "quartiles"."""
    return _run(lambda m, setup: [studies.quartiles(m, setup)], methods, scenes, settings)


def compare_cameras(methods: Any, scenes: Any, cameras: Any, **settings: Any) -> Results:
    """Fit and test with each camera, on the first split (3.2). `thesis_cameras` gives its ten.

    Tables: "cameras", "cameras-p99" and "cameras-t-tests".
    """
    return _run(lambda m, setup: plan_cameras(m, setup, cameras), methods, scenes, settings)


def swap_cameras(methods: Any, scenes: Any, cameras: Any, **settings: Any) -> Results:
    """Fit with each camera and test with every one, on the first split (Jia 4.3). Table: "swap"."""
    return _run(lambda m, setup: plan_swap(m, setup, cameras), methods, scenes, settings)


def mondrian_world(methods: Any, scenes: Any, **settings: Any) -> Results:
    """Test on random patchworks from the scenes' hull, trained on either kind of scene (3.3).

    Tables: "mondrian" and "mondrian-angle".
    """
    return _run(studies.mondrian, methods, scenes, settings)


def sweep_orders(
    scenes: Any,
    orders: Sequence[int] = ORDERS,
    makers: Mapping[str, Callable[[int], Any]] = POLYNOMIALS,
    **settings: Any,
) -> Results:
    """MRAE by polynomial order, on the first split (figure 3.3). Table: "orders".

    `makers` maps a label to a function from an order to a method.
    """
    setup, how = _settle(scenes, settings)
    return execute([studies.orders(makers, setup.single(), orders)], **how)


def plan_accuracy(methods: Sequence[Method], setup: Setup) -> list[Study]:
    plan = [studies.accuracy(methods, setup), studies.significance(methods, setup)]
    return plan[: len(methods)]


def plan_cameras(methods: Sequence[Method], setup: Setup, cameras: Any) -> list[Study]:
    return studies.cameras(methods, setup.single(), comparable(cameras, setup.camera.wavelengths))


def plan_swap(methods: Sequence[Method], setup: Setup, cameras: Any) -> list[Study]:
    return [studies.swap(methods, setup.single(), comparable(cameras, setup.camera.wavelengths))]


def _run(
    plan: Callable[[list[Method], Setup], list[Study]],
    methods: Any,
    scenes: Any,
    settings: dict[str, Any],
) -> Results:
    setup, how = _settle(scenes, settings)
    return execute(plan(methods_of(methods, setup.camera), setup), **how)


def _settle(scenes: Any, settings: dict[str, Any]) -> tuple[Setup, dict[str, Any]]:
    """The setup, and the settings that are for `execute`."""
    how = {k: v for k, v in settings.items() if k in inspect.signature(execute).parameters}
    return prepare(scenes, **{k: v for k, v in settings.items() if k not in how}), how
