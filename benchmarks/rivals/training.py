"""Fitting regressions in NumPy."""

import numpy as np

import respectra as rs

# The quickest of 512, 2,048 and 8,192, in either layout.
_TILE = 8192


def numpy_grams(images, cubes, order=6):
    """The (bands, terms, terms) weighted Gram matrices of PR-RELS, by symmetric BLAS updates."""
    exponents = rs.polynomial_exponents(3, order)
    grams = np.zeros((cubes[0].shape[-1], len(exponents), len(exponents)))
    for image, cube in zip(images, cubes, strict=True):
        rgb, spectra = image.reshape(-1, 3), cube.reshape(-1, cube.shape[-1])
        for start in range(0, len(rgb), _TILE):
            powers = np.ones((order + 1, 3, len(rgb[start : start + _TILE])))
            for degree in range(order):
                np.multiply(powers[degree], rgb[start : start + _TILE].T, out=powers[degree + 1])
            red, green, blue = (powers[exponents[:, c], c] for c in range(3))
            features = red * green * blue
            scales = 1 / np.maximum(spectra[start : start + _TILE].T, 1e-3, dtype=float, order="C")
            for gram, scale in zip(grams, scales, strict=True):
                scaled = np.multiply(features, scale, out=red)
                gram += scaled @ scaled.T
    return grams


def numpy_local_maps(rgb, spectra, members, penalty, floor):
    """RELS maps with one fixed penalty, by batched matrix products and solves."""
    channels, maps = rgb.shape[1], []
    for rows in np.array_split(members, max(members.size // 2**15, 1)):
        x, y = rgb.take(rows, axis=0).astype(float), spectra.take(rows, axis=0).astype(float)
        weights = np.maximum(y, floor) ** -2
        products = (x[..., None] * x[..., None, :]).reshape(*rows.shape, -1)
        grams = (weights.swapaxes(1, 2) @ products).reshape(len(rows), -1, channels, channels)
        grams += penalty * np.trace(grams, axis1=2, axis2=3)[..., None, None] * np.eye(channels)
        rhs = (weights * y).swapaxes(1, 2) @ x
        maps.append(np.linalg.solve(grams, rhs[..., None])[..., 0].swapaxes(1, 2))
    return np.concatenate(maps)
