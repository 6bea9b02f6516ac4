"""The dictionary methods, against the physical limit and against faiss's flat search."""

from concurrent.futures import ThreadPoolExecutor
from functools import cache

import faiss
import numpy as np
import pytest

import respectra as rs
from benchmarks import subjects, yardsticks
from benchmarks.timing import best_time
from respectra._core import thread_count
from respectra.runtime.directions import Directions, unit_vectors
from tests.support import datasets

# A flat search takes time in proportion to its keys, so it is timed on this many and scaled.
FAISS_KEYS = 2**16
THESIS_PIXELS = 3_000_000


@cache
def fitted(name):
    if name != "published":
        return subjects.model(name)
    primary = subjects.model("ICVL")
    atoms = datasets.published("icvl_a_plus_plus_dictionary")["representatives"]
    return rs.APlusPlus.from_parts(primary, atoms, np.ones((len(atoms), 3, 31)))


@cache
def image(kind):
    standard = yardsticks.standard_image()
    return standard if kind == "scenes" else np.random.default_rng(0).random(standard.shape, "f4")


def faiss_seconds(model, rgb):
    """One `IndexFlatL2` search of every pixel's key, threaded whichever way is faster."""
    pixels = np.random.default_rng(0).choice(rgb.reshape(-1, 3), FAISS_KEYS)
    keys = unit_vectors(model.primary_.predict(pixels) if hasattr(model, "primary_") else pixels)
    index = faiss.IndexFlatL2(keys.shape[1])
    index.add(unit_vectors(model.representatives))

    def in_shares():
        threads = thread_count()
        with ThreadPoolExecutor(threads, "", faiss.omp_set_num_threads, (1,)) as pool:
            list(pool.map(lambda share: index.search(share, 1), np.array_split(keys, threads)))

    seconds = min(best_time(lambda: index.search(keys, 1)), best_time(in_shares))
    return seconds * rgb.size / pixels.size


def race_prediction(race, model, rgb):
    out = np.empty((*rgb.shape[:-1], model.bands), np.float32)
    return race(lambda: model.predict(rgb, out=out)), lambda: yardsticks.fill(out)


@pytest.mark.parametrize("kind", ["scenes", "noise"])
def test_a_plus(race, kind):
    row, fill = race_prediction(race, fitted("A+"), image(kind))
    row.within("W", fill, at_most=4 if kind == "scenes" else None)
    row.faster("faiss", faiss_seconds(fitted("A+"), image(kind)), at_least=1)


@pytest.mark.parametrize("kind", ["scenes", "noise"])
@pytest.mark.parametrize("name", ["A++", "published"])
def test_a_plus_plus(race, name, kind):
    row, _ = race_prediction(race, fitted(name), image(kind))
    target = 40 if kind == "scenes" else 1
    row.faster("faiss", faiss_seconds(fitted(name), image(kind)), at_least=target)


@pytest.mark.parametrize("name", ["A+", "A++"])
def test_search_tables(race, name):
    representatives = fitted(name).representatives
    row = race(lambda: Directions(representatives).tables)
    size = sum(np.asarray(table).nbytes for table in Directions(representatives).tables.values())
    row.note(f"{size / 1e6:.2f} MB for {len(representatives):,} representatives")


def race_fit(race, pixels):
    """CAVE has too few pixels, so each of these mixes two neighbours in a row."""
    random, cubes = np.random.default_rng(0), datasets.cave_cubes()
    spectra = []
    for cube in cubes:
        row, column = random.integers(4, 251, (2, pixels // len(cubes)))
        share = random.random((len(row), 1), np.float32)
        spectra.append(share * cube[row, column] + (1 - share) * cube[row, column + 1])
    rgb = [yardsticks.camera().observe(part) for part in spectra]
    model = rs.APlusPlus(None, 8192, 1024, camera=yardsticks.camera())
    row = race(lambda: model.fit(rgb, spectra), once=True)
    return row, faiss_seconds(model, np.concatenate(rgb))


def test_fit_a_plus_plus_at_a_tenth(race):
    row, _ = race_fit(race, THESIS_PIXELS // 10)
    row.within("30 s", 30.0, at_most=1)


@pytest.mark.slow
def test_fit_a_plus_plus_at_the_thesis_size(race):
    row, search = race_fit(race, THESIS_PIXELS)
    row.within("one faiss search", search, at_most=4)
