from pathlib import Path

import imagecodecs
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import respectra as rs
from respectra.methods import catalogue
from respectra.optics.balance import lit_camera
from tests.support import synthetic
from tests.support.files import GRID

IMAGES, CUBES = synthetic.pairs()
CAMERA = synthetic.camera()
LINEAR = "--method lr --loss ls -o model.npz"


@pytest.fixture(autouse=True)
def data(terminal):
    Path("cubes").mkdir()
    Path("images").mkdir()
    for number, (image, cube) in enumerate(zip(IMAGES, CUBES, strict=True)):
        rs.write_cube(f"cubes/scene{number}.mat", cube, GRID)
        levels = np.rint(65535 * image).astype(np.uint16)
        Path(f"images/scene{number}_clean.png").write_bytes(imagecodecs.png_encode(levels))
    np.savetxt("camera.csv", np.column_stack([GRID, CAMERA.sensitivities]), delimiter=",")


def assert_saved(expected):
    actual = rs.load("model.npz")
    assert_allclose(actual.predict(IMAGES[0]), expected.predict(IMAGES[0]), atol=2e-4)
    assert_array_equal(actual.wavelengths, GRID)


def test_cubes_and_a_camera(terminal):
    output = terminal.succeeds("fit cubes --camera camera.csv --method pr --order 2 -o model.npz")
    assert "PolynomialRegression, 3 channels to 31 bands" in output
    assert_saved(rs.PolynomialRegression(2, camera=CAMERA).fit(IMAGES, CUBES))
    terminal.fails(f"fit cubes --camera camera.csv {LINEAR}", "--force")


def test_pairs(terminal):
    terminal.fails(f"fit cubes --images images {LINEAR}", "--encoding")
    terminal.succeeds(f"fit cubes --images images --encoding linear {LINEAR}")
    assert_saved(rs.LinearRegression(loss="ls").fit(IMAGES, CUBES))


def test_pairs_must_match(terminal):
    line = f"fit cubes --images images --encoding linear {LINEAR}"
    Path("images/scene2_clean.png").unlink()
    terminal.fails(line, "scene2.mat has no image")
    np.save("images/scene2.npy", IMAGES[2][1:])
    terminal.fails(line, "scene2.npy has .* line up")


def test_validation_cubes_and_borders_do_not_train(terminal):
    terminal.succeeds(
        f"fit cubes --validation cubes/scene3.mat --border 3 --camera camera.csv {LINEAR}"
    )
    inner = [cube[3:-3, 3:-3] for cube in CUBES]
    assert_saved(
        rs.LinearRegression(loss="ls", camera=CAMERA).fit(None, inner[:3], (None, inner[3:]))
    )


def test_other_grids_are_resampled_and_never_matched_by_count(terminal):
    line = f"fit cubes --camera camera.csv {LINEAR}"
    rs.write_cube("cubes/scene3.mat", CUBES[3], GRID + 20)
    terminal.fails(line, "scene3.mat: the cube covers 420-720 nm.*--wavelengths")
    terminal.succeeds(f"{line} --wavelengths 420:10:700")
    cubes = [cube[..., 2:] for cube in CUBES[:3]] + [CUBES[3][..., :-2]]
    expected = rs.LinearRegression(loss="ls", camera=CAMERA.resample(GRID[2:])).fit(None, cubes)
    assert_allclose(rs.load("model.npz").predict(IMAGES[0]), expected.predict(IMAGES[0]), atol=1e-4)
    rs.write_cube("cubes/scene3.mat", CUBES[3])
    terminal.fails(f"{line} --force", "scene3.mat: .*--cube-wavelengths")


def test_reflectance_under_a_light(terminal):
    terminal.succeeds(f"fit cubes --camera camera.csv --illuminant A {LINEAR}")
    model = rs.load("model.npz")
    assert model.quantity == "reflectance"
    assert_allclose(model.camera.sensitivities, lit_camera(CAMERA, "A", 1).sensitivities)
    terminal.fails(
        f"fit cubes --camera cie1964 --illuminant A --quantity radiance {LINEAR} -f",
        "of reflectance",
    )


def test_an_srgb_model_takes_photos_as_they_are(terminal, pixels):
    terminal.succeeds("fit cubes --camera srgb --set n_steps=30 --set n-networks=1 -o model.npz")
    terminal.succeeds("reconstruct photo.png --model model.npz -o a.npy")
    seen = rs.default_model().camera.observe(np.load("a.npy"))
    assert_allclose(seen, rs.read_image("photo.png"), atol=1e-3)


def test_wrapping_and_baking(terminal):
    output = terminal.succeeds(f"fit cubes --camera camera.csv {LINEAR} --wrap corrected --bake")
    assert "PlausibleCorrection, baked" in output
    assert_allclose(CAMERA.observe(rs.load("model.npz").predict(IMAGES[0])), IMAGES[0], atol=1e-4)


@pytest.mark.usefixtures("brief_training")
def test_a_camera_alone(terminal):
    terminal.succeeds("fit --camera camera.csv --illuminant A -o model.npz")
    assert_saved(rs.for_camera(CAMERA, "A"))


@pytest.mark.usefixtures("brief_training")
def test_a_chart(terminal):
    spectra = synthetic.spectra(24)
    np.savetxt("spectra.csv", np.vstack([GRID, spectra]), delimiter=",")
    np.savetxt("values.csv", CAMERA.observe(spectra), delimiter=",")
    terminal.succeeds("fit --chart values.csv --chart-spectra spectra.csv -o model.npz")
    assert_allclose(rs.load("model.npz").camera.observe(CUBES[0]), IMAGES[0], atol=0.01)
    np.savetxt("values.csv", 255 * CAMERA.observe(spectra), delimiter=",")
    terminal.fails("fit --chart values.csv -o other.npz", "full scale")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("", "nothing to fit"),
        ("cubes", "--camera"),
        ("absent --camera cie1964", "absent: no such file"),
        ("images --camera cie1964", "no cubes"),
        ("--camera cie1964 --method pr", "needs cubes"),
        ("cubes --camera cie1964 --method magic", "choose from lr, pr"),
        ("cubes --camera cie1964 --method lr --order 3", "no option 'order'"),
        ("cubes --camera cie1964 --method oracle-a+", "evaluate"),
    ],
)
def test_errors(terminal, words, cause):
    terminal.fails(f"fit {words} -o model.npz", cause)
    assert not Path("model.npz").exists()


def test_every_name_in_the_catalogue_is_public():
    assert {*catalogue.METHODS.values(), *catalogue.WRAPPERS.values()} <= set(rs.__all__)
    assert catalogue.estimator_class("root_polynomial_regression") is rs.RootPolynomialRegression
