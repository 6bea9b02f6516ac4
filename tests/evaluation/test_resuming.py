import importlib
import os
import sys

import numpy as np
import pytest

import respectra as rs
from respectra import evaluation as ev
from respectra.evaluation.results import Results
from tests.support import contenders, synthetic
from tests.support.contenders import FITS, WAVELENGTHS, LeastSquares


@pytest.fixture
def fits(tmp_path, monkeypatch):
    """Runs an evaluation that is kept in one folder, and says how many fits it made."""
    monkeypatch.setattr(Results, "save", lambda *_: None)
    cubes = contenders.write_scenes(tmp_path / "cubes")

    def run(method=LeastSquares, scenes=cubes, **settings):
        FITS.clear()
        settings = {"camera": synthetic.camera(), "folder": tmp_path / "out"} | settings
        run.results = ev.cross_validate({"m": method}, scenes, **settings)
        return len(FITS)

    return run


def test_an_interrupted_run_resumes(fits, monkeypatch):
    fit = LeastSquares.fit

    def interrupted(*arguments):
        if len(FITS) == 3:
            raise KeyboardInterrupt
        fit(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(LeastSquares, "fit", interrupted)
        with pytest.raises(KeyboardInterrupt):
            fits(keep_going=True)
    assert fits() == 1
    resumed = fits.results.tables
    assert fits() == 0
    assert fits(resume=False) == 4
    assert fits.results.tables == resumed


@pytest.mark.parametrize(
    "change",
    [
        {"method": LeastSquares(1.5)},
        {"border": 1},
        {"pixels": 50},
        {"random_state": 1},
        {"camera": synthetic.camera(4)},
        {"wavelengths": WAVELENGTHS[1:]},
    ],
)
def test_other_settings_are_never_resumed(fits, change):
    assert fits(LeastSquares()) == 4
    assert fits(**{"method": LeastSquares()} | change) == 4
    assert fits(LeastSquares()) == 0


def test_other_data_is_never_resumed(fits, tmp_path):
    for number, cube in enumerate(cubes := contenders.scenes()):
        rs.write_cube(tmp_path / f"e{number}.hdr", cube, WAVELENGTHS)
    headers = sorted(tmp_path.glob("*.hdr"))
    assert [fits(scenes=scenes) for scenes in (headers, headers, cubes, cubes)] == [4, 0, 4, 0]
    data = next(path for path in tmp_path.glob("e3*") if path.suffix != ".hdr")
    before = data.stat()
    data.write_bytes((np.fromfile(data, np.float32) / 2).tobytes())
    os.utime(data, ns=(before.st_atime_ns, before.st_mtime_ns))
    cubes[3][0, 0, 0] /= 2
    assert [fits(scenes=scenes) for scenes in (headers, cubes)] == [4, 4]


def test_edited_code_is_never_resumed(fits, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "my_gain.py").write_text("GAIN = 1\n")
    (tmp_path / "my_method.py").write_text(
        "from my_gain import GAIN\nfrom tests.support.contenders import LeastSquares\n"
        "def make(): return LeastSquares(GAIN)\n"
    )
    importlib.invalidate_caches()
    try:
        assert [fits("my_method:make"), fits("my_method:make")] == [4, 0]
        (tmp_path / "my_gain.py").write_text("GAIN = 2\n")
        assert fits("my_method:make") == 4
        monkeypatch.setattr("respectra.evaluation.trials.package_digest", lambda: "next release")
        assert fits("my_method:make") == 4
    finally:
        del sys.modules["my_method"], sys.modules["my_gain"]


def test_what_cannot_be_identified_is_never_resumed(fits):
    assert [fits(lambda: LeastSquares()) for _ in range(2)] == [4, 4]


def test_a_damaged_outcome_is_made_again(fits, tmp_path):
    fits()
    next((tmp_path / "out" / "trials").iterdir()).write_text('{"scenes": {')
    assert fits() == 1
