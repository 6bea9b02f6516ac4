from functools import cache

import numpy as np
import pytest

import respectra as rs
from respectra.solvers.intervals import optimism
from tests.support import datasets, synthetic

CAMERA = synthetic.camera()
UNSEEN = np.array(synthetic.pairs(8, seed=100)[1])
MAKERS = {
    "linear": lambda: rs.LinearRegression().fit(*synthetic.pairs(12)),
    "validated": lambda: rs.PolynomialRegression(4, camera=CAMERA).fit(
        *synthetic.pairs(8), validation=synthetic.pairs(seed=20)
    ),
    "baked": lambda: rs.bake(fitted("validated"), cells=32, layers=9),
    "scene": lambda: rs.SceneNet(n_steps=300, cells=32).fit(*synthetic.pairs(12)),
}


@cache
def fitted(name):
    return MAKERS[name]()


def coverage(model, rgb, truth, **options):
    _, bounds = model.predict(rgb, return_uncertainty=True, **options)
    return np.mean((bounds.lower <= truth) & (truth <= bounds.upper))


@pytest.mark.parametrize("name", MAKERS)
@pytest.mark.parametrize("confidence", [0.5, 0.9])
def test_intervals_cover_what_they_claim(name, confidence):
    seen = coverage(fitted(name), CAMERA.observe(UNSEEN), UNSEEN, confidence=confidence)
    assert seen == pytest.approx(confidence, abs=(1 - confidence) / 5 + 0.03)


def test_intervals_cover_unseen_cave_scenes(data_dir):
    camera = rs.Camera.named("cie1964")
    cubes = np.array([cube[4:-4:3, 4:-4:3] for cube in datasets.cave_cubes()])
    model = rs.SceneNet(camera=camera, n_steps=1500, n_networks=1).fit(None, list(cubes[::2]))
    assert 0.85 < coverage(model, camera.observe(cubes[1::2]), cubes[1::2]) < 0.95


def test_a_folded_answer_has_intervals_of_its_own():
    other = synthetic.camera(5)
    folded = fitted("validated").through(other)
    assert 0.85 < coverage(folded, CAMERA.observe(UNSEEN), other.observe(UNSEEN)) < 0.95


def test_a_model_that_remembers_its_scenes_is_not_believed():
    """Each scene is one material, so a model could have no error at all on them."""
    random, groups = np.random.default_rng(0), np.arange(1000) % 50
    truth = synthetic.spectra(50)[groups] * random.normal(1, 0.002, (1000, 31))
    errors = 0.002 * truth * random.normal(size=truth.shape)
    assert optimism(CAMERA.observe(truth), truth - errors, errors, groups) > 5
    assert optimism(CAMERA.observe(truth), truth - errors, errors, np.arange(1000) // 20) < 1.5


@pytest.mark.parametrize("bands", [[550], np.arange(400, 701, 10)])
def test_the_kernel_follows_the_formula(instruction_set, bands):
    model, rgb = fitted("validated").select_bands(bands), CAMERA.observe(UNSEEN[0, :, 0])[:29]
    spectra, bounds = model.predict(rgb, return_uncertainty=True)
    fit = model.calibration_.intervals(0.9)
    shares = rgb * fit.gains / (rgb @ fit.gains)[:, None]
    spreads = fit.spreads[np.linalg.norm(shares[:, None] - fit.anchors, axis=2).argmin(axis=1)]
    widths = spreads * (abs(spectra) + fit.mean_share * abs(spectra).mean(axis=1, keepdims=True))
    np.testing.assert_array_equal(spectra, model.predict(rgb))
    np.testing.assert_allclose(bounds.upper, spectra + fit.above * widths, atol=1e-6)
    np.testing.assert_allclose(bounds.lower, np.maximum(spectra - fit.below * widths, 0), atol=1e-6)


def test_flags_on_a_photo():
    codes = np.array([[255, 200, 180], [3, 2, 4], [0, 0, 0], [150, 110, 90]], np.uint8)
    _, uncertainty = rs.reconstruct(codes, return_uncertainty=True)
    assert uncertainty.clipped.tolist() == [True, False, False, False]
    assert uncertainty.too_dark.tolist() == [False, True, True, False]
    assert uncertainty.flags[3] == 0
    _, lowered = rs.reconstruct(codes, return_uncertainty=True, saturation=0.3)
    assert lowered.clipped[3]


def test_colours_unlike_the_training_ones_are_flagged():
    pale = synthetic.spectra(3000) + 2
    model = rs.LinearRegression(camera=CAMERA).fit(None, pale)
    colours = [CAMERA.observe(pale[0]), [0.6, 0.3, 0.1], [np.nan, 1, 1]]
    _, uncertainty = model.predict(colours, return_uncertainty=True)
    assert uncertainty.unfamiliar.tolist() == [False, True, True]
    assert not uncertainty.clipped.any()
    assert np.isnan(uncertainty.lower[2]).all()


def test_unreachable_colours_of_many_channels():
    model = rs.LinearRegression(camera=synthetic.camera(5)).fit(*synthetic.pairs(channels=5))
    colours = np.vstack([model.camera.observe(UNSEEN[0, 0] ** 3), [1, 0, 1, 0, 1]])
    flagged = model.predict(colours, return_uncertainty=True)[1].unreachable
    assert np.flatnonzero(flagged).tolist() == [len(colours) - 1]


def test_layouts_types_and_saving(tmp_path):
    model, rgb = fitted("scene"), CAMERA.observe(UNSEEN[0])
    _, plain = model.predict(rgb, return_uncertainty=True)
    model.save(tmp_path / "model.npz")
    options = {"channel_axis": 0, "dtype": np.float64, "return_uncertainty": True}
    _, planar = rs.load(tmp_path / "model.npz").predict(rgb.transpose(2, 0, 1), **options)
    assert planar.upper.dtype == np.float64
    np.testing.assert_array_equal(planar.upper.transpose(1, 2, 0), plain.upper)
    np.testing.assert_array_equal(planar.flags, plain.flags)
    assert model.predict(rgb[:0], return_uncertainty=True)[1].lower.shape == (0, 40, 31)


def test_refusals():
    with pytest.raises(ValueError, match="confidence is a share"):
        rs.reconstruct([0.2, 0.3, 0.4], return_uncertainty=True, confidence=90)
    given = rs.PolynomialRegression.from_coefficients(np.eye(3, dtype=int), np.ones((3, 31)))
    with pytest.raises(ValueError, match="never been compared"):
        given.predict([0.2, 0.3, 0.4], return_uncertainty=True)
