import subprocess
import sys

import numpy as np

import respectra as rs
from respectra.optics.encodings import decode
from respectra.optics.illuminants import colour_science
from respectra.optics.standards import colour_checker
from tests.support import datasets

CODES = np.mgrid[0:256:15, 0:256:15, 0:256:15].reshape(3, -1).T.astype(np.uint8)


def test_it_says_what_it_gives():
    model = rs.default_model()
    assert (model.quantity, model.srgb) == ("reflectance", True)
    np.testing.assert_array_equal(model.wavelengths, np.arange(400, 701, 10))


def test_every_srgb_colour_comes_back_from_a_non_negative_spectrum():
    spectra = rs.reconstruct(CODES)
    assert spectra.min() >= 0
    colours = rs.default_model().camera.observe(spectra)
    np.testing.assert_allclose(colours, decode(CODES, "srgb"), atol=1e-5)


def test_colour_science_sees_the_same_colours_under_d65():
    colour, grid = colour_science(), rs.default_model().wavelengths
    observer = colour.MSDS_CMFS["CIE 1931 2 Degree Standard Observer"][grid]
    weights = observer * colour.SDS_ILLUMINANTS["D65"][grid][:, None]
    xyz = rs.reconstruct(CODES) @ weights / weights[:, 1].sum()
    seen = colour.XYZ_to_sRGB(xyz, apply_cctf_encoding=False)
    # The white point moves a little when the tables are cut to 400-700 nm.
    np.testing.assert_allclose(seen, decode(CODES, "srgb"), atol=5e-3)


def test_it_recovers_a_chart_that_it_never_saw():
    model, (wavelengths, patches) = rs.default_model(), colour_checker()
    truth = patches[:, np.isin(wavelengths, model.wavelengths)]
    assert rs.metrics.mrae(truth, model.predict(model.camera.observe(truth))) < 0.08


def test_it_recovers_scenes_that_it_never_saw(data_dir):
    truth = np.array([cube[4:-4:8, 4:-4:8] for cube in datasets.cave_cubes()])
    truth = truth[truth.mean(axis=-1) > 0.03]
    assert rs.metrics.mrae(truth, rs.reconstruct(rs.default_model().camera.observe(truth))) < 0.17


def test_changing_one_copy_leaves_the_others_alone():
    rs.default_model().camera = None
    assert rs.default_model().srgb


def test_nothing_heavy_is_imported():
    script = (
        "import sys, respectra as rs\n"
        "rs.reconstruct([0.2, 0.3, 0.4], return_uncertainty=True)\n"
        "assert not {'scipy', 'colour', 'sklearn', 'faiss'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
