import json
import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.linear_model import Ridge

import respectra as rs
from respectra import evaluation as ev
from respectra.evaluation import scenes as scenes_module
from tests.support import contenders, synthetic
from tests.support.contenders import FITS, WAVELENGTHS, Broken, Constant, LeastSquares

CAMERA = synthetic.camera()


@pytest.fixture(autouse=True)
def _forget_fits():
    FITS.clear()


def flat(cubes):
    return np.concatenate([cube.reshape(-1, 31) for cube in cubes]).astype(float)


def relative_errors(train, test, camera=CAMERA, test_camera=CAMERA):
    matrix = np.linalg.lstsq(camera.observe(flat(train)), flat(train))[0]
    return (np.abs(test_camera.observe(test) @ matrix - test) / test).mean(axis=-1)


def test_four_fold_matches_a_direct_calculation():
    cubes = contenders.scenes(8)
    results = ev.cross_validate(LeastSquares(), cubes, camera=CAMERA, border=1)
    inner = [cube[1:-1, 1:-1] for cube in cubes]
    maps = [
        relative_errors([c for n, c in enumerate(inner) if (n % 4 < 2) != (at % 4 < 2)], cube)
        for at, cube in enumerate(inner)
    ]
    assert_allclose(results.values("mrae"), [errors.mean() for errors in maps], 1e-5)
    assert_allclose(results.values("mrae_p99"), [np.percentile(e, 99) for e in maps], 1e-5)
    shown = results.tables["accuracy"].rows["LeastSquares"]["MRAE %"]
    assert shown == pytest.approx(100 * np.mean(maps), 1e-5)
    tested = {row["scene"]: row["split"] for row in results.scores}
    assert [tested[f"scene {n}"] for n in (1, 2, 3, 4)] == ["CD/B/A", "CD/A/B", "AB/D/C", "AB/C/D"]


def test_scikit_learn_is_accepted_and_left_unfitted():
    ridge = Ridge(1e-9, fit_intercept=False)
    results = ev.cross_validate({"a": ridge, "b": LeastSquares}, contenders.scenes(), camera=CAMERA)
    assert results.mean(method="a") == pytest.approx(results.mean(method="b"), 1e-4)
    assert not hasattr(ridge, "coef_")
    with pytest.raises(ValueError, match="pass method="):
        results.mean()


def test_a_spatial_method_gets_images_the_camera_and_its_validation():
    seen = {}

    class Spatial:
        per_pixel = False

        def __init__(self, camera):
            seen["camera"] = camera

        def fit(self, rgb, spectra, validation):
            seen.update(train=[x.shape for x in rgb], validation=[x.shape for x in validation[1]])

        def predict(self, rgb):
            return np.ones((*rgb.shape[:2], 31))

    cubes = contenders.scenes(size=(70, 80))
    ev.cross_validate(Spatial, cubes, camera=CAMERA, splits="single", pixels=9000)
    assert seen == {"camera": CAMERA, "train": [(64, 64, 3)] * 2, "validation": [(64, 64, 31)]}


def test_training_is_capped_and_skips_invalid_pixels():
    cubes = contenders.scenes()
    for cube in cubes:
        cube[0], cube[1] = np.nan, 99
    mask = np.arange(12)[:, None] + np.zeros(16) != 1
    scenes = [rs.Cube(cube, WAVELENGTHS, mask=mask) for cube in cubes]
    results = ev.cross_validate(LeastSquares, scenes, camera=CAMERA, splits="single", pixels=100)
    assert FITS[0].shape == (100, 31)
    assert 0 < FITS[0].min() < FITS[0].max() < 1
    assert results.scores[0]["pixels"] == 10 * 16
    assert results.mean() == pytest.approx(relative_errors(FITS, cubes[3][2:]).mean(), 1e-5)


def test_a_nan_estimate_spoils_every_score_and_is_never_best():
    class Patchy(LeastSquares):
        def predict(self, rgb):
            return np.where(np.arange(len(rgb))[:, None] == 5, np.nan, super().predict(rgb))

    methods = [Patchy, Constant, LeastSquares]
    results = ev.cross_validate(methods, contenders.scenes(), camera=CAMERA)
    table = results.tables["accuracy"]
    assert all(map(math.isnan, table.rows["Patchy"].values()))
    assert [row for row in table.rows if table.is_best(row, "MRAE %")] == ["LeastSquares"]
    assert list(results.tables["t-tests"].rows) == ["LeastSquares", "Constant", "Patchy"]


def test_splits_come_from_a_file_or_from_subfolders(tmp_path):
    cubes, folder = contenders.scenes(5), contenders.write_scenes(tmp_path / "all" / "train", 5)
    plan = tmp_path / "plan.json"
    plan.write_text(json.dumps({"train": ["s0", "s4.npz"], "test": [2]}), encoding="utf-8-sig")
    results = ev.cross_validate(LeastSquares, folder, camera=CAMERA, splits=plan)
    assert results.mean() == pytest.approx(relative_errors(cubes[::4], cubes[2]).mean(), 1e-5)
    contenders.write_scenes(tmp_path / "all" / "test", 1)
    results = ev.cross_validate(LeastSquares, tmp_path / "all", camera=CAMERA)
    assert [row["scene"] for row in results.scores] == ["test/s0"]
    assert_allclose(FITS[-1], flat(cubes[:3] + cubes[4:]))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"splits": {"train": [0, 1], "test": [1]}}, "twice"),
        ({"splits": {"train": [0], "test": ["x"]}}, "no scene"),
        ({"splits": {"train": [0]}}, "one test scene"),
        ({"splits": {"training": [0], "test": [1]}}, "by role"),
        ({"splits": "threefold"}, "four-fold, single or a JSON"),
        ({"border": 6}, "leaves nothing"),
        ({"camera": synthetic.camera(bands=20)}, "31 bands, not 20"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(ValueError, match=message):
        ev.cross_validate(LeastSquares, contenders.scenes(), **{"camera": CAMERA} | settings)


def test_scenes_on_other_grids_are_refused_or_resampled():
    cubes = contenders.scenes()
    scenes = [rs.Cube(cube, WAVELENGTHS + 20 * (at == 3)) for at, cube in enumerate(cubes)]
    with pytest.raises(ValueError, match="scene 4: its wavelengths differ"):
        ev.cross_validate(LeastSquares, scenes, camera=CAMERA)
    ev.cross_validate(LeastSquares, scenes, camera=CAMERA, wavelengths=WAVELENGTHS[2:])
    assert FITS[-1].shape[1] == 29


def test_a_failure_is_raised_or_marked():
    methods, cubes = [Broken, LeastSquares], contenders.scenes()
    with pytest.raises(RuntimeError, match="while evaluating Broken"):
        ev.cross_validate(methods, cubes, camera=CAMERA)
    results = ev.cross_validate(methods, cubes, camera=CAMERA, keep_going=True)
    assert results.failures == ["Broken failed on scenes: RuntimeError: no luck"]
    assert results.tables["accuracy"].rows["Broken"]["MRAE %"] == "failed"
    assert results.mean(method="LeastSquares") > 0


def test_exposure_scales_image_and_truth_from_one_fit():
    cubes = contenders.scenes()
    results = ev.vary_exposure([LeastSquares, Constant], cubes, camera=CAMERA, splits="single")
    assert len(FITS) == 2
    usual = results.mean(method="LeastSquares")
    for k in (0.5, 1, 2):
        expected = (np.abs(1 - k * cubes[3]) / (k * cubes[3])).mean()
        assert results.mean(method="Constant", exposure=k) == pytest.approx(expected, 1e-5)
        assert results.mean(method="LeastSquares", exposure=k) == usual


def test_quartiles_go_from_dark_to_bright():
    cubes = [np.repeat([0.8, 0.1, 0.4, 0.2], 5)[:, None] * np.ones(31)] * 4
    table = ev.brightness_quartiles(Constant, cubes, camera=CAMERA).tables["quartiles"]
    assert_allclose(list(table.rows["Constant"].values()), [900, 400, 150, 25], 1e-5)


def test_colour_fidelity_is_perfect_only_for_metamers():
    methods = {"exact": LeastSquares(), "bright": LeastSquares(1.1)}
    cubes = contenders.scenes()
    results = ev.colour_fidelity(methods, cubes, splits="single")
    assert results.mean("delta_e_p999", method="exact") < 1e-3
    expected = rs.metrics.ciede2000(cubes[3], 1.1 * cubes[3], per_pixel=True)
    assert results.mean("delta_e", method="bright") == pytest.approx(expected.mean(), 1e-3)
    worst = np.percentile(expected, 99.9)
    assert results.mean("delta_e_p999", method="bright") == pytest.approx(worst, 1e-3)


def test_cameras_are_compared_and_swapped_at_one_scale():
    cubes = contenders.scenes(8)
    shifted = np.roll(CAMERA.sensitivities, 2, axis=0)
    other = rs.Camera(WAVELENGTHS, shifted)
    cameras = {"a": CAMERA, "b": rs.Camera(WAVELENGTHS, 40 * shifted)}
    swapped = ev.swap_cameras(LeastSquares, cubes, cameras, camera=CAMERA)
    assert len(FITS) == 2
    train = cubes[:2] + cubes[4:6]
    expected = [relative_errors(train, cube, CAMERA, other).mean() for cube in cubes[3::4]]
    assert_allclose(swapped.values(camera="a", test_camera="b"), expected, 1e-4)
    compared = ev.compare_cameras(LeastSquares, cubes, cameras, camera=CAMERA)
    assert compared.mean(camera="b") == swapped.mean(camera="b", test_camera="b")
    test = compared.tables["cameras-t-tests"].rows["LeastSquares"]
    worst, best = (compared.values(camera=test[rank]) for rank in ("Worst", "Best"))
    assert test["t"] == pytest.approx(stats.ttest_rel(worst, best).statistic)
    assert test["t"] > 0


def test_paired_t_test_matches_scipy():
    better, worse = np.random.default_rng(0).normal([[1], [1.3]], size=(2, 20))
    expected = stats.ttest_rel(worse, better, alternative="greater")
    assert ev.paired_t_test(better, worse) == pytest.approx((expected.statistic, expected.pvalue))


def test_scenes_too_large_to_keep_are_read_once_for_many_fits(tmp_path, monkeypatch):
    folder = contenders.write_scenes(tmp_path / "cubes")
    methods = {str(gain): LeastSquares(gain) for gain in (1, 2, 3)}
    settings = {"camera": CAMERA, "splits": "single", "pixels": 100}
    expected = ev.cross_validate(methods, folder, **settings).tables["accuracy"].rows
    reads = []
    monkeypatch.setitem(scenes_module.KEPT_BYTES, "scenes", 0)
    monkeypatch.setattr(
        scenes_module, "read_cube", lambda path: reads.append(path.stem) or rs.read_cube(path)
    )
    assert ev.cross_validate(methods, folder, **settings).tables["accuracy"].rows == expected
    assert reads == ["s0", "s0", "s1", "s2", "s3"]


def test_our_estimators_fit_the_same_when_every_pixel_is_streamed():
    cubes = contenders.scenes()
    held, streamed = (ev.cross_validate("lr", cubes, camera=CAMERA, pixels=n) for n in (999, None))
    assert_allclose(streamed.values(), held.values(), 1e-5)
    model = rs.LinearRegression(camera=CAMERA)
    model.fit(None, cubes[:2], validation=(None, cubes[2:3]))
    assert held.values()[3] == pytest.approx(-model.score(CAMERA.observe(cubes[3]), cubes[3]), 1e-5)


def test_wrappers_and_the_oracle_run_by_name_or_as_objects():
    stale = rs.LinearRegression(loss="ls", camera=synthetic.camera(4))
    methods = {
        "named": "corrected/lr,loss=ls",
        "object": rs.PlausibleCorrection(stale),
        "a+": "a+,n_representatives=16",
        "oracle": "oracle-a+,n_representatives=16",
    }
    results = ev.vary_exposure(methods, contenders.scenes(), [2], camera=CAMERA, splits="single")
    assert results.mean(method="named") == results.mean(method="object")
    assert results.mean(method="oracle") < results.mean(method="a+")


def test_a_dask_cluster_gives_the_same_scores(tmp_path):
    distributed = pytest.importorskip("distributed")
    folder = contenders.write_scenes(tmp_path / "cubes")
    here = ev.vary_exposure(LeastSquares, folder, camera=CAMERA)
    local = {
        "processes": False,
        "protocol": "tcp",
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
    }
    with distributed.Client(n_workers=2, **local) as client:
        there = ev.vary_exposure(
            LeastSquares, folder, camera=CAMERA, scheduler=client.scheduler.address
        )
    assert there.tables["exposure"].rows == here.tables["exposure"].rows
