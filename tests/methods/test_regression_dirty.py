"""Real data is dirty, and must fit about as well as clean data under the defaults."""

import numpy as np
import pytest

import respectra as rs
from tests.support import datasets, least_squares, synthetic

HELD = least_squares.table(2000, seed=1)


def error(model, rgb, spectra):
    return -model.fit(rgb, spectra).score(*HELD)


def zeros(rgb, spectra, random):
    spectra[random.random(spectra.shape) < 0.05] = 0


def negatives(rgb, spectra, random):
    spectra[random.random(spectra.shape) < 0.02] = -1e-3


def dead_spectra(rgb, spectra, random):
    spectra[::20] = random.uniform(0, 1e-4, spectra[::20].shape)


def dead_colours(rgb, spectra, random):
    rgb[::20] = random.uniform(0, 1e-4, rgb[::20].shape)


def dark_noise(rgb, spectra, random):
    for values in (rgb, spectra):
        values[::5] = random.normal(0, 1e-4, values[::5].shape)


def not_numbers(rgb, spectra, random):
    spectra[::30, 1], rgb[::40, 0] = np.nan, np.inf


def highlights(rgb, spectra, random):
    for values in (rgb, spectra):
        values[:2] *= 1000


FAULTS = [zeros, negatives, dead_spectra, dead_colours, dark_noise, not_numbers, highlights]


@pytest.mark.parametrize("spoil", FAULTS)
@pytest.mark.parametrize(
    "model",
    [rs.PolynomialRegression(), rs.RootPolynomialRegression(4), rs.LinearRegression(loss="relad")],
    ids=["PR", "RPR", "LR-RELAD"],
)
def test_faults_cost_little(model, spoil):
    rgb, spectra = least_squares.table(4000)
    clean = error(model, rgb, spectra)
    spoil(rgb, spectra, np.random.default_rng(0))
    assert error(model, rgb, spectra) < 1.05 * clean


def test_the_unguarded_loss_collapses_and_the_guarded_one_reports():
    rgb, spectra = least_squares.table(4000)
    spectra[::100, 2], spectra[1] = 1e-6, np.nan
    guarded, unguarded = (rs.PolynomialRegression(floor=floor) for floor in (0.02, 0))
    assert error(unguarded, rgb, spectra) > 1.5 * error(guarded, rgb, spectra)
    assert guarded.left_out_["non_finite"] == 1
    assert guarded.left_out_["dead_values"] == pytest.approx(40, abs=5)
    assert unguarded.left_out_["dead_values"] == 0


def test_bands_that_are_really_dark_are_not_taken_for_dead():
    random = np.random.default_rng(0)
    peaks, levels = random.uniform(0, 30, (4000, 1)), random.uniform(0.2, 1, (4000, 1))
    lines = levels * np.exp(-0.5 * ((np.arange(31) - peaks) / 2) ** 2)
    model = rs.RootPolynomialRegression(camera=synthetic.camera()).fit(None, lines)
    estimate = model.predict(model.camera.observe(lines))
    assert np.abs(estimate[lines < 1e-3]).mean() < 0.01


@pytest.mark.parametrize("floor", [0.02, 0])
def test_a_band_of_zeros_gives_zeros(floor):
    rgb, spectra = least_squares.table(500)
    spectra[:, 0] = 0
    estimate = rs.PolynomialRegression(3, floor=floor).fit(rgb, spectra).predict(rgb)
    assert not estimate[:, 0].any()
    assert rs.metrics.mrae(spectra, estimate) < 0.3


@pytest.mark.parametrize(
    "make", [rs.PolynomialRegression, rs.RootPolynomialRegression, rs.RBFNetwork]
)
def test_grey_images_fit(make):
    rgb, spectra = least_squares.table(500)
    grey = np.repeat(rgb[:, 1:2], 3, axis=1)
    spectra = grey[:, :1] * [1, 2, 3]
    assert make().fit(grey, spectra).score(grey, spectra) > -0.01


@pytest.mark.parametrize("scales", [(4095, 4095), (1e-6, 1e-6), (65535, 1e-9)])
@pytest.mark.parametrize(
    "model",
    [
        rs.PolynomialRegression(),
        rs.PolynomialRegression(2, loss="relad"),
        rs.RootPolynomialRegression(loss="ls"),
        rs.RBFNetwork(),
    ],
    ids=repr,
)
def test_the_overall_scale_does_not_matter(model, scales):
    rgb, spectra = least_squares.table(1000)
    expected = error(model, rgb, spectra)
    model.fit(scales[0] * rgb, scales[1] * spectra)
    assert -model.score(scales[0] * HELD[0], scales[1] * HELD[1]) == pytest.approx(expected, 1e-3)


def test_a_mask_is_the_same_as_deleting_pixels():
    rgb, spectra = least_squares.table()
    mask = np.arange(len(rgb)) % 7 > 1
    masked = rs.PolynomialRegression().fit(rgb, np.where(mask[:, None], spectra, 9), mask=mask)
    deleted = rs.PolynomialRegression().fit(rgb[mask], spectra[mask])
    np.testing.assert_allclose(masked.reference(rgb), deleted.reference(rgb), atol=1e-9)


def test_the_dead_columns_of_cave_cost_under_five_percent():
    cubes, camera = [cube[4:-4:8] for cube in datasets.cave_cubes()], synthetic.camera()
    dirty, clean = (
        rs.PolynomialRegression(camera=camera)
        .fit(None, [cube[:, border:] for cube in cubes[::2]])
        .score(None, [cube[:, 4:-4] for cube in cubes[1::2]])
        for border in (0, 4)
    )
    assert dirty / clean < 1.05
