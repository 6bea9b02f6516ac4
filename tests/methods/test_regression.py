import numpy as np
import pytest
from sklearn.linear_model import Ridge

import respectra as rs
from respectra.solvers.losses import LOSSES
from tests.support import datasets, least_squares, synthetic
from tests.support.assertions import assert_precise

MODELS = {
    "LR": rs.LinearRegression,
    "PR": rs.PolynomialRegression,
    "RPR": rs.RootPolynomialRegression,
    "RBFN": rs.RBFNetwork,
}
each_model = pytest.mark.parametrize("make", MODELS.values(), ids=MODELS)


def plain_features(model, rgb):
    if isinstance(model, rs.PolynomialRegression):
        return rs.polynomial_expansion(rgb, model.order)
    return model.program.stages[0].features.evaluate(rgb)


@each_model
@pytest.mark.parametrize("loss", LOSSES[:3])
@pytest.mark.parametrize("penalty", [0, 1e-6, np.logspace(-3, 2, 5)], ids=["0", "small", "each"])
def test_matches_an_independent_solve(make, loss, penalty):
    rgb, spectra = least_squares.table(1000)
    weights = np.random.default_rng(0).uniform(0.1, 3, len(rgb))
    # Without a penalty, higher roots are dependent to within rounding, for any solver.
    options = {"order": 4} if make is rs.RootPolynomialRegression else {}
    model = make(loss=loss, penalty=penalty, floor=0, **options)
    model.fit(rgb, spectra, sample_weight=weights)
    features = plain_features(model, rgb)
    expected = features @ least_squares.ridge(features, spectra, penalty, loss == "rels", weights)
    assert_precise(model.reference(rgb), expected, 1e-5)


@pytest.mark.parametrize("model", [rs.LinearRegression(), rs.PolynomialRegression(3)], ids=repr)
def test_matches_scikit_learn(model):
    rgb, spectra = least_squares.table()
    model.set_params(loss="ls", penalty=0.3).fit(rgb, spectra)
    ridge = Ridge(0.3, fit_intercept=False).fit(plain_features(model, rgb), spectra)
    np.testing.assert_allclose(model.coefficients, ridge.coef_.T, atol=1e-9)


@pytest.mark.parametrize("penalty", [0, 0.01, 0.3])
@pytest.mark.parametrize("make", [rs.PolynomialRegression, rs.RootPolynomialRegression])
def test_relad_reaches_the_linear_programming_optimum(make, penalty):
    rgb, spectra = least_squares.table(250, bands=3)
    model = make(2, loss="relad", penalty=penalty, floor=0).fit(rgb, spectra)
    features = plain_features(model, rgb)
    for band, coefficients in zip(spectra.T, model.coefficients.T, strict=True):
        errors = np.abs(features @ coefficients / band - 1)
        # Algorithm 1 scales its weights by the errors' spread, and so divides the penalty by it.
        effective = penalty * 0.6745 / np.median(errors)
        least = least_squares.least_relad_objective(features, band, effective)
        assert errors.sum() + effective * np.abs(coefficients).sum() <= 1.003 * least


@each_model
def test_relad_fits_its_training_data_no_worse_than_rels(make):
    data, held = least_squares.table(3000), least_squares.table(1000, seed=1)
    relad, rels = (make(loss=loss).fit(*data, held).score(*data) for loss in ("relad", "rels"))
    assert relad >= rels


def test_relad_uses_a_seeded_sample_of_the_given_size():
    data = least_squares.table(3000)

    def fitted(**options):
        return rs.LinearRegression(loss="relad", penalty=0, **options).fit(*data).coefficients

    np.testing.assert_array_equal(fitted(max_samples=200), fitted(max_samples=200))
    assert np.abs(fitted(max_samples=200) - fitted(max_samples=200, random_state=1)).max() > 0.02
    np.testing.assert_allclose(fitted(), fitted(random_state=1), atol=5e-3)


@pytest.mark.parametrize("loss", LOSSES[:3])
def test_the_search_finds_good_penalties_and_reports_them(loss):
    (rgb, spectra), held = least_squares.table(150), least_squares.table(2000, seed=1)
    model = rs.PolynomialRegression(loss=loss, floor=0, linear_continuation=False)
    model.fit(rgb, spectra, held)
    scale = model.penalty_scale_
    assert (len(set(model.penalties_)) == 1) == (loss == "ls")

    def with_penalty(penalty):
        twin = rs.PolynomialRegression(**model.get_params() | {"penalty": penalty})
        return twin.fit(rgb / scale, spectra).score(held[0] / scale, held[1])

    assert with_penalty(model.penalties_) == pytest.approx(model.score(*held), rel=1e-4)
    assert model.score(*held) >= 1.01 * max(map(with_penalty, np.logspace(-10, 2, 7)))


def test_an_exact_polynomial_is_recovered_up_to_its_brightest_pixel():
    rgb, _ = least_squares.table()
    spectra = rs.polynomial_expansion(rgb, 3) @ np.random.default_rng(0).uniform(size=(19, 4))
    assert_precise(rs.PolynomialRegression(3).fit(rgb, spectra).predict(rgb), spectra)


@pytest.mark.parametrize("make", [rs.PolynomialRegression, rs.RBFNetwork])
def test_continues_linearly_outside_the_training_brightness(make):
    rgb, spectra = least_squares.table()
    model, thesis = (
        make(penalty=1e-3, linear_continuation=on).fit(rgb, spectra) for on in (True, False)
    )
    assert_precise(model.reference(rgb), thesis.reference(rgb), 1e-6)
    grey = np.ones((1, 3))
    for exposure in (4, 1e-4) if make is rs.RBFNetwork else (4,):
        assert_precise(model.predict(3 * exposure * grey), 3 * model.predict(exposure * grey))
        assert not np.allclose(model.predict(exposure * grey), thesis.predict(exposure * grey), 0.1)


def test_radial_widths_follow_the_largest_distance_between_centres():
    features = rs.RBFNetwork().fit(*least_squares.table()).program.stages[0].features
    extent = np.linalg.norm(features.centres[:, None] - features.centres, axis=2).max()
    assert features.terms == 46
    np.testing.assert_allclose(features.widths, extent / np.sqrt(90))


def test_from_coefficients_is_the_polynomial_as_given():
    exponents, matrix = [[0, 0, 0], [1, 0, 0], [0, 2, 1]], np.arange(6.0).reshape(3, 2) + 1
    model = rs.PolynomialRegression.from_coefficients(exponents, matrix, wavelengths=[500, 600])
    rgb = np.array([[0.0, 0, 0], [0.2, 0.3, 0.4], [50, 60, 70]])
    assert_precise(model.predict(rgb), np.prod(rgb[:, None] ** exponents, axis=2) @ matrix)
    twin = rs.PolynomialRegression.from_coefficients(model.exponents, model.coefficients)
    assert_precise(twin.predict(rgb), model.predict(rgb))
    with pytest.raises(ValueError, match="matrix must have shape"):
        rs.PolynomialRegression.from_coefficients(exponents, matrix.T)


@pytest.mark.parametrize("make", [rs.PolynomialRegression, rs.RootPolynomialRegression])
def test_fitted_models_predict_real_scenes_in_float32(make):
    cubes = [cube[4:-4:6, 4:-4:6] for cube in datasets.cave_cubes()]
    camera = synthetic.camera()
    stage = make(camera=camera).fit(None, cubes[::2]).program.stages[0]
    rgb = camera.observe(np.reshape(cubes[1::2], (-1, 31))[::5]).astype(float)
    features = stage.features.evaluate(rgb[rgb.sum(axis=1) <= stage.brightness[1]])
    totals = np.abs(features) @ np.abs(stage.table).max(axis=1)
    assert np.mean(totals > 600 * np.abs(features @ stage.table).max(axis=1)) < 0.01


@pytest.mark.parametrize(("channels", "order"), [(32, 1), (16, 2), (9, 3)])
def test_many_alike_channels_keep_the_promised_precision(channels, order):
    spectra = synthetic.spectra(1500)
    rgb = synthetic.camera(channels).observe(spectra)
    model = rs.PolynomialRegression(order, loss="ls").fit(rgb, spectra[:, ::10])
    assert_precise(model.predict(rgb), model.reference(rgb))


@pytest.mark.parametrize(
    ("message", "model"),
    [
        ("too few samples: a model with 83 terms", rs.PolynomialRegression()),
        ("too few samples", rs.RBFNetwork()),
        ("loss must be one of", rs.LinearRegression(loss="mrae")),
        ("penalty must be finite and not negative", rs.LinearRegression(penalty=-1)),
        (r"have shape \(5,\)", rs.LinearRegression(penalty=[1, 2])),
        ("floor must be", rs.LinearRegression(floor=None)),
        ("max_samples must be at least", rs.LinearRegression(loss="relad", max_samples=2)),
        ("order must be", rs.PolynomialRegression(0)),
        ("past the limit of 2,000", rs.PolynomialRegression(30)),
        ("n_centres must be", rs.RBFNetwork(2.5)),
        ("width must be", rs.RBFNetwork(width=0)),
    ],
)
def test_mistakes_are_named(message, model):
    with pytest.raises(ValueError, match=message):
        model.fit(*least_squares.table(24))
