import numpy as np
import pytest
from sklearn.linear_model import orthogonal_mp

import respectra as rs
from tests.support import synthetic
from tests.support.assertions import assert_precise


@pytest.mark.parametrize(("channels", "sparsity", "steps"), [(3, 8, 3), (3, 2, 2), (6, 4, 4)])
def test_spectra_are_mixed_as_the_pursuit_mixes_colours(channels, sparsity, steps):
    camera = synthetic.camera(channels)
    model = rs.SparseCoding(40, sparsity=sparsity, max_iter=2, camera=camera)
    model.fit(None, synthetic.spectra(800))
    rgb = camera.observe(synthetic.spectra(200, seed=1))
    colours = camera.observe(model.atoms_)
    lengths = np.linalg.norm(colours, axis=1)
    weights = orthogonal_mp(colours.T / lengths, rgb.T.astype(float), n_nonzero_coefs=steps).T
    assert_precise(model.predict(rgb), weights / lengths @ model.atoms_, ties=0.01)


def test_three_atoms_give_the_colour_back():
    camera, spectra = synthetic.camera(), synthetic.spectra(800)
    model = rs.SparseCoding(40, max_iter=2, camera=camera).fit(None, spectra)
    rgb = camera.observe(spectra)
    assert_precise(camera.observe(model.predict(rgb)), rgb, 1e-5)
