import json

import h5py
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import savemat

import respectra as rs
from tests.support import synthetic
from tests.support.files import GRID, refused, save_mat73

CURVES = np.round(synthetic.camera().sensitivities * 8 + 0.001, 4)
ROWS = np.column_stack([GRID, CURVES])
HEADER = "wavelength,R,G,B\n"


def lines(rows=ROWS, template=None):
    return "".join(
        (template.format(*row) if template else ",".join(f"{value:g}" for value in row)) + "\n"
        for row in rows
    )


def numbered(start):
    return lines(np.column_stack([np.arange(31) + start, ROWS]))


BODY = lines()
BGR = lines(ROWS[:, [0, 3, 2, 1]])
TWO_GREENS = lines(ROWS[:, [0, 1, 2, 2, 3]] + [0, 0, 0.001, -0.001, 0])
ACROSS = "".join(f"{name},{lines([row])}" for name, row in zip(("nm", *"RGB"), ROWS.T, strict=True))
TABLES = {
    "plain": HEADER + BODY,
    "comments and no header": "#Camera: X, 2020\n# ISO 100,200\n" + BODY,
    "header in a comment": "# nm,red,blue,green\n" + lines(ROWS[:, [0, 1, 3, 2]]),
    "two greens": "Wavelength[nm],R,G1,G2,B\n" + TWO_GREENS,
    "Gr and Gb": "nm,R,Gr,Gb,B\n" + TWO_GREENS,
    "semicolons": (HEADER + BODY).replace(",", ";").replace(".", ","),
    "semicolons and no header": BODY.replace(",", ";").replace(".", ","),
    "sep line": "sep=;\n" + (HEADER + BODY).replace(",", ";"),
    "quoted commas": HEADER
    + lines(template='"{}";"{}";"{}";"{}"').replace(".", ",").replace(";", ","),
    "tabs": (HEADER + BODY).replace(",", "\t"),
    "tabs and commas": (HEADER + BODY).replace(",", "\t").replace(".", ","),
    "spaces": "Wavelength (nm)  G  R  B\n" + lines(ROWS[:, [0, 2, 1, 3]], "  {:6} {:9} {:9} {:9}"),
    "padded": (HEADER + BODY).replace(",", " , "),
    "titles": "Nikon D7000,,,\nMeasured,2020,,\n2021\n,,,\n" + HEADER + BODY,
    "units row": "lambda,G,R,B\nnm,a.u.,a.u.,a.u.\n" + lines(ROWS[:, [0, 2, 1, 3]]),
    "footer": HEADER + BODY + ",,,\nTotal,3.1,4.1,5.9\nSource: our lab\n",
    "blank lines": (HEADER + BODY).replace("\n", "\n\n"),
    "repeated header": HEADER + lines(ROWS[:9]) + HEADER + lines(ROWS[9:]),
    "trailing columns": (HEADER + BODY).replace("\n", ",,,\n"),
    "leading column": ",wavelength,R,G,B\n" + lines(template=",{},{},{},{}"),
    "notes column": "wavelength,R,G,B,note\n" + BODY.replace("\n", ",checked\n", 2),
    "pandas index": "," + HEADER + numbered(0),
    "R row names": HEADER + numbered(1),
    "descending": HEADER + lines(ROWS[::-1]),
    "shuffled": lines(np.random.default_rng(0).permutation(ROWS)),
    "repeated row": HEADER + BODY + lines(ROWS[-1:]),
    "micrometres": "λ (µm),R,G,B\n" + lines(ROWS / [1000, 1, 1, 1]),
    "unlabelled micrometres": lines(ROWS / [1000, 1, 1, 1]),
    "units in cells": HEADER + lines(template="{} nm,{},{},{}"),
    "percent signs": HEADER + lines(template="{},{:.2%},{:.2%},{:.2%}"),
    "exponents": HEADER + lines(template="{:.5E},{:.5E},{:.5E},{:.5E}"),
    "BGR": "Wavelength,Blue QE,Green QE,Red QE\n" + BGR,
    "unlabelled BGR": BGR,
    "wavelength last": "R,G,B,wavelength\n" + lines(ROWS[:, [1, 2, 3, 0]]),
    "wavelength for each": "nm,R,nm,G,nm,B\n" + lines(ROWS[:, [0, 1, 0, 2, 0, 3]]),
    "across": ACROSS,
    "across with totals": ACROSS + "Total," + lines([CURVES.sum(axis=1)]),
    "numbered columns": ",0,1,2\n" + BODY,
    "full-width digits": HEADER + BODY.replace("0.", "\uff10\uff0e"),
    "across without names": lines(ROWS.T),
}


def saved(folder, text, encoding="utf-8", newline="\n"):
    (folder / "camera.csv").write_text(text, encoding, newline=newline)
    return folder / "camera.csv"


def assert_is_the_camera(camera):
    assert_array_equal(camera.wavelengths, GRID)
    assert_allclose(camera.sensitivities, CURVES, atol=1e-9)


@pytest.mark.parametrize("form", TABLES)
def test_tables(tmp_path, form):
    assert_is_the_camera(rs.read_camera(saved(tmp_path, TABLES[form])))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\r\n", "\r"])
@pytest.mark.parametrize("title", ["", "Wellenlänge in µm,Rot,Grün,Blau\n"])
def test_saved_on_windows(tmp_path, encoding, newline, title):
    assert_is_the_camera(rs.read_camera(saved(tmp_path, title + BODY, encoding, newline)))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (
            HEADER + lines(ROWS[:4]) + "440,0.1,,0.3\n" + lines(ROWS[5:]),
            "line 6, column 3 is empty",
        ),
        (HEADER + "400,0.1,O.2,0.3\n" + lines(ROWS[1:]), "line 2, column 3 has 'O.2'"),
        (HEADER + "4OO,0.1,0.2,0.3\n" + lines(ROWS[1:]), "line 2, column 1"),
        (HEADER + BODY + "710,0.1", "line 33"),
        (HEADER + BODY + "710,#N/A,NaN,0\n", "line 33"),
        (HEADER + BODY + "710,0,1,0.2,0.3\n", "line 33 has more numbers"),
        (HEADER + BODY + "700,0.1,0.2,0.3\n", "700 nm twice"),
        (HEADER + BODY + "Another camera\n" + BODY, "line 33"),
        (HEADER + BODY.replace(".", ","), "decimal"),
        ("400\t1,234\n410\t2,345\n", "line 1.*decimals or thousands"),
        (HEADER + "#REF!,0.1,0.2,0.3\n" + lines(ROWS[1:]), "line 2, column 1"),
        (ACROSS.replace("nm,400,", "nm,,"), "line 2, column 2.*no wavelength"),
        (ACROSS.replace(",550,", ",55O,"), "column 17.*no wavelength"),
        (HEADER + lines(ROWS[:, :3]), "no values for B"),
        ('{"wavelength": [400, 410],\n}', "line 2 is not valid JSON"),
        (lines(CURVES), "no wavelengths"),
        (HEADER, "no table"),
        (HEADER + lines(ROWS[:1]), "two wavelengths"),
    ],
)
def test_unclear_tables_name_the_cause(tmp_path, text, cause):
    with refused(cause):
        rs.read_camera(saved(tmp_path, text))


@pytest.mark.parametrize(
    "text", ['400,"1,234.5"\n410,0.5', "400;1.234,5\n410;0,5", "400;1 234,5\n410;0,5"]
)
def test_thousands_separators(tmp_path, text):
    assert_array_equal(rs.read_illuminant(saved(tmp_path, text))[1], [1234.5, 0.5])


def test_options_settle_what_the_file_leaves_open(tmp_path):
    assert_is_the_camera(rs.read_camera(saved(tmp_path, lines(CURVES)), wavelengths=GRID))
    assert_is_the_camera(rs.read_camera(saved(tmp_path, TWO_GREENS), channels="RGGB"))
    as_stored = rs.read_camera(saved(tmp_path, BGR), channels="RGB")
    assert_array_equal(as_stored.sensitivities, CURVES[:, ::-1])


def test_other_channels_follow_red_green_and_blue(tmp_path):
    text = "nm,far red,B,G,R\n" + lines(np.column_stack([GRID, GRID / 1000, CURVES[:, ::-1]]))
    camera = rs.read_camera(saved(tmp_path, text))
    assert_allclose(camera.sensitivities, np.column_stack([CURVES, GRID / 1000]))


def test_json(tmp_path):
    samples = {f"{row[0]:g}": list(row[:0:-1]) for row in ROWS}
    data = {"index": {"main": list("BGR")}, "data": {"main": samples}}
    document = {"header": {"manufacturer": "Acme", "model": "One"}, "spectral_data": data}
    camera = rs.read_camera(saved(tmp_path, json.dumps(document), "utf-8-sig"))
    assert_is_the_camera(camera)
    assert camera.name == "Acme One"
    columns = dict(zip(("wavelength", "red", "green", "blue"), ROWS.T.tolist(), strict=True))
    assert_is_the_camera(rs.read_camera(saved(tmp_path, json.dumps(columns, sort_keys=True))))


@pytest.mark.parametrize("delimiter", ["\t", " ", ";"])
def test_rit_database(tmp_path, delimiter):
    curves = np.pad(CURVES, ((0, 2), (0, 0)))
    names = {"Canon 5DMarkII": 1, "Nikon D3": 2, "Nikon D3X": 3}
    text = "".join(f"{name}\n{lines(gain * curves.T)}" for name, gain in names.items())
    path = saved(tmp_path, text.replace(",", delimiter))
    for asked, gain in {"canon 5d mark ii": 1, "NIKON_D3": 2, "d3x": 3}.items():
        camera = rs.read_camera(path, asked)
        assert_allclose(camera.sensitivities, gain * curves)
        assert_array_equal(camera.wavelengths, np.arange(400, 721, 10))
    for asked in (None, "Leica"):
        with refused("name=.*Canon 5DMarkII, Nikon D3, Nikon D3X"):
            rs.read_camera(path, asked)


def save_hdf5(path, arrays):
    with h5py.File(path, "w") as file:
        file.update(arrays)


@pytest.mark.parametrize(
    "save",
    [
        savemat,
        save_hdf5,
        lambda path, a: np.savez(path, **a),
        lambda path, a: save_mat73(path, **a),
    ],
)
@pytest.mark.parametrize(
    "arrays",
    [
        {"filters": CURVES, "bands": GRID},
        {"CRF": CURVES.T, "F": GRID.astype(np.uint16)},
        {"S": CURVES[::-1], "wl": GRID[::-1] / 1000, "gain": np.ones(3)},
        {"b": CURVES[:, 2], "g": CURVES[:, 1], "r": CURVES[:, 0], "lambda": GRID},
        {"table": ROWS},
        {"table": ROWS.T},
    ],
)
def test_array_files(tmp_path, save, arrays):
    save(tmp_path / "camera.npz", arrays)
    assert_is_the_camera(rs.read_camera(tmp_path / "camera.npz"))


def test_a_fine_curve_is_integrated_and_not_extended(tmp_path):
    fine = np.arange(400.0, 701)
    camera = rs.read_camera(saved(tmp_path, lines(np.column_stack([fine, fine == 543, fine]))))
    assert_allclose(camera.resample(GRID).sensitivities[:, 0], (GRID == 540) / 10, atol=1e-12)
    with pytest.raises(ValueError, match="beyond"):
        camera.resample(GRID + 20)
    fallen = rs.read_camera(saved(tmp_path, lines(np.column_stack([fine, fine == 543]))))
    assert fallen.resample(GRID + 20).sensitivities[-1] == 0


def test_illuminants(tmp_path):
    path = saved(tmp_path, "nm,A,D65,FL2\n" + BODY)
    for name in ("d65", 1):
        assert_array_equal(rs.read_illuminant(path, name), (GRID, CURVES[:, 1]))
    with refused("3 illuminants.*A, D65, FL2"):
        rs.read_illuminant(path)
    spectrometer = "Integration time (usec): 10000\n>>>>>Begin<<<<<\n{}>>>>>End<<<<<\n"
    path = saved(tmp_path, spectrometer.format(lines(template="{}\t{}")))
    assert_array_equal(rs.read_illuminant(path), (GRID, CURVES[:, 0]))


def test_a_workbook_is_named_as_such(tmp_path):
    (tmp_path / "camera.xls").write_bytes(b"\xd0\xcf\x11\xe0" + bytes(99))
    with refused("CSV"):
        rs.read_camera(tmp_path / "camera.xls")
