"""A model under contract. Each module in `models` lists its own as `CASES`."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from tests.support import synthetic


@dataclass(frozen=True)
class Case:
    name: str
    # Takes the camera and returns a small, quick estimator.
    estimator: Callable
    # Turns the fitted estimator into the model under test.
    finish: Callable = lambda model: model
    # The channel counts to try besides 3.
    other_channels: tuple = (1, 4, 32)
    # The share of pixels for which a nearest-neighbour search may break a tie the other way.
    ties: float = 0.0

    def fit(self, channels=3, bands=31):
        estimator = self.estimator(synthetic.camera(channels, bands))
        return self.finish(estimator.fit(*synthetic.pairs(channels=channels, bands=bands)))

    @cache  # noqa: B019 - cases live as long as the run
    def fitted(self):
        return self.fit()


def all_cases():
    names = sorted(path.stem for path in (Path(__file__).parent / "models").glob("*.py"))
    modules = [importlib.import_module(f"tests.contracts.models.{name}") for name in names]
    return [case for module in modules for case in module.CASES]
