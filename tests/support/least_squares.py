"""Regressions solved the plain way, from the pixels themselves, to check the engine against."""

import numpy as np
from scipy import optimize, sparse

from tests.support import synthetic


def table(count=2000, channels=3, bands=5, seed=0):
    """float64 colours and a few bands of their spectra."""
    spectra = synthetic.spectra(count, seed=seed).astype(float)
    chosen = np.linspace(0, 30, bands).astype(int)
    return synthetic.camera(channels).observe(spectra), spectra[:, chosen]


def ridge(features, truth, penalties, relative=False, weights=None):
    """(terms, bands) coefficients, by an orthogonal factorisation of each band's own rows."""
    terms, columns = features.shape[1], []
    roots = np.ones(len(truth)) if weights is None else np.sqrt(weights)
    for band, penalty in zip(truth.T, np.broadcast_to(penalties, truth.shape[1]), strict=True):
        scales = roots / band if relative else roots
        rows = np.vstack([features * scales[:, None], np.sqrt(penalty) * np.eye(terms)])
        norms = np.linalg.norm(rows, axis=0)
        target = np.r_[band * scales, np.zeros(terms)]
        columns.append(np.linalg.lstsq(rows / norms, target, rcond=1e-15)[0] / norms)
    return np.transpose(columns)


def least_relad_objective(features, band, penalty):
    """The minimum of the thesis's equation 4.17, by linear programming."""
    rows, (count, terms) = features / band[:, None], features.shape
    identity = sparse.eye(count)
    result = optimize.linprog(
        np.r_[np.full(2 * terms, penalty), np.ones(2 * count)],
        A_eq=sparse.hstack([rows, -rows, identity, -identity]),
        b_eq=np.ones(count),
    )
    return result.fun
