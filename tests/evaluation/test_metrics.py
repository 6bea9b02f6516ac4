import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial import distance
from skimage import color
from skimage import metrics as skimage_metrics

import respectra as rs
from respectra.evaluation.colour_difference import white_spectrum
from respectra.optics.illuminants import illuminant_power
from respectra.runtime import errors
from tests.support import synthetic

m = rs.metrics
FUNCTIONS = [m.mrae, m.rmse, m.angular_error, m.gfc, m.nrmsd, m.psnr]


def pair(shape, dtype=np.float32, seed=0):
    random = np.random.default_rng(seed)
    truth = random.uniform(0.05, 1, shape)
    return truth.astype(dtype), (truth * random.uniform(0.5, 1.5, shape)).astype(dtype)


def plain_maps(truth, estimate):
    truth, estimate = truth.astype(float), estimate.astype(float)
    mse = ((truth - estimate) ** 2).mean(axis=-1)
    a, b = (x / np.linalg.norm(x, axis=-1, keepdims=True) for x in (truth, estimate))
    angle = 2 * np.arctan2(np.linalg.norm(a - b, axis=-1), np.linalg.norm(a + b, axis=-1))
    return {
        "mrae": (np.abs(truth - estimate) / truth).mean(axis=-1),
        "mse": mse,
        "rmse": np.sqrt(mse),
        "nrmsd": np.sqrt(mse) / truth.mean(axis=-1),
        "angular_error": np.degrees(angle),
        "gfc": np.cos(angle),
    }


def test_hand_worked_case():
    truth, estimate = [[3.0, 4.0], [1.0, 1.0]], [[4.0, 3.0], [2.0, 2.0]]
    assert m.mrae(truth, estimate) == pytest.approx((1 / 3 + 1 / 4 + 1 + 1) / 4)
    assert m.rmse(truth, estimate) == 1
    assert m.nrmsd(truth, estimate) == pytest.approx((1 / 3.5 + 1) / 2)
    assert m.gfc(truth, estimate) == pytest.approx((24 / 25 + 1) / 2)
    assert m.angular_error(truth, estimate) == pytest.approx(math.degrees(math.acos(0.96)) / 2)
    assert m.psnr(truth, estimate, peak=10) == pytest.approx(20)
    assert {type(function(truth, estimate)) for function in FUNCTIONS} == {float}


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 2e-5), (np.float64, 1e-12)])
@pytest.mark.parametrize("bands", [1, 2, 7, 8, 16, 31, 33, 200])
def test_kernels_agree_with_numpy(instruction_set, dtype, tolerance, bands):
    for pixels in (1, 16, 301):
        truth, estimate = pair((pixels, bands), dtype)
        estimate[::3] *= -1
        mask = np.arange(pixels) % 5 != 4
        found = m.compare(truth, estimate, mask=mask, per_pixel=True)
        for name, expected in plain_maps(truth, estimate).items():
            assert_allclose(found[name].map, np.where(mask, expected, np.nan), tolerance, tolerance)
            assert_allclose(found[name].mean, expected[mask].mean(), tolerance, tolerance)
            assert found[name].left_out == 0


def test_agrees_with_scikit_image_and_scipy():
    truth, estimate = pair((9, 11, 31), np.float64)
    expected = skimage_metrics.peak_signal_noise_ratio(truth, estimate, data_range=1)
    assert m.psnr(truth, estimate) == pytest.approx(expected)
    assert m.gfc(truth[0, 0], estimate[0, 0]) == pytest.approx(
        1 - distance.cosine(truth[0, 0], estimate[0, 0])
    )
    assert m.nrmsd(truth[0, 0], estimate[0, 0]) == pytest.approx(
        skimage_metrics.normalized_root_mse(truth[0, 0], estimate[0, 0], normalization="mean")
    )
    first, second = (np.uint8(100 * cube) for cube in (truth, estimate))
    assert m.psnr(first, second) == pytest.approx(
        skimage_metrics.peak_signal_noise_ratio(first, second)
    )


@given(st.floats(1e-6, 1e6), st.floats(0.1, 10))
def test_scaled_copies_have_no_angle(scale, gain):
    truth = pair((50, 31))[0] * np.float32(scale)
    assert m.angular_error(truth, truth * np.float32(gain), per_pixel=True).max() < 1e-4
    assert m.mrae(truth, truth * np.float32(gain)) == pytest.approx(abs(gain - 1), abs=1e-5)


def test_truth_without_meaning_is_left_out_and_counted():
    truth = np.array([[1, 0, -1, 2], [0, 0, 0, 0], [1, np.nan, 1, 1], [np.inf, 1, 1, 1], [1] * 4])
    estimate = np.full((5, 4), 2.0)
    estimate[2] = np.nan
    found = m.compare(truth, estimate, per_pixel=True)
    assert found["mrae"].mean == pytest.approx(5 / 6)
    assert_allclose(found["mrae"].map, [0.5, np.nan, np.nan, np.nan, 1])
    left_out = {name: errors.left_out for name, errors in found.items()}
    assert left_out == {"mrae": 14, "mse": 2, "rmse": 2, "nrmsd": 3, "angular_error": 3, "gfc": 3}


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("function", [*FUNCTIONS, m.ciede2000])
@pytest.mark.parametrize("black", [False, True])
def test_a_bad_estimate_is_never_dropped(function, bad, black):
    truth, estimate = pair((20, 31))
    truth[7] *= not black
    estimate[7, 30] = bad
    with np.errstate(invalid="ignore"):
        assert not math.isfinite(function(truth, estimate))
        assert math.isfinite(function(truth, estimate, mask=np.arange(20) != 7))


def test_black_and_perfect_estimates():
    truth = pair((4, 31))[0]
    assert m.angular_error(truth, 0 * truth) == pytest.approx(90)
    assert m.gfc(truth, 0 * truth) == 0
    assert m.psnr(truth, truth) == math.inf


def test_any_layout_gives_the_same_map(monkeypatch):
    monkeypatch.setattr(errors, "_STRIP_ENTRIES", 100)
    truth, estimate = pair((2, 5, 6, 31))
    mask = truth[..., 0] > 0.3
    expected = m.mrae(truth, estimate, mask=mask, per_pixel=True)
    for odd in (np.asfortranarray(estimate), estimate.astype(">f4"), estimate.astype(float)):
        assert_allclose(m.mrae(truth, odd, mask=mask, per_pixel=True), expected, 1e-5)
        assert m.mrae(truth, odd, mask=mask) == pytest.approx(np.nanmean(expected))


def test_threads_do_not_change_the_bits():
    truth, estimate = pair((60_000, 31))
    one, three = (m.compare(truth, estimate, threads=count) for count in (1, 3))
    assert one == three
    assert one["mrae"].count == truth.size


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((np.ones((2, 3)), np.ones((3, 2))), {}, "must be the same"),
        ((np.ones((2, 3)),) * 2, {"mask": np.ones((2, 3))}, "one value a pixel"),
        ((np.zeros((2, 3)),) * 2, {}, "nothing to score"),
        ((np.ones((0, 3)),) * 2, {}, "nothing to score"),
        ((["a"], ["b"]), {}, "real numbers"),
        ((np.ma.masked_less([0.0, 2], 1), [1, 2]), {}, "mask="),
    ],
)
def test_bad_input_is_named(arguments, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        m.mrae(*arguments, **options)


def test_ciede2000_agrees_with_scikit_image():
    truth = synthetic.scene(8, 8)
    estimate = truth * np.linspace(0.9, 1.1, 31, dtype=np.float32)
    light = illuminant_power("D65", np.arange(400, 701, 10))
    eye = rs.Camera.named("cie1931").sensitivities * light[:, None]
    eye *= [0.95047, 1, 1.08883] / eye.sum(axis=0)
    labs = [color.xyz2lab(cube @ eye) for cube in (truth, estimate)]
    found = m.ciede2000(truth, estimate, observer="cie1931", illuminant="D65", per_pixel=True)
    assert_allclose(found, color.deltaE_ciede2000(*labs), rtol=2e-3)


def test_white_is_the_brightest_neutral_and_makes_colour_error_scale_free():
    truth = synthetic.scene(24, 24) / 2
    truth[0, 0], truth[0, 1] = 0.8, np.linspace(0.2, 2, 31)
    assert_array_equal(white_spectrum(truth), truth[0, 0])
    expected = m.ciede2000(truth, 1.1 * truth)
    assert m.ciede2000(50 * truth, 55 * truth) == pytest.approx(expected, 1e-4)


def test_conventions_follow_their_definitions():
    truth, estimate = pair((259, 260, 4), np.float64)
    camera = synthetic.camera(bands=4)
    maps = plain_maps(truth, estimate)
    mrae, mse = maps["mrae"].mean(), maps["mse"].mean()
    assert m.scores(truth, estimate, "thesis") == pytest.approx(
        {
            "mrae_percent": 100 * mrae,
            "rmse": 4095 * maps["rmse"].mean(),
            "angular_error": maps["angular_error"].mean(),
            "psnr": -10 * np.log10(mse),
            "left_out": 0,
        }
    )
    colours = plain_maps(camera.observe(truth), camera.observe(estimate))
    ntire = {"mrae": mrae, "rmse": mse**0.5, "back_projection_mrae": colours["mrae"].mean()}
    ntire["left_out"] = 0
    assert m.scores(truth, estimate, "ntire2020", camera=camera, clusters=0) == pytest.approx(ntire)
    ntire |= {"psnr": -10 * np.log10(mse), "sam": np.radians(maps["angular_error"].mean())}
    assert m.scores(truth, estimate, "ntire2022", camera=camera, clusters=0) == pytest.approx(ntire)
    centre = np.s_[128:-128, 128:-128]
    assert m.scores(truth, estimate, "mst++") == pytest.approx(
        {
            "mrae": maps["mrae"][centre].mean(),
            "rmse": maps["mse"][centre].mean() ** 0.5,
            "psnr": -10 * np.log10(((truth - estimate.clip(0, 1))[centre] ** 2).mean()),
            "left_out": 0,
        }
    )
    with pytest.raises(ValueError, match="leaves nothing"):
        m.scores(truth[:256], estimate[:256], "mst++")


def test_cluster_mrae_counts_a_rare_material_like_a_common_one():
    truth = np.repeat([[1.0, 2, 3], [3, 2, 1]], [36, 4], axis=0)
    estimate = truth * np.repeat([1.1, 1.5], [36, 4])[:, None]
    found = m.scores(truth, estimate, "ntire2020", clusters=2)
    assert (found["mrae"], found["cluster_mrae"]) == pytest.approx((0.14, 0.3))
