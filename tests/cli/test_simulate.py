import numpy as np
import pytest
from numpy.testing import assert_allclose

import respectra as rs
from respectra.cli import main
from tests.support import contenders


@pytest.fixture
def cubes(tmp_path):
    return contenders.write_scenes(tmp_path / "cubes", 2)


@pytest.mark.parametrize(
    ("suffix", "tolerance"), [("npy", 1e-6), ("tif", 1e-6), ("png", 1e-5), ("jpg", 0.2)]
)
def test_each_format_reads_back_as_the_cameras_values(cubes, tmp_path, suffix, tolerance):
    assert main(["simulate", cubes, "-o", tmp_path / "images", "--format", suffix]) == 0
    for number, cube in enumerate(contenders.scenes(2)):
        image = rs.read_image(tmp_path / "images" / f"s{number}.{suffix}", encoding="linear")
        assert_allclose(image, rs.Camera.named("cie1964").observe(cube), atol=tolerance)


@pytest.mark.parametrize("suffix", ["tif", "png", "jpg"])
def test_a_raw_mosaic_is_one_channel(cubes, tmp_path, suffix):
    output = tmp_path / f"raw.{suffix}"
    options = ["--mosaic", "rggb", "--no-demosaic", "--photons", "500", "--bits", "8"]
    assert main(["simulate", cubes / "s0.npz", "-o", output, *options]) == 0
    image = rs.read_image(output, encoding="linear")
    assert image.shape[:2] == (12, 16)
    assert np.ptp(image, axis=2).max() == 0


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["cubes", "-o", "one.png"], "cannot share one image"),
        (["cubes/s0.npz", "-o", "one.gif"], "must end in"),
        (["cubes/s0.npz", "-o", "old.png"], "--force"),
        (["cubes/s0.npz", "-o", "one.png", "--mosaic", "RGB"], "unknown mosaic"),
        (["bare.npy", "-o", "one.png"], "--cube-wavelengths"),
    ],
)
def test_errors_take_one_line_and_write_nothing(
    cubes, tmp_path, monkeypatch, capsys, words, message
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "old.png").write_text("mine")
    np.save("bare.npy", contenders.scenes(1)[0])
    before = set(tmp_path.iterdir())
    assert main(["simulate", *words]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert set(tmp_path.iterdir()) == before
    assert (tmp_path / "old.png").read_text() == "mine"
