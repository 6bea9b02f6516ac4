import numpy as np
import pytest

import respectra as rs
from tests.support import datasets, synthetic
from tests.support.assertions import assert_precise
from tests.support.searches import assert_nearest, units

CAMERA = synthetic.camera()
SMALL = {"n_representatives": 32, "max_iter": 2, "camera": CAMERA}


@pytest.fixture(scope="module")
def data():
    spectra = synthetic.spectra(3000)
    return CAMERA.observe(spectra), spectra


@pytest.fixture(scope="module")
def unseen():
    spectra = synthetic.spectra(600, seed=5).reshape(20, 30, 31)
    return CAMERA.observe(spectra), spectra


@pytest.fixture(scope="module")
def oracle(data):
    return rs.OracleAPlus(**SMALL).fit(*data)


@pytest.mark.parametrize("estimator", [rs.APlus, rs.OracleAPlus])
def test_each_map_is_least_squares_on_its_nearest_pixels(estimator, data):
    model = estimator(n_neighbors=200, loss="ls", penalty=0, **SMALL).fit(*data)
    rgb, spectra = (values.astype(float) for values in data)
    keys = units(rgb if estimator is rs.APlus else spectra)
    for representative, matrix in zip(model.representatives, model.maps, strict=True):
        near = np.argsort(-keys @ representative)[:200]
        expected = rgb[near] @ np.linalg.lstsq(rgb[near], spectra[near])[0]
        assert_precise(rgb[near] @ matrix, expected)


@pytest.mark.parametrize("dictionary", ["ksvd", "kmeans"])
@pytest.mark.parametrize("loss", ["ls", "ls-per-channel", "rels", "relad"])
def test_local_maps_beat_one_global_map(loss, dictionary, data, unseen):
    local = rs.APlus(n_neighbors=300, loss=loss, dictionary=dictionary, **SMALL).fit(*data)
    assert local.score(*unseen) > rs.LinearRegression(loss=loss).fit(*data).score(*unseen)
    assert len(np.unique(local.penalties_[:, 0])) > 1


def test_the_oracle_beats_a_plus(oracle, data, unseen):
    assert oracle.score(*unseen) > rs.APlus(**SMALL).fit(*data).score(*unseen)


def test_the_oracle_routes_by_the_truth(oracle, unseen, tmp_path):
    rgb, truth = unseen
    labels = oracle.labels(rgb, truth=truth)
    assert_nearest(labels, oracle.representatives, truth)
    spectra = oracle.predict(rgb, truth=truth)
    assert_precise(spectra, np.einsum("ijc,ijcb->ijb", rgb, oracle.maps[labels]))
    assert_precise(spectra, oracle.reference(rgb, truth))
    planes = oracle.predict(rgb.T, truth=truth.T, channel_axis=0)
    assert np.array_equal(planes.T, spectra)
    oracle.save(tmp_path / "oracle.npz")
    assert np.array_equal(rs.load(tmp_path / "oracle.npz").predict(rgb, truth=truth), spectra)


def test_the_oracle_says_what_truth_it_needs(oracle, unseen):
    with pytest.raises(ValueError, match="pass truth="):
        oracle.predict(unseen[0])
    with pytest.raises(ValueError, match=r"truth must have shape \(20, 30, 31\)"):
        oracle.predict(unseen[0], truth=unseen[1].reshape(30, 20, 31))


def test_labels_on_real_images_and_noise(instruction_set):
    camera = rs.Camera.named("cie1964")
    pixels = camera.observe(np.array([cube[::16, ::16] for cube in datasets.cave_cubes()]))
    atoms = camera.observe(datasets.cave_cubes()[3][4::8, 4::8]).reshape(-1, 3)
    model = rs.APlus.from_parts(atoms, np.zeros((len(atoms), 3, 31)))
    for rgb in (pixels, np.random.default_rng(0).uniform(-1, 1, (2000, 3)).astype("f4")):
        assert_nearest(model.labels(rgb), atoms, rgb)


def test_a_tie_falls_the_same_way_wherever_the_pixel_is(instruction_set):
    model = rs.APlus.from_parts(np.eye(3), np.zeros((3, 3, 1)))
    for pixel in ([1, 1, 1], [0, 1, 1], [1, 0, 1]):
        assert len(set(model.labels(np.tile(np.float32(pixel), (50, 1))))) == 1


def test_labels_of_odd_pixels():
    model = rs.APlus.from_parts(np.eye(3), np.ones((3, 3, 4)))
    labels = model.labels([[0, 0, 0], [0, np.nan, 1], [0, 3e38, 1e38], [-2, -2, -1]])
    assert labels.dtype == np.int32
    assert labels.tolist() == [0, -1, 1, 2]


def test_without_a_camera_the_response_is_learnt(data):
    known, learnt = (rs.APlus(**SMALL | {"camera": c}).fit(*data) for c in (CAMERA, None))
    np.testing.assert_allclose(learnt.representatives, known.representatives, atol=1e-4)


@pytest.mark.parametrize("estimator", [rs.APlus, rs.OracleAPlus, rs.APlusPlus, rs.SparseCoding])
@pytest.mark.parametrize("kind", ["few", "grey", "two materials"])
def test_defaults_give_sane_spectra_from_poor_data(estimator, kind, unseen):
    shades = np.linspace(0.1, 1, 200, dtype=np.float32)[:, None]
    spectra = {
        "few": synthetic.spectra(12),
        "grey": shades * np.ones(31, np.float32),
        "two materials": shades * np.tile(synthetic.spectra(2), (100, 1)),
    }[kind]
    model = estimator(camera=CAMERA).fit(None, spectra)
    assert model.score(CAMERA.observe(spectra), spectra) > (-0.15 if kind == "few" else -1e-3)
    assert model.score(*unseen) > -1


def test_default_sizes_shrink_with_the_data(data):
    model = rs.APlus(max_iter=1).fit(data[0][:1600], data[1][:1600])
    assert (len(model.representatives), model.n_neighbors_) == (200, 50)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"n_representatives": 0}, "n_representatives must be a whole number"),
        ({"n_representatives": 10**6}, "at most 65,536"),
        ({"n_neighbors": 2.5}, "n_neighbors must be a whole number"),
        ({"sparsity": 100}, "sparsity must be at most"),
        ({"dictionary": "pca"}, "'ksvd' or 'kmeans'"),
        ({"loss": "huber"}, "loss must be one of"),
        ({"penalty": -1}, "penalty must be finite and not negative"),
    ],
)
def test_bad_arguments(arguments, message, data):
    with pytest.raises(ValueError, match=message):
        rs.APlus(**arguments).fit(*data)


@pytest.mark.parametrize(
    ("representatives", "maps", "message"),
    [
        (np.ones((4, 3)), np.ones((5, 3, 31)), r"maps must have shape \(4, any, any\)"),
        (np.ones((4, 3)), np.ones((4, 31, 3)), "have 3 channels, but the maps take 31"),
        (np.full((4, 3), np.nan), np.ones((4, 3, 31)), "representatives must be finite"),
    ],
)
def test_bad_parts(representatives, maps, message):
    with pytest.raises(ValueError, match=message):
        rs.APlus.from_parts(representatives, maps)
