"""Files from each format version still give their answers. A failure calls for a migration."""

from pathlib import Path

import numpy as np
import pytest

import respectra as rs
from respectra.interop.c_api import Status, library
from respectra.interop.export import EXPORT_VERSION
from respectra.runtime.model_file import FORMAT_VERSION
from tests.support.assertions import assert_precise
from tests.support.embedding import c_predict, loaded


def each_stored(kind, latest):
    cases = []
    for version in range(1, latest + 1):
        with np.load(Path(__file__).parent / f"{kind}-{version}.npz") as stored:
            for name in (key.removesuffix(".spectra") for key in stored if "." in key):
                parts = stored[name].tobytes(), stored["pixels"], stored[f"{name}.spectra"]
                cases.append(pytest.param(*parts, id=f"{version}-{name}"))
    return pytest.mark.parametrize(("content", "pixels", "expected"), cases)


@each_stored("saved", FORMAT_VERSION)
def test_saved_models_open(content, pixels, expected, tmp_path):
    (tmp_path / "model.npz").write_bytes(content)
    model = rs.load(tmp_path / "model.npz")
    if isinstance(getattr(model, "innermost", model), rs.HSCNNR):
        pytest.importorskip("torch")
    assert_precise(model.predict(pixels), expected, 2e-4)
    assert_precise(model.predict(pixels, return_uncertainty=True)[0], expected, 2e-4)


@each_stored("exported", EXPORT_VERSION)
def test_exported_models_run(content, pixels, expected):
    out = np.zeros_like(expected)
    with loaded(content) as (status, address):
        assert status == Status.OK, library.respectra_last_error()
        assert c_predict(address, pixels, out) == Status.OK
    assert_precise(out, expected, 2e-4)
