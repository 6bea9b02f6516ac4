import json

import numpy as np

import respectra as rs
from tests.support import synthetic
from tests.support.files import GRID, cube
from tests.support.photos import linear_model


def test_the_build(terminal):
    assert json.loads(terminal.succeeds("info --json"))["instruction_set"] == rs.instruction_set()


def test_each_kind_of_file(terminal, pixels):
    rs.write_cube("cube.npz", cube(), GRID, quantity="radiance")
    linear_model().save("model.npz")
    np.savez("camera.npz", filters=synthetic.camera().sensitivities, bands=GRID)
    output = terminal.succeeds("info --json cube.npz model.npz camera.npz photo.png default")
    of_cube, model, camera, photo, default = map(json.loads, output.splitlines())
    assert (of_cube["rows"], of_cube["columns"], of_cube["wavelengths"]) == (5, 7, GRID.tolist())
    assert (model["method"], model["quantity"]) == ("LinearRegression", "radiance")
    assert camera["peaks_in_nm"] == [610, 530, 450]
    assert (photo["kind"], photo["columns"]) == ("photo", 17)
    assert (default["input"], default["quantity"]) == ("sRGB", "reflectance")


def test_a_bad_file_does_not_hide_the_rest_and_text_stays_text(terminal):
    rs.write_cube("cube.npy", cube(), GRID, camera="\x1b[2Jcamera")
    code, output, errors = terminal("info absent.hdr cube.npy")
    assert (code, errors.count("\n")) == (1, 1)
    assert "400-700 nm in steps of 10" in output
    assert "\x1b" not in output
