"""The programs in examples/c, which .ci/c-api builds against the installed package."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import respectra as rs
from tests.support.embedding import model_of
from tests.support.programs import KINDS, random_program

BUILD = os.environ.get("RESPECTRA_EXAMPLES")
pytestmark = pytest.mark.skipif(not BUILD, reason=".ci/c-api builds the examples and runs these")


def run(name, *arguments, data=b""):
    command = [Path(BUILD, name), *map(str, arguments)]
    return subprocess.run(command, input=data, capture_output=True, env={}, timeout=120)


def test_one_colour(tmp_path):
    model = rs.default_model()
    rs.export(model, tmp_path / "model.rsm")
    result = run("spectrum", tmp_path / "model.rsm", 200, 60, 40)
    assert (result.returncode, result.stderr) == (0, b"")
    wavelengths, spectrum = np.loadtxt(result.stdout.splitlines(), np.float32).T
    assert_array_equal(wavelengths, model.wavelengths)
    assert_array_equal(spectrum, model.predict(np.uint8([200, 60, 40])))


@pytest.mark.parametrize("kind", KINDS)
def test_frames(kind, tmp_path):
    model = model_of(random_program(kind))
    rs.export(model, tmp_path / "model.rsm")
    video = np.random.default_rng(0).integers(0, 256, (3, 37, 53, 4), np.uint8)
    result = run("frames", tmp_path / "model.rsm", 37, 53, data=video.tobytes())
    assert (result.returncode, result.stderr) == (0, b"")
    planes = np.frombuffer(result.stdout, np.float32).reshape(3, 31, 37, 53)
    assert_array_equal(
        np.moveaxis(planes, 1, -1), model.predict(video[..., 2::-1], encoding="srgb")
    )


def test_a_failure_is_one_line_and_leaks_nothing(regression, tmp_path):
    rs.export(regression, tmp_path / "camera.rsm")
    (tmp_path / "short.rsm").write_bytes((tmp_path / "camera.rsm").read_bytes()[:-100])
    for name, cause in [("camera", b"encoding"), ("short", b"damaged"), ("absent", b"cannot read")]:
        result = run("spectrum", tmp_path / f"{name}.rsm", 1, 2, 3)
        assert (result.returncode, result.stderr.count(b"\n")) == (1, 1)
        assert cause in result.stderr
