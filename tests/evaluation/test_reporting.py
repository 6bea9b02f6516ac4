import csv
import json
import re

import numpy as np
import pytest

from respectra import evaluation as ev
from respectra.evaluation.reporting import document
from respectra.evaluation.tables import MRAE, Table
from tests.support import contenders, synthetic
from tests.support.contenders import Constant, LeastSquares

ODD = r"=<b>$\x$|_a"


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("results")
    methods, cubes = {ODD: LeastSquares, "void": Constant(np.nan)}, contenders.scenes()
    return folder, ev.cross_validate(methods, cubes, camera=synthetic.camera(), folder=folder)


def test_csv_has_every_scene_and_no_formula(saved):
    folder, results = saved
    with (folder / "scores.csv").open(encoding="utf-8-sig") as file:
        rows = [row for row in csv.DictReader(file) if row["method"] == f"'{ODD}"]
    assert sorted(float(row["mrae"]) for row in rows) == sorted(results.values(method=ODD))


def test_json_is_strict_and_keeps_nan_visible(saved):
    folder, results = saved
    found = json.loads((folder / "results.json").read_text(), parse_constant=pytest.fail)
    rows = found["tables"]["accuracy"]["rows"]
    assert rows[ODD] == results.tables["accuracy"].rows[ODD]
    assert rows["void"]["MRAE %"] == "nan"


def test_the_report_is_self_contained_and_keeps_text_as_text(saved):
    page = (saved[0] / "report.html").read_text(encoding="utf-8")
    assert "<b>" not in page
    assert "=&lt;b&gt;" in page
    pictures = re.findall(r'<img alt="(.*?)"', page)
    assert pictures == ["Accuracy against speed", "Error maps", "Spectra"]
    links = re.findall(r'(?:src|href)="(.*?)"', page)
    assert all(link.startswith(("#", "data:")) for link in links)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_page_keeps_its_prose(tmp_path, newline):
    def page(body):
        blocks = f"<!-- table: a -->\n{body}<!-- end of table -->\nmid\n<!-- table: b -->\nold\n"
        return f"before\n{blocks}<!-- end of table -->\nafter".replace("\n", newline).encode()

    path, table = tmp_path / "page.md", Table("a", "Title", "Note.")
    table.put("x|y", "MRAE", 1.0, MRAE)
    table.put("z", "MRAE", 2.0, MRAE)
    path.write_bytes(page("stale\n"))
    document.update(path, table)
    rows = "|  | MRAE |\n| --- | ---: |\n| x\\|y | **1.00** |\n| z | 2.00 |"
    assert path.read_bytes() == page(f"\n**Title.** Note.\n\n{rows}\n\n")
    path.write_bytes(page("").replace(b"<!-- end of table -->", b"", 1))
    with pytest.raises(ValueError, match="needs an"):
        document.marked_tables(path)
