import contextlib
import io
import json
import subprocess
import sys
import zipfile

import numpy as np
import pytest

import respectra as rs
from tests.support import synthetic
from tests.support.programs import random_pixels, random_program


@pytest.fixture
def saved(tmp_path):
    model = rs.Model(camera=synthetic.camera())._adopt(random_program("layered-lattice"))
    model.save(tmp_path / "model.npz")
    return tmp_path / "model.npz"


def rewrite(path, change):
    arrays = dict(np.load(path))
    document = json.loads(arrays["metadata"].tobytes())
    change(document, arrays)
    np.savez(path, **arrays | {"metadata": np.frombuffer(json.dumps(document).encode(), np.uint8)})


def lattice_of(document):
    return document["model"]["state"]["program_"]["state"]["stages"]["tuple"][0]["state"]


def test_the_name_is_used_as_given(saved):
    rs.load(saved).save(saved.with_name("copy.model"))
    assert sorted(path.name for path in saved.parent.iterdir()) == ["copy.model", "model.npz"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda document, _: document.update(version=2), "upgrade respectra"),
        (lambda document, _: document["model"].update({"class": "Popen"}), "does not define"),
        (lambda document, _: document.update(model=3), "no fitted model"),
        (lambda document, _: lattice_of(document).update(cells=9), "table must have shape"),
        (lambda _, arrays: arrays["array0"].fill(np.nan), "must be finite"),
        (lambda _, arrays: arrays.update(array0=np.array([print], object)), "damaged"),
        (lambda _, arrays: arrays.pop("array2"), "damaged"),
    ],
)
def test_inconsistent_files_are_refused(saved, change, message):
    rewrite(saved, change)
    with pytest.raises(ValueError, match=message):
        rs.load(saved)


def test_an_array_that_claims_terabytes_is_refused(tmp_path):
    header = io.BytesIO()
    claim = {"descr": "|u1", "fortran_order": False, "shape": (2**42,)}
    np.lib.format.write_array_header_1_0(header, claim)
    with zipfile.ZipFile(tmp_path / "model.npz", "w") as archive:
        archive.writestr("metadata.npy", header.getvalue())
    with pytest.raises(ValueError, match="not the size that it claims"):
        rs.load(tmp_path / "model.npz")


def test_damaged_bytes_give_one_line_or_the_same_model(saved):
    whole, pixels, random = saved.read_bytes(), random_pixels(20), np.random.default_rng(0)
    expected, messages = rs.load(saved).predict(pixels), []
    for trial in range(300):
        damaged = bytearray(whole[: random.integers(len(whole))] if trial % 5 == 0 else whole)
        damaged[random.integers(-600, 600) % len(damaged)] ^= 1 << random.integers(8)
        saved.write_bytes(damaged)
        try:
            np.testing.assert_array_equal(rs.load(saved).predict(pixels), expected)
        except ValueError as error:
            messages.append(str(error))
    assert len(messages) > 100
    assert all("damaged" in message and "\n" not in message for message in messages)


def test_a_failed_save_leaves_the_old_file(saved, monkeypatch):
    def fill_the_disk(file, **arrays):
        file.write(b"half")
        raise OSError("No space left on device")

    before = saved.read_bytes()
    monkeypatch.setattr(np, "savez", fill_the_disk)
    with contextlib.suppress(OSError):
        rs.load(saved).save(saved)
    assert (list(saved.parent.iterdir()), saved.read_bytes()) == ([saved], before)


def test_load_and_predict_import_nothing_heavy(saved):
    script = (
        "import sys, respectra as rs; rs.load(sys.argv[1]).predict([.1, .2, .3]);"
        "rs.reconstruct([.1, .2, .3]); print(*sys.modules)"
    )
    modules = subprocess.check_output([sys.executable, "-c", script, saved], text=True).split()
    assert not {"scipy", "sklearn", "faiss", "colour", "torch", "h5py", "PIL"} & set(modules)
