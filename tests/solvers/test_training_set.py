from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import respectra as rs
from respectra.solvers import strips
from respectra.solvers.batch import Batch
from respectra.solvers.training_set import TrainingSet
from tests.support import synthetic


class Lazy:
    """A sequence that makes its items on demand, and counts them."""

    def __init__(self, items):
        self.items, self.loads = items, 0

    def __len__(self):
        return len(self.items)

    def __getitem__(self, number):
        self.loads += 1
        return self.items[number].copy()


def everything(data):
    return Batch.joined(list(data.batches()))


def rows(batch):
    return {row.tobytes() for row in batch.spectra}


@pytest.fixture
def small_strips(monkeypatch):
    monkeypatch.setattr(strips, "_STRIP_VALUES", 32 * 150)


FORMS = {
    "list": list,
    "generator": lambda images: (image for image in images),
    "lazy": Lazy,
    "stack": np.stack,
    "table": lambda images: np.stack(images).reshape(-1, images[0].shape[-1]),
    "one row": lambda images: np.stack(images).reshape(1, -1, images[0].shape[-1]),
    "patches": lambda images: np.stack(images).reshape(-1, 4, 4, images[0].shape[-1]),
    "planar": lambda images: np.moveaxis(np.moveaxis(np.vstack(images), -1, 0).copy(), 0, -1),
    "big-endian": lambda images: np.stack(images).astype(">f4"),
}


@pytest.mark.usefixtures("small_strips")
@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_every_form_gives_the_same_pixels_and_samples(form):
    images, cubes = synthetic.pairs()
    cubes[1][3, 4, 5] = np.nan
    expected, data = TrainingSet.of(images, cubes), TrainingSet.of(form(images), form(cubes))
    assert data.count == 4 * 32 * 40 - 1
    np.testing.assert_array_equal(everything(data).spectra, everything(expected).spectra)
    np.testing.assert_array_equal(data.sample(500, 3).rgb, expected.sample(500, 3).rgb)
    assert sum(image.valid.sum() for image in data.images()) == data.count


def test_dirty_pixels_are_left_out_and_counted():
    spectra = synthetic.spectra(100)
    rgb = synthetic.camera().observe(spectra)
    spectra[0, 3], spectra[1, 0], rgb[2, 1] = np.nan, np.inf, -np.inf
    spectra[3], spectra[4], rgb[5] = 0, -9999, 0
    spectra[6, :3], spectra[7] = -0.01, -spectra[7]
    mask, weights = np.arange(100) != 8, np.where(np.arange(100) == 9, 0, 2.0)
    data = TrainingSet.of(rgb, spectra, mask=mask, sample_weight=weights)
    assert data.left_out == {"masked": 2, "non_finite": 3, "blank": 3}
    np.testing.assert_array_equal(everything(data).spectra, spectra[[6, 7, *range(10, 100)]])


def test_masked_arrays_and_cubes_bring_their_own_masks():
    (image,), (cube,) = synthetic.pairs(1)
    valid = np.indices(cube.shape[:2]).sum(axis=0) % 3 > 0
    grid = synthetic.camera().wavelengths
    described = TrainingSet.of(image, rs.Cube(cube, grid, "reflectance", valid))
    masked = TrainingSet.of(image, np.ma.masked_array(cube, np.repeat(~valid[..., None], 31, 2)))
    for data in (described, masked):
        np.testing.assert_array_equal(everything(data).spectra, cube[valid])
    np.testing.assert_array_equal(described.wavelengths, grid)
    assert described.quantity == "reflectance"


def test_releasing_a_memory_map_keeps_its_changes(tmp_path):
    spectra = np.tile(synthetic.spectra(1000), (40, 1))
    np.save(tmp_path / "spectra.npy", spectra)
    for mode in ("c", "r+"):
        mapped = np.load(tmp_path / "spectra.npy", mmap_mode=mode)
        mapped[:10] = 0
        data = TrainingSet.of(None, mapped, camera=synthetic.camera())
        assert len(everything(data)) == len(spectra) - 10
        assert not mapped[:10].any()


@given(st.integers(0, 100), st.integers(2, 9))
def test_a_split_keeps_images_whole(seed, count):
    images, cubes = synthetic.pairs(count, size=(4, 8))
    training, validation = TrainingSet.of(images, cubes).split(seed)
    assert validation.count == 32 * max(round(count / 4), 1) == 32 * count - training.count
    assert not {s.scene for s in training.strips} & {s.scene for s in validation.strips}


@pytest.mark.usefixtures("small_strips")
def test_one_masked_image_splits_into_blocks_of_rows():
    (image,), (cube,) = synthetic.pairs(1, size=(64, 20))
    mask = np.arange(64)[:, None] >= np.full(20, 32)
    data = TrainingSet.of(image, cube, mask=mask)
    training, validation = data.split()
    assert [part.valid.sum() for part in validation.images()] == [80, 80]
    assert rows(everything(training)) | rows(everything(validation)) == rows(everything(data))
    assert not rows(everything(training)) & rows(everything(validation))


def test_samples_are_distinct_seeded_and_keep_their_weights():
    images, cubes = synthetic.pairs()
    data = TrainingSet.of(images, cubes, sample_weight=[cube[..., 0] for cube in cubes])
    sample = data.sample(1000, seed=1)
    assert len(rows(sample)) == 1000
    assert rows(sample) == rows(data.sample(1000, seed=1)) != rows(data.sample(1000, seed=2))
    np.testing.assert_array_equal(sample.weights, sample.spectra[:, 0])
    assert len(data.sample(10**9)) == data.count
    for part, cube in zip(data.sample_per_image(7), cubes, strict=True):
        assert len(part) == 7
        assert rows(part) <= {row.tobytes() for row in cube.reshape(-1, 31)}
    for spectrum, group in zip(data.preview.spectra[:20], data.preview_groups, strict=False):
        assert (cubes[group] == spectrum).all(axis=-1).any()


def test_a_mapped_view_keeps_copies_of_an_image_together():
    data = TrainingSet.of(*synthetic.pairs())
    both = data.mapped(lambda image: image, lambda image: replace(image, rgb=2 * image.rgb))
    assert both.count == 2 * data.count
    assert everything(both).rgb.sum() == pytest.approx(3 * everything(data).rgb.sum())
    training, validation = both.split()
    assert not rows(everything(training)) & rows(everything(validation))


def test_hot_pixels_do_not_set_the_scale():
    spectra = synthetic.spectra(5000)
    level = spectra.mean()
    spectra[:3] = 1e9
    summary = TrainingSet.of(None, spectra, camera=synthetic.camera()).summary
    assert summary.level == pytest.approx(level, rel=0.01)
    assert summary.brightness[1] < 3


def test_a_fit_loads_training_images_three_times():
    images, cubes = synthetic.pairs(8)
    lazy = Lazy(cubes)
    rs.LinearRegression().fit(images, lazy)
    assert lazy.loads <= 3 * 8 + 2


IMAGE, CUBE = np.ones((4, 5, 3)), np.ones((4, 5, 31))
MISTAKES = [
    ("must match on every axis", (IMAGE, CUBE[:3]), {}),
    ("must match on every axis", (np.moveaxis(IMAGE, -1, 0), np.moveaxis(CUBE, -1, 0)), {}),
    ("image 1: rgb has shape", ([IMAGE, IMAGE[1:]], [CUBE, CUBE]), {}),
    ("2 spectral images, but rgb has 1", ([IMAGE], [CUBE, CUBE]), {}),
    ("image 1 has 3 channels and 30 bands", ([IMAGE, IMAGE], [CUBE, CUBE[..., 1:]]), {}),
    (r"fit\(rgb, spectra\)", (np.ones((9, 61)), np.ones((9, 3))), {}),
    ("mask must have one value a pixel", (IMAGE, CUBE), {"mask": np.ones((5, 4), bool)}),
    ("not negative", (IMAGE, CUBE), {"sample_weight": -np.ones((4, 5))}),
    ("20 masked", (IMAGE, CUBE), {"mask": np.zeros((4, 5), bool)}),
    ("20 non-finite", (IMAGE * np.nan, CUBE), {}),
    ("the arrays are empty", (IMAGE[:0], CUBE[:0]), {}),
    ("is empty", ([], []), {}),
    ("encoding=", (IMAGE.astype(np.uint8), CUBE), {}),
    ("or a camera", (None, CUBE), {}),
    ("read_cube", ([IMAGE], ["scene.mat"]), {}),
    ("real numbers", (IMAGE, CUBE.astype(complex)), {}),
]


@pytest.mark.parametrize(("message", "arrays", "options"), MISTAKES)
def test_mistakes_are_named(message, arrays, options):
    with pytest.raises((ValueError, TypeError), match=message):
        TrainingSet.of(*arrays, **options)
