import ctypes
import re
import zlib
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import respectra as rs
from respectra.interop import c_api, export
from respectra.interop.c_api import Status, handle_of, library
from tests.contracts.case import all_cases
from tests.support.embedding import Blurring, Image, c_predict, loaded, model_of
from tests.support.programs import random_program

HEADER = (Path(__file__).parents[2] / "cpp/include/respectra/respectra.h").read_text()


def refusal(source):
    with loaded(source) as (status, address):
        assert address is None
        return status, library.respectra_last_error().decode()


def spectra_for(image, dtype=np.float32, bands=31):
    return np.zeros((*image.shape[:2], bands), dtype)


def test_constants_match_the_header():
    defined = {name: int(n) for name, n in re.findall(r"RESPECTRA_(\w+) = (\d+)", HEADER)}
    twins = {status.name: status.value for status in Status}
    twins |= {name.upper(): code for name, code in c_api.ELEMENT_TYPES.items()}
    twins |= {name: getattr(c_api, name) for name in ("DEFAULT_ENCODING", "LINEAR", "SRGB")}
    assert defined == twins
    assert (
        ctypes.CFUNCTYPE(ctypes.c_char_p)(("respectra_version", library))().decode()
        == rs.__version__
    )


@pytest.mark.parametrize("case", all_cases(), ids=lambda case: case.name)
def test_every_model_gives_the_same_bits_or_is_refused(case, image, tmp_path):
    model, path = case.fitted(), tmp_path / "model.rsm"
    try:
        rs.export(model, path)
    except ValueError as error:
        assert "more than the pixel" in str(error)  # noqa: PT017
        assert not model.per_pixel or model.program.stages[0].previous
        assert not path.exists()
        return
    out = spectra_for(image)
    with loaded(path) as (_, address):
        assert c_predict(address, image, out, **model.image_options(image)) == Status.OK
    assert_array_equal(out, model.predict(image))


@pytest.mark.parametrize("stored", [np.uint8, np.uint16, np.float16, np.float32, np.float64])
@pytest.mark.parametrize("encoding", [None, "linear", "srgb"])
def test_types_encodings_and_strides(photo, stored, encoding, instruction_set):
    model = rs.default_model()
    pixels = photo if stored is np.uint8 else photo / 255 * {np.uint16: 65535}.get(stored, 1)
    pixels = pixels.astype(stored)[::-1, ::2, ::-1]
    code = {None: c_api.DEFAULT_ENCODING, "linear": c_api.LINEAR, "srgb": c_api.SRGB}[encoding]
    for dtype in (np.float16, np.float32, np.float64):
        planes = np.zeros((31, *pixels.shape[:2]), dtype).transpose(1, 2, 0)
        assert c_predict(handle_of(model).address, pixels, planes, encoding=code) == Status.OK
        assert_array_equal(planes, model.predict(pixels, encoding=encoding, dtype=dtype))


def test_mistakes_have_their_own_status(regression, scene_net, image, photo):
    address, out = handle_of(regression).address, spectra_for(image)
    huge, nowhere = Image.of(image), Image.of(image)
    huge.strides[0], nowhere.data = 2**62, None
    assert c_predict(None, image, out) == Status.INVALID_ARGUMENT
    assert c_predict(address, huge, out) == Status.INVALID_ARGUMENT
    assert c_predict(address, nowhere, out) == Status.INVALID_ARGUMENT
    assert c_predict(address, image, out.astype(np.uint8)) == Status.INVALID_ARGUMENT
    assert c_predict(address, image, out, threads=-1) == Status.INVALID_ARGUMENT
    assert c_predict(address, image, out, encoding=3) == Status.INVALID_ARGUMENT
    assert c_predict(address, out[..., :3], out) == Status.OVERLAP
    assert c_predict(address, photo, out) == Status.NEEDS_ENCODING
    assert c_predict(handle_of(scene_net).address, image, out) == Status.NEEDS_LEVEL
    assert c_predict(address, image[1:], out) == Status.WRONG_SHAPE
    assert c_predict(address, image, out[..., 1:]) == Status.WRONG_SHAPE
    assert b"3 channels to 31 bands" in library.respectra_last_error()
    assert c_predict(address, image[:0], out[:0]) == Status.OK
    assert not out.any()


def test_what_is_not_a_model_is_refused(regression, tmp_path):
    regression.save(tmp_path / "saved.npz")
    status, message = refusal(tmp_path / "saved.npz")
    assert (status, "respectra.export" in message) == (Status.DAMAGED_MODEL, True)
    status, message = refusal(tmp_path / "absent")
    assert (status, "absent" in message) == (Status.UNREADABLE_FILE, True)
    assert refusal(tmp_path)[0] == Status.UNREADABLE_FILE
    (tmp_path / "empty").touch()
    assert refusal(tmp_path / "empty")[0] == Status.DAMAGED_MODEL


def test_any_cut_or_changed_byte_is_noticed():
    data = export.exported_bytes(model_of(random_program("polynomial", bands=4)))
    for at in [*range(0, len(data), 37), len(data) - 1]:
        assert refusal(data[:at])[0] == Status.DAMAGED_MODEL
        changed = data[:at] + bytes([data[at] ^ 16]) + data[at + 1 :]
        assert refusal(changed)[0] == Status.DAMAGED_MODEL
    assert zlib.adler32(data[:-4]) == int.from_bytes(data[-4:], "little")


def test_a_later_format_is_named(regression, monkeypatch):
    monkeypatch.setattr(export, "EXPORT_VERSION", 99)
    status, message = refusal(export.exported_bytes(regression))
    assert (status, "format 99" in message) == (Status.UNSUPPORTED_MODEL, True)


def test_export_refuses_what_it_cannot_write(tmp_path):
    with pytest.raises(ValueError, match="more than the pixel"):
        rs.export(Blurring(), tmp_path / "model.rsm")
    with pytest.raises(ValueError, match="not fitted"):
        rs.export(rs.LinearRegression(), tmp_path / "model.rsm")
    with pytest.raises(TypeError, match=r"not \w+Path"):
        rs.export(tmp_path, rs.default_model())
