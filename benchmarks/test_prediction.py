"""Projections and lattices on the standard image, against the physical limit and every rival."""

import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures

import respectra as rs
from benchmarks import subjects, yardsticks
from benchmarks.rivals.compiled import numba_rival
from benchmarks.rivals.stages import numpy_rival
from benchmarks.timing import best_time
from respectra.optics.illuminants import colour_science
from tests.support.assertions import pixel_errors

MOST_W = {"LR": 1.3, "default": 1.5, "baked-RPR": 1.5, "baked-PR": 2.5}
LEAST_NUMPY = {"PR": 10, "ICVL": 10, "RPR": 8, "RBFN": 8}


@pytest.mark.parametrize("name", [*MOST_W, *LEAST_NUMPY])
def test_standard_image(race, name):
    model = subjects.model(name)
    image = subjects.input_for(model)
    out = model.predict(image)
    ours = out[::16, ::16].copy()
    row = race(lambda: model.predict(image, out=out))
    row.within("W", lambda: yardsticks.fill(out), MOST_W.get(name))
    if name in LEAST_NUMPY:
        row.against_limit(subjects.physical_limit(model, out))
    if name == "baked-PR":
        return
    rivals = [("NumPy", numpy_rival(model), LEAST_NUMPY.get(name, 1))]
    if name != "LR":
        rivals.append(("numba", numba_rival(model), 2))
    for label, rival, target in rivals:
        rival(image[:1])
        row.faster(label, lambda rival=rival: rival(image, out), target)
        # The rivals do the same job, wherever the linear continuation does not apply.
        assert np.median(pixel_errors(out[::16, ::16], ours)) < 1e-4


def test_against_scikit_learn(race):
    model, image = subjects.model("PR"), yardsticks.standard_image()[:512, :512].copy()
    pixels, spectra = image.reshape(-1, 3), yardsticks.standard_cube()[:512, :512].reshape(-1, 31)
    pipeline = make_pipeline(PolynomialFeatures(6, include_bias=False), Ridge(fit_intercept=False))
    pipeline.fit(pixels[::50], spectra[::50])
    race(lambda: model.predict(image)).faster("scikit-learn", lambda: pipeline.predict(pixels), 2)


def test_against_colour_science(race):
    """Smits 1999 is its fastest recovery; it is timed on 256 pixels and scaled."""
    image = subjects.input_for(rs.default_model())[:512, :512].copy()
    recover = colour_science().recovery.RGB_to_sd_Smits1999
    pixels = image[::8, ::8].reshape(-1, 3)[::16].clip(0, 1)
    seconds = best_time(lambda: [recover(pixel) for pixel in pixels]) * 512**2 / len(pixels)
    race(lambda: rs.reconstruct(image)).faster("colour-science", seconds, 2)


@pytest.mark.parametrize("name", ["RPR", "PR"])
def test_bake(race, name):
    model = subjects.model(name)
    race(lambda: rs.bake(model)).note(repr(rs.bake(model)))


@pytest.mark.parametrize("name", ["PR", "default"])
def test_load_and_first_pixel(race, name, tmp_path):
    path = tmp_path / "model.npz"
    subjects.model(name).save(path)
    row = race(lambda: rs.load(path).predict([0.2, 0.3, 0.4]))
    row.within("np.load", lambda: dict(np.load(path)))


@pytest.mark.parametrize("expansion", [rs.polynomial_expansion, rs.root_polynomial_expansion])
def test_expansion(race, expansion):
    pixels = yardsticks.standard_image()[:512, :512].reshape(-1, 3)
    row = race(lambda: expansion(pixels))
    if expansion is rs.polynomial_expansion:
        peer = PolynomialFeatures(6, include_bias=False, order="F").fit(pixels)
        row.faster("scikit-learn", lambda: peer.transform(pixels), 1)
