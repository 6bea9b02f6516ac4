import numpy as np
import pytest
from sklearn.base import clone, is_regressor
from sklearn.model_selection import GridSearchCV
from sklearn.utils.validation import check_is_fitted

import respectra as rs
from respectra.optics.encodings import decode
from tests.support import least_squares, synthetic


def test_works_inside_scikit_learn():
    search = GridSearchCV(rs.LinearRegression(), {"penalty": [1e9, 1e-3]}, cv=2)
    search.fit(*least_squares.table(400))
    assert search.best_params_ == {"penalty": 1e-3}
    assert is_regressor(search.best_estimator_)
    check_is_fitted(search.best_estimator_)
    assert not clone(search.best_estimator_).__sklearn_is_fitted__()
    with pytest.raises(ValueError, match="no parameter 'alpha'"):
        rs.LinearRegression().set_params(alpha=1)


def test_score_is_negative_weighted_mrae_of_positive_entries():
    rgb, spectra = least_squares.table(300)
    model = rs.LinearRegression().fit(rgb, spectra)
    spectra[:50, 0] = 0
    assert model.score(rgb, spectra) == pytest.approx(-rs.metrics.mrae(spectra, model.predict(rgb)))
    repeats = np.arange(300) % 3
    expected = model.score(rgb.repeat(repeats, 0), spectra.repeat(repeats, 0))
    assert model.score(rgb, spectra, repeats) == pytest.approx(expected)


def test_a_failed_or_interrupted_refit_leaves_the_model_whole():
    images, cubes = synthetic.pairs()

    class Interrupted(list):
        loads = 0

        def __getitem__(self, number):
            self.loads += 1
            if self.loads > 10:
                raise KeyboardInterrupt
            return 2 * super().__getitem__(number)

    model = rs.LinearRegression().fit(images, cubes)
    before = dict(vars(model))
    for refit in (model.fit, model.partial_fit):
        with pytest.raises(KeyboardInterrupt):
            refit(images, Interrupted(cubes))
        with pytest.raises(ValueError, match="must match"):
            refit(images[0], cubes[0][1:])
    assert vars(model).keys() == before.keys()
    assert all(value is before[name] for name, value in vars(model).items())


def test_integers_are_decoded_as_predict_decodes_them():
    rgb, spectra = least_squares.table(300)
    stored = (255 * rgb).astype(np.uint8)
    model = rs.LinearRegression().fit(stored, spectra, encoding="srgb")
    twin = rs.LinearRegression().fit(decode(stored, "srgb"), spectra)
    np.testing.assert_array_equal(
        model.predict(stored, encoding="srgb"), twin.predict(decode(stored, "srgb"))
    )


def test_wavelengths_and_quantity_come_from_cubes_or_arguments():
    (image,), (cube,) = synthetic.pairs(1)
    grid = np.linspace(420, 720, 31)
    for model in (
        rs.LinearRegression().fit(image, rs.Cube(cube, grid, "reflectance")),
        rs.LinearRegression().fit(image, cube, wavelengths=grid, quantity="reflectance"),
    ):
        np.testing.assert_array_equal(model.wavelengths, grid)
        assert model.quantity == "reflectance"


def test_data_that_contradicts_the_camera_or_itself_is_refused():
    (image,), (cube,) = synthetic.pairs(1)
    model = rs.LinearRegression(camera=synthetic.camera())
    mistakes = {
        "the camera has 3 channels and 31 bands, not 3 and 30": (image, cube[..., 1:]),
        "the camera has other wavelengths": (image, rs.Cube(cube, np.linspace(420, 720, 31))),
        "the validation set has 2 channels": (image, cube, (image[..., 1:], cube)),
        "in the validation set, rgb has shape": (image, cube, (image[1:], cube)),
        "validation must be": (image, cube, image),
    }
    for message, arguments in mistakes.items():
        with pytest.raises((ValueError, TypeError), match=message):
            model.fit(*arguments)
