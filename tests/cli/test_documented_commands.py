"""Every command line in the manual runs, on generated files of the names that it uses."""

import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import respectra as rs
from respectra.cli import build_parser, main
from respectra.evaluation import mondrian
from respectra.optics.standards import colour_checker
from tests.support import contenders, photos

PAGES = sorted((Path(__file__).parents[2] / "docs").glob("*.md"))
TEXT = "".join(page.read_text("utf-8") for page in PAGES).replace("\\\n", "")
COMMANDS = [
    *re.findall(r"^respectra (.*)", TEXT, re.MULTILINE),
    *re.findall(r"`respectra ([^`]* -o [^`]*)`", TEXT),
]
# These need a cluster or real data sets. Other tests run them on their own.
PARSED_ONLY = {"--scheduler", "--thesis"}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("documented")
    camera = rs.Camera.named("nikon-d5100").resample(contenders.WAVELENGTHS)
    table = np.c_[camera.wavelengths, camera.sensitivities]
    np.savetxt(folder / "nikon.csv", table, delimiter=",", header="nm,R,G,B", comments="")
    measured, chart = colour_checker()
    patches = rs.default_model().camera.observe(chart[:, np.isin(measured, camera.wavelengths)])
    np.savetxt(folder / "patches.csv", patches, delimiter=",")
    (folder / "photos").mkdir()
    (folder / "cubes").mkdir()
    for number, scene in enumerate(contenders.scenes()):
        scene = 0.9 * scene / scene.max()
        cube = rs.Cube(scene, camera.wavelengths, "reflectance")
        rs.write_cube(folder / "cubes" / f"s{number}.npz", cube)
        image = Image.fromarray(np.rint(255 * camera.observe(scene)).astype(np.uint8))
        image.save(folder / "photos" / f"s{number}.png")
    for name in ("photo.jpg", "ARAD_1K_0912.jpg"):
        image.save(folder / name)
    for name in ("scene.mat", "cube.hdr"):
        rs.write_cube(folder / name, cube)
    photos.save_dng(folder / "shot.dng", (0.1, 0.2, 0.15))
    photos.linear_model().save(folder / "model.npz")
    return folder


@pytest.mark.usefixtures("brief_training")
@pytest.mark.parametrize("command", COMMANDS)
def test_a_documented_command_runs(command, files, tmp_path, monkeypatch):
    words = shlex.split(command, comments=True)
    build_parser(words[0]).parse_args(words)
    if PARSED_ONLY.intersection(words):
        return
    if "shot.dng" in words:
        pytest.importorskip("rawpy")
    monkeypatch.setattr(mondrian, "_SIZE", (8, 8))
    monkeypatch.chdir(shutil.copytree(files, tmp_path / "work"))
    output = Path(words[words.index("-o") + 1] if "-o" in words else words[-1])
    assert output.resolve().is_relative_to(tmp_path)
    if output.is_dir():
        shutil.rmtree(output)
    for old in (output, output.with_suffix(".img")):
        old.unlink(missing_ok=True)
    assert main(words) == 0
    assert output.exists()
