import json
import re
import shutil
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import respectra as rs
from respectra.cli import main
from respectra.evaluation import contenders as adapters
from respectra.evaluation import mondrian, thesis
from respectra.evaluation.cameras import SWAPPED_CAMERAS, THESIS_CAMERAS
from respectra.evaluation.reporting import document, figures
from respectra.evaluation.trials import prepare
from tests.support import contenders, synthetic

PAGES = [Path(__file__).parents[2] / "docs" / name for name in ("accuracy.md", "methods.md")]
OWN = "tests.support.contenders:"


@pytest.fixture(autouse=True)
def _quick(tmp_path, monkeypatch):
    """In an empty folder, with small Mondrians, and without the time that pictures take."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(mondrian, "_SIZE", (8, 8))
    for name in ("error_maps", "spectra", "accuracy_against_speed"):
        monkeypatch.setattr(figures, name, lambda _: b"")


@pytest.fixture
def cubes(tmp_path):
    return contenders.write_scenes(tmp_path / "cubes")


@pytest.fixture
def rit(tmp_path):
    """Generated cameras, under the names and in the layout of the RIT database."""
    lines = []
    for number, name in enumerate(dict.fromkeys(THESIS_CAMERAS + SWAPPED_CAMERAS)):
        curves = synthetic.camera(bands=33).sensitivities.T ** (1 + number / 20)
        lines += [name, *("\t".join(map(str, curve)) for curve in curves)]
    (tmp_path / "rit.txt").write_text("\n".join(lines))
    return tmp_path / "rit.txt"


def saved_tables():
    return json.loads(Path("results/results.json").read_text())["tables"]


def test_files_in_icvls_layout_score_as_their_arrays(tmp_path, capsys):
    arrays = contenders.write_icvl_scenes(tmp_path / "ICVL")
    assert main(["evaluate", "ICVL", "-m", "lr,loss=ls", "-m", "pr,order=2"]) == 0
    expected = rs.evaluation.cross_validate({"pr": rs.PolynomialRegression(2)}, arrays)
    found = saved_tables()["accuracy"]["rows"]["pr,order=2"]
    assert found == pytest.approx(expected.tables["accuracy"].rows["pr"], 1e-4)
    assert f"{found['MRAE %']:.2f}" in capsys.readouterr().out


def test_a_users_module_runs_every_protocol(cubes, rit):
    Path("my_ridge.py").write_text("from sklearn.linear_model import Ridge\n")
    protocols = ["accuracy", "exposure", "colour", "quartiles", "cameras", "swap", "mondrian"]
    words = ["-m", "my_ridge:Ridge,alpha=1e-4", "--cameras", "cie1931", f"{rit}:Nikon D90"]
    assert main(["evaluate", cubes, *words, "--protocol", *protocols]) == 0
    tables = saved_tables()
    assert tables.keys() >= set(protocols)
    assert list(tables["cameras"]["rows"]["my_ridge:Ridge,alpha=1e-4"]) == ["cie1931", "Nikon D90"]


def test_the_order_sweep_begins_with_linear_regression(cubes):
    swept = rs.evaluation.sweep_orders(cubes, [1, 3]).tables["orders"].rows["PR (LS)"]
    linear = rs.evaluation.cross_validate("lr,loss=ls", cubes, splits="single")
    assert swept["1"] == pytest.approx(100 * linear.mean(), 0.01)
    assert swept["3"] != swept["1"]


def test_a_failing_method_is_reported_and_the_rest_are_saved(cubes, capsys):
    assert main(["evaluate", cubes, "-m", f"{OWN}Broken", "-m", f"{OWN}LeastSquares"]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert "Broken failed on cubes: RuntimeError: no luck" in line
    assert saved_tables()["accuracy"]["rows"][f"{OWN}LeastSquares"]["MRAE %"] > 0


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["-m", "nope"], "no method 'nope'"),
        (["-m", "pr,degree=3"], "no option 'degree'"),
        (["-m", "json:nothing"], "has no 'nothing'"),
        (["-m", "lr", "--protocol", "swap"], "--cameras"),
        (["-m", "lr", "-o", "mine"], "--force"),
        (["-m", "lr", "--update", "mine/report.html"], "marks no table"),
        (["-m", "lr", "--thesis"], "its own methods"),
    ],
)
def test_errors_take_one_line_and_write_nothing(cubes, capsys, words, message):
    Path("mine").mkdir()
    Path("mine/report.html").write_text("mine")
    assert main(["evaluate", cubes, *words]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert not Path("results").exists()
    assert Path("mine/report.html").read_text() == "mine"


def test_every_method_of_the_thesis_plan_can_be_built(cubes, rit):
    pytest.importorskip("torch")
    setup = prepare(cubes)
    plans = [thesis.plan([setup], rit, full) for full in (False, True)]
    trials = [trial for plan in plans for study in plan for trial in study.trials]
    methods = {trial.method.source: trial.method for trial in trials}
    assert all(isinstance(m.build(setup.camera, 0), rs.Model) for m in methods.values())


def test_the_thesis_plan_fits_each_model_once_and_fills_the_docs(tmp_path, rit, monkeypatch):
    contenders.write_icvl_scenes(tmp_path / "cave", size=(6, 8))
    contenders.write_scenes(tmp_path / "nus" / "train", 4, (40, 1))
    contenders.write_scenes(tmp_path / "nus" / "test", 2, (40, 1))
    fits = Counter()

    def build(method, camera, seed):
        """Every method is linear regression here, since real ones would take minutes."""
        model = rs.LinearRegression(loss="ls", penalty=1e-9, camera=camera)
        model.source = method.source
        return model

    def fit(model, camera, train, validation, real=adapters.fit):
        fits[model.source, camera, np.concatenate(train + validation).tobytes()] += 1
        real(model, camera, train, validation)

    monkeypatch.setattr(adapters.Method, "build", build)
    monkeypatch.setattr(adapters, "fit", fit)
    pages = [Path(shutil.copy(page, page.name)) for page in PAGES]
    words = ["--thesis", "--splits", "single", "--rit", rit, *(f"--update={p}" for p in pages)]
    assert main(["evaluate", "cave", "nus", *words, "--pixels", thesis.SWEEP_PIXELS]) == 0
    tables = saved_tables()
    assert sorted(tables) == sorted(name for p in pages for name in document.marked_tables(p))
    for page, original in zip(pages, PAGES, strict=True):
        before, after = (
            re.findall(r"table: .*?end of", p.read_text("utf-8"), re.S) for p in (original, page)
        )
        assert all(new != old for old, new in zip(before, after, strict=True))
    assert all(cells for table in tables.values() for cells in table["rows"].values())
    assert set(fits.values()) == {1}
