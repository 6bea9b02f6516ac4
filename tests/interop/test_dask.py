import numpy as np
import pytest
from numpy.testing import assert_array_equal

import respectra as rs
from tests.contracts.case import all_cases
from tests.support import synthetic
from tests.support.assertions import assert_precise
from tests.support.embedding import Blurring

dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")


def lazily(model, rgb, **options):
    def refuse(*arguments, **settings):
        raise AssertionError("something was computed")

    with dask.config.set(scheduler=refuse):
        return model.predict(rgb, **options)


@pytest.mark.parametrize("case", all_cases(), ids=lambda case: case.name)
def test_every_model(case, image):
    model = case.fitted()
    spectra = lazily(model, da.from_array(image, (8, 11, 1)))
    # A convolution's rounding depends on the size of its input.
    assert_precise(spectra.compute(), model.predict(image), 1e-4 if model.halo else 0)


@pytest.mark.parametrize("chunks", [(1, 1, 3), (20, 28, 3), -1])
def test_neighbours_are_seen_across_chunks(image, chunks):
    for pixels in (image[:9, :7], image[:1], image)[: 2 if chunks == (1, 1, 3) else 3]:
        assert_array_equal(
            lazily(Blurring(), da.from_array(pixels, chunks)), Blurring().predict(pixels)
        )


def test_each_image_of_a_batch_has_its_own_level(scene_net, image):
    batch = np.stack([image, image[::-1] / 4]).transpose(0, 3, 1, 2)
    for options in ({}, {"level": 0.5}, {"level": np.array([2.0, 0.1])}):
        spectra = lazily(scene_net, da.from_array(batch, 8), channel_axis=1, **options)
        assert_array_equal(spectra, scene_net.predict(batch, channel_axis=1, **options))
    assert lazily(scene_net, da.zeros((0, 4, 4, 3))).shape == (0, 4, 4, 31)


def test_options(photo):
    model, pixels = rs.default_model(), da.from_array(photo, 10)
    options = {"dtype": np.float16, "encoding": "linear", "return_uncertainty": True}
    (spectra, found), (expected, wanted) = (
        lazily(model, pixels, **options),
        model.predict(photo, **options),
    )
    assert (spectra.dtype, spectra.chunks) == (np.float16, ((10, 10, 1), (10, 10, 9), (31,)))
    assert_array_equal(spectra, expected)
    assert_array_equal(found.upper, wanted.upper)
    assert_array_equal(found.clipped, wanted.clipped)


def test_an_oracle_s_truth_is_cut_with_the_pixels(image):
    truth = synthetic.scene(21, 29, seed=99)
    oracle = rs.OracleAPlus(n_representatives=8, n_neighbors=64).fit(*synthetic.pairs())
    spectra = lazily(oracle, da.from_array(image, 8), truth=da.from_array(truth, 5))
    assert_array_equal(spectra, oracle.predict(image, truth=truth))


def test_unknown_sizes_and_single_pixels(regression, image):
    table = da.from_array(image.reshape(-1, 3), (100, 3))
    bright = table[table[:, 0] > 0.2]
    assert_array_equal(lazily(regression, bright).compute(), regression.predict(bright.compute()))
    assert_array_equal(lazily(regression, table[0]), regression.predict(image[0, 0]))


def test_chunks_are_split_to_suit_their_spectra():
    spectra = lazily(rs.default_model(), da.zeros((20_000, 20_000, 3), dtype=np.uint8))
    assert 2**25 < np.prod(spectra.chunksize) * 4 <= 2**27


def test_a_later_fit_does_not_change_the_result(image):
    model = rs.LinearRegression().fit(*synthetic.pairs(2))
    spectra, expected = model.predict(da.from_array(image)), model.predict(image)
    model.fit(*synthetic.pairs(2, seed=7))
    assert_array_equal(spectra, expected)


def test_mistakes_are_raised_at_once(regression, image, photo):
    for pixels, options, cause in [
        (photo, {}, "encoding="),
        (image[..., :2], {}, "takes 3 channels"),
        (image, {"out": np.empty((21, 29, 31))}, "to_zarr"),
    ]:
        with pytest.raises(ValueError, match=cause):
            lazily(regression, da.from_array(pixels), **options)


@pytest.mark.parametrize("layout", ["image", "table", "list"])
def test_fit_matches_the_local_one(layout, image, monkeypatch):
    monkeypatch.setattr("respectra.solvers.strips._STRIP_VALUES", 32 * 300)
    rgb, cube = (np.concatenate(part) for part in synthetic.pairs(2))
    cube[3, 4] = np.nan
    weights = np.random.default_rng(0).uniform(0, 2, rgb.shape[:2])
    arrange = {
        "image": lambda a: a,
        "table": lambda a: a.reshape(-1, *a.shape[2:]),
        "list": lambda a: [a[:40], a[40:]],
    }[layout]

    def fitted(wrap):
        return rs.PolynomialRegression(order=2).fit(
            *(arrange(wrap(a)) for a in (rgb, cube)),
            mask=arrange(weights < 1.9),
            sample_weight=arrange(wrap(weights)),
        )

    local, lazy = fitted(np.asarray), fitted(lambda a: da.from_array(a, 25))
    assert lazy.left_out_ == local.left_out_
    assert_precise(lazy.reference(image), local.reference(image), 1e-9)
