import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, PolynomialFeatures

import respectra as rs
from tests.contracts.case import all_cases
from tests.support import synthetic

SPECTRA = synthetic.spectra(900)
RGB = synthetic.camera().observe(SPECTRA)


@pytest.mark.parametrize("case", all_cases(), ids=lambda case: case.name)
def test_clone_keeps_the_parameters(case):
    estimator = case.estimator(synthetic.camera())
    twin = clone(estimator)
    assert (twin is estimator, repr(twin)) == (False, repr(estimator))


def test_cross_val_score_is_negative_mrae():
    expected = [
        -rs.metrics.mrae(
            SPECTRA[test], rs.LinearRegression().fit(RGB[train], SPECTRA[train]).predict(RGB[test])
        )
        for train, test in KFold(3).split(RGB)
    ]
    assert_allclose(cross_val_score(rs.LinearRegression(), RGB, SPECTRA, cv=3), expected, 1e-5)


def test_grid_search_reaches_into_pipelines_and_wrappers():
    wrapped = rs.ChromaticityMapping(rs.PolynomialRegression(camera=synthetic.camera()))
    pipeline = make_pipeline(FunctionTransformer(np.abs), wrapped)
    grid = {"chromaticitymapping__model__order": [1, 3]}
    search = GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(RGB, SPECTRA)
    assert search.best_params_ == {"chromaticitymapping__model__order": 3}
    direct = clone(wrapped).set_params(model__order=3).fit(RGB, SPECTRA)
    assert_array_equal(search.predict(RGB), direct.predict(RGB))


def test_polynomial_expansion_is_scikit_learn_s():
    pixels = RGB.astype(float)
    ours, theirs = rs.PolynomialExpansion(4).fit(pixels), PolynomialFeatures(4, include_bias=False)
    assert_allclose(ours.transform(pixels), theirs.fit_transform(pixels), 1e-14)
    assert_array_equal(ours.get_feature_names_out(), theirs.get_feature_names_out())


@pytest.mark.parametrize("name", ["Polynomial", "RootPolynomial", "Radial"])
def test_expansions_in_a_pipeline(name):
    expansion = getattr(rs, f"{name}Expansion")()
    pixels, spectra = RGB.astype(float), SPECTRA.astype(float)
    assert cross_val_score(make_pipeline(expansion, Ridge(1e-4)), pixels, spectra, cv=2).min() > 0.9
    features = expansion.fit_transform(RGB)
    assert (features.dtype, features.shape[1]) == (
        np.float32,
        len(expansion.get_feature_names_out()),
    )
    with pytest.raises(ValueError, match="expecting 3 features"):
        expansion.transform(RGB[:, :2])
    with pytest.raises(ValueError, match="encoding="):
        expansion.transform(np.uint8([[1, 2, 3]]))
