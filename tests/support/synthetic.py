"""Generated cameras and scenes: smooth, positive, and not linear in their colours."""

import numpy as np

import respectra as rs


def camera(channels=3, bands=31):
    """Overlapping Gaussian channels, longest wavelength first, each summing to 1."""
    wavelengths = np.linspace(400, 700, bands)
    peaks = np.linspace(610, 450, channels)
    curves = np.exp(-0.5 * ((wavelengths[:, None] - peaks) / (15 + 75 / channels)) ** 2)
    return rs.Camera(wavelengths, curves / curves.sum(axis=0))


def spectra(count, bands=31, seed=0):
    """(count, bands) float32 reflectances between 0 and 1, from deep shade to full light."""
    random = np.random.default_rng(seed)
    orders = np.arange(7)
    waves = np.cos(np.pi * orders[:, None] * np.linspace(0, 1, bands))
    logits = random.normal(size=(count, 7)) * (1.3 * 0.6**orders) @ waves
    return (random.uniform(0.03, 1, (count, 1)) / (1 + np.exp(-logits))).astype(np.float32)


def scene(rows=32, columns=40, bands=31, seed=0):
    """A (rows, columns, bands) float32 cube of shaded, slightly textured 4 x 4 patches."""
    row, column = np.mgrid[:rows, :columns]
    patch = row // 4 * -(-columns // 4) + column // 4
    cube = spectra(patch.max() + 1, bands, seed)[patch]
    texture = spectra(rows * columns, bands, seed + 10_000).reshape(cube.shape)
    return cube * (0.8 + 0.2 * texture)


def pairs(count=4, channels=3, bands=31, seed=0, size=(32, 40)):
    """Lists of images and their cubes, through `camera(channels, bands)`."""
    cubes = [scene(*size, bands, seed + number) for number in range(count)]
    return [camera(channels, bands).observe(cube) for cube in cubes], cubes
