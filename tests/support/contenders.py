"""Methods from outside the package, as a researcher would bring them, and scenes to try them on."""

import numpy as np

import respectra as rs
from tests.support import synthetic

WAVELENGTHS = np.arange(400, 701, 10)
#: The training spectra of each fit since a test last cleared this.
FITS = []


class LeastSquares:
    """Takes 2-D arrays alone, and no validation set."""

    def __init__(self, gain=1.0):
        self.gain = gain

    def fit(self, rgb, spectra):
        assert rgb.ndim == spectra.ndim == 2
        FITS.append(spectra)
        self.matrix = np.linalg.lstsq(rgb, spectra)[0]

    def predict(self, rgb):
        assert rgb.ndim == 2
        return self.gain * rgb @ self.matrix


class Constant(LeastSquares):
    def predict(self, rgb):
        return np.full((len(rgb), 31), self.gain)


class Broken(LeastSquares):
    def fit(self, rgb, spectra):
        raise RuntimeError("no luck")


def scenes(count=4, size=(12, 16)):
    return [synthetic.scene(*size, seed=seed) for seed in range(count)]


def write_scenes(folder, count=4, size=(12, 16)):
    folder.mkdir(parents=True, exist_ok=True)
    for number, scene in enumerate(scenes(count, size)):
        rs.write_cube(folder / f"s{number}.npz", scene, WAVELENGTHS)
    return folder


def write_icvl_scenes(folder, count=4, size=(12, 16)):
    """MAT v7.3 files with `rad` in 12 bits on its side, as ICVL has. Returns the upright cubes."""
    import hdf5storage

    folder.mkdir()
    cubes = [np.rint(4095 * scene.astype(float)) for scene in scenes(count, size)]
    for number, cube in enumerate(cubes):
        rad = cube[::-1].transpose(1, 0, 2)
        arrays = {"rad": rad, "bands": WAVELENGTHS[None] * 1.0, "rgb": rad[..., :3] / 4095}
        hdf5storage.savemat(str(folder / f"BGU_{number}.mat"), arrays, store_python_metadata=False)
    return [cube / 4095 for cube in cubes]
