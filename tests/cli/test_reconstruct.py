import shutil
import signal
import sys
from pathlib import Path

import numpy as np
import pytest
import spectral
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import respectra as rs
from respectra.optics.balance import lit_camera
from tests.support import synthetic
from tests.support.commands import peak_memory
from tests.support.files import GRID, run_python
from tests.support.photos import DISPLAY_P3, linear_model, save_dng


def files():
    return sorted(str(path) for path in Path().rglob("*"))


def save_camera(camera):
    np.savetxt("camera.csv", np.column_stack([camera.wavelengths, camera.sensitivities]))
    return camera


def test_photo_to_envi(terminal, pixels):
    line = terminal.succeeds("reconstruct photo.png -o cube.hdr")
    assert line == "cube.hdr: 17 x 12 pixels, 31 bands of reflectance, 400-700 nm in steps of 10\n"
    image = spectral.open_image("cube.hdr")
    assert_array_equal(image[:, :, :], rs.reconstruct(pixels))
    assert_array_equal(image.bands.centers, GRID)
    assert (image.metadata["quantity"], image.metadata["camera"]) == ("reflectance", "srgb")


@pytest.mark.parametrize(
    "output",
    ["a.npy", "a.mat", "a.tif", "a.h5", "a.zarr", "a --format png", "a.mat --format mat7.3"],
)
def test_formats(terminal, pixels, output, monkeypatch):
    monkeypatch.setattr("respectra.cli.reconstruct._STRIP_BYTES", 11_000)
    terminal.succeeds(f"reconstruct photo.png -o {output}")
    cube = rs.read_cube(output.split()[0])
    assert_allclose(cube.data, rs.reconstruct(pixels), atol=2e-5)
    assert_array_equal(cube.wavelengths, GRID)
    assert cube.quantity == "reflectance"


def test_profile_and_orientation(terminal, pixels):
    exif = Image.Exif()
    exif[274] = 6
    Image.fromarray(pixels).save("phone.jpg", icc_profile=DISPLAY_P3, exif=exif)
    terminal.succeeds("reconstruct phone.jpg -o a.npy")
    assert_allclose(np.load("a.npy"), rs.reconstruct(rs.read_image("phone.jpg")), atol=1e-5)


def test_bands_and_type(terminal, pixels):
    assert not terminal.succeeds(
        "reconstruct photo.png -o a.npy --bands 650,450 --dtype float16 -q"
    )
    assert np.load("a.npy").dtype == np.float16
    assert_allclose(np.load("a.npy"), rs.reconstruct(pixels)[..., [5, 25]], rtol=2e-3)
    assert_array_equal(rs.read_cube("a.npy").wavelengths, [450, 650])
    terminal.fails("reconstruct photo.png -o b.npy --bands 900", "400-700 nm")


def test_a_cameras_model_needs_the_encoding(terminal, pixels):
    linear_model().save("model.npz")
    terminal.fails("reconstruct photo.png -o a.npy --model model.npz", "--encoding")
    terminal.succeeds("reconstruct photo.png -o a.npy --model model.npz --encoding linear")
    assert_array_equal(np.load("a.npy"), linear_model().predict(pixels, encoding="linear"))
    assert rs.read_cube("a.npy").metadata["model"] == "LinearRegression (model.npz)"
    terminal.fails("reconstruct photo.png -o b.npy --model model.npz --illuminant A", "either")


def test_a_model_that_looks_beyond_the_pixel(terminal, monkeypatch):
    monkeypatch.setattr("respectra.cli.reconstruct._STRIP_BYTES", 11_000)
    images, cubes = synthetic.pairs()
    model = rs.SceneNet(n_steps=30, n_networks=1, camera=synthetic.camera()).fit(images, cubes)
    model.save("model.npz")
    np.save("image.npy", images[0])
    terminal.succeeds("reconstruct image.npy -o a.npy --model model.npz")
    assert_array_equal(np.load("a.npy"), model.predict(images[0]))


@pytest.mark.usefixtures("brief_training")
@pytest.mark.parametrize(
    ("words", "white", "seen"),
    [("", 1, (0.2, 0.2, 0.2)), ("--white 0.4,0.8,0.7", (0.4, 0.8, 0.7), (0.1, 0.2, 0.15))],
)
def test_raw_with_its_own_camera_and_light(terminal, words, white, seen):
    camera = save_camera(synthetic.camera())
    save_dng("shot.dng", (0.1, 0.2, 0.15))
    terminal.succeeds(
        f"reconstruct shot.dng -o a.npy --camera camera.csv --illuminant 3200K {words}"
    )
    spectrum = np.load("a.npy")[30, 30]
    assert_allclose(lit_camera(camera, 3200, white).observe(spectrum), seen, atol=2e-3)


@pytest.mark.usefixtures("brief_training")
def test_a_camera_that_sees_infrared_gets_its_whole_range(terminal):
    camera = save_camera(rs.Camera(GRID * 1.1, synthetic.camera(4).sensitivities))
    np.save("image.npy", camera.observe(synthetic.scene()))
    terminal.succeeds("reconstruct image.npy -o a.npy --camera camera.csv --illuminant unknown")
    cube = rs.read_cube("a.npy")
    assert (cube.wavelengths[0], cube.wavelengths[-1], cube.quantity) == (440, 770, "radiance")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("absent.jpg", "absent.jpg: no such file"),
        ("cut.png", "cut.png: .*cut short"),
        ("notes.jpg", "notes.jpg: it is not an image"),
        ("five.npy", "five.npy: it has 5 channels and the model takes 3"),
        ("photo.png --model cut.npz", "cut.npz is damaged"),
        ("photo.png --model absent.npz", "absent.npz: no such file"),
        ("photo.png --camera absent.csv", "absent.csv: no such file"),
        ("photo.png --illuminant moon", "unknown illuminant"),
        ("photo.png -o cube.jpg", r"use \.hdr"),
        ("photo.png -o absent/cube.hdr", "does not exist"),
        ("photo.png five.npy", "give a folder"),
        ("five.npy -o five.npy --force", "also an input"),
    ],
)
def test_errors_take_one_line_and_leave_nothing(terminal, pixels, words, cause):
    Path("cut.png").write_bytes(Path("photo.png").read_bytes()[:300])
    Path("notes.jpg").write_text("Dear diary")
    np.save("five.npy", np.ones((4, 6, 5)))
    linear_model().save("cut.npz")
    Path("cut.npz").write_bytes(Path("cut.npz").read_bytes()[:900])
    before = files()
    terminal.fails(f"reconstruct -o cube.hdr {words}", cause)
    assert files() == before


@pytest.mark.parametrize("existing", ["cube.hdr", "cube.img"])
def test_nothing_is_overwritten_unasked(terminal, pixels, existing):
    Path(existing).write_text("mine")
    terminal.fails("reconstruct photo.png -o cube.hdr", f"{existing} exists; pass --force")
    assert Path(existing).read_text() == "mine"
    terminal.succeeds("reconstruct photo.png -o cube.hdr --force")
    assert rs.read_cube("cube.hdr").shape == (12, 17, 31)


@pytest.fixture
def folder(terminal, pixels):
    Path("photos").mkdir()
    for name in ("a.PNG", "c.png", "c.jpg"):
        shutil.copy("photo.png", f"photos/{name}")
    for name in ("b.jpg", "._a.PNG", "notes.txt"):
        Path(f"photos/{name}").write_text("not a photo")


def assert_batch_went_on(result, pixels):
    code, output, errors = result
    assert (code, output.count("\n")) == (1, 3)
    assert "b.jpg: it is not an image" in errors
    assert errors.endswith("1 of 4 photos failed\n")
    assert sorted(p.name for p in Path("cubes").iterdir()) == ["a.npy", "c_jpg.npy", "c_png.npy"]
    assert_array_equal(np.load("cubes/c_png.npy"), rs.reconstruct(pixels))


@pytest.mark.usefixtures("folder")
def test_one_bad_photo_does_not_stop_a_folder(terminal, pixels):
    assert_batch_went_on(terminal("reconstruct photos -o cubes --format npy"), pixels)
    shutil.copy("photo.png", "photos/b.jpg")
    output = terminal.succeeds("reconstruct photos -o cubes --format npy --skip-existing")
    assert output.count("\n") == 1
    assert "b.npy" in output
    terminal.fails("reconstruct photos photos -o more", "are called")


@pytest.mark.usefixtures("folder")
def test_a_folder_on_a_cluster(terminal, pixels):
    from distributed import LocalCluster

    with LocalCluster(n_workers=1, host="127.0.0.1", dashboard_address=None) as cluster:
        line = f"reconstruct photos -o cubes --format npy --scheduler {cluster.scheduler_address}"
        assert_batch_went_on(terminal(line), pixels)


def test_memory_does_not_follow_the_cube(tmp_path):
    Image.new("RGB", (2400, 1600), "teal").save(tmp_path / "photo.jpg")
    peak = peak_memory("reconstruct", tmp_path / "photo.jpg", "-o", tmp_path / "cube.hdr")
    assert peak < (tmp_path / "cube.img").stat().st_size / 2
    (tmp_path / "cube.img").unlink()


@pytest.mark.skipif(sys.platform == "win32", reason="sends signals")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interruption_leaves_nothing(tmp_path, pixels, number):
    code = """
        import signal, sys
        from respectra.cli import main
        from respectra.io.formats import envi
        signal.signal(signal.SIGINT, signal.default_int_handler)
        envi.write_bytes = lambda _, strips: [signal.raise_signal(int(sys.argv[1])) for _ in strips]
        sys.exit(main(["reconstruct", "photo.png", "-o", "cube.hdr"]))
    """
    result = run_python(code, int(number), cwd=tmp_path)
    assert result.returncode == 128 + number
    assert "Traceback" not in result.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["photo.png"]
