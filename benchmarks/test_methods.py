"""The rest of the catalogue on the standard image: as fitted, baked, and the time to fit."""

import numpy as np
import pytest

from benchmarks import subjects, yardsticks
from benchmarks.rivals import methods as rivals
from benchmarks.rivals.compiled import numba_rival
from benchmarks.rivals.stages import numpy_rival
from benchmarks.timing import best_time
from tests.support.assertions import pixel_errors

PER_PIXEL = {"linear-basis": numpy_rival} | rivals.RIVALS
SPATIAL = {"LR-patches": rivals.linear_patches, "white-balanced-rbf": rivals.white_balanced}
WRAPPED = ["PR-chromaticity", "PR-augmented", "PR-plausible", "PR-corrected"]


def race_prediction(race, name):
    model, image = subjects.model(name), yardsticks.standard_image()
    out = model.predict(image)
    return race(lambda: model.predict(image, out=out)), image, out


@pytest.mark.parametrize("name", PER_PIXEL)
def test_method(race, name):
    row, image, out = race_prediction(race, name)
    is_linear = name == "linear-basis"
    row.within("W", lambda: yardsticks.fill(out), 3 if is_linear else None)
    # The rivals work in tiles, so every eighth row takes an eighth of the time.
    model, part = subjects.model(name), image[::8].copy()
    others = {"NumPy": PER_PIXEL[name](model)} | (
        {"numba": numba_rival(model)} if name == "A+" else {}
    )
    for label, rival in others.items():
        theirs = rival(part)
        assert np.nanmedian(pixel_errors(theirs, model.predict(part))) < 1e-4
        seconds = best_time(lambda rival=rival, theirs=theirs: rival(part, theirs))
        row.faster(label, seconds * len(image) / len(part), 1 if is_linear else 5)


@pytest.mark.parametrize("name", SPATIAL)
def test_spatial_method(race, name):
    row, image, out = race_prediction(race, name)
    ours, rival = out[::16, ::16].copy(), SPATIAL[name](subjects.model(name))
    row.faster("NumPy", lambda: rival(image, out), 1 if name == "LR-patches" else 2)
    assert np.median(pixel_errors(out[::16, ::16], ours)) < 1e-4
    row.within("W", lambda: yardsticks.fill(out))


@pytest.mark.parametrize("name", WRAPPED)
def test_wrapper(race, name):
    row, image, out = race_prediction(race, name)
    row.within("PR", lambda: subjects.model("PR").predict(image, out=out), 1.1)


@pytest.mark.parametrize("name", [*PER_PIXEL, "RBFN"])
def test_baked(race, name):
    row, _, out = race_prediction(race, f"baked-{name}")
    row.within("W", lambda: yardsticks.fill(out), 2.5)


@pytest.mark.parametrize("name", [*PER_PIXEL, *SPATIAL, *WRAPPED])
def test_fit(race, name):
    subjects.model(name)
    race(lambda: subjects.fit(name), once=True).note("738,000 pixels")
