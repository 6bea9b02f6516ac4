"""The default model against colour-science's recovery methods, and the coverage of intervals.

Run `python -m scripts.report_bundled`, with RESPECTRA_DATA set.
"""

import argparse
import warnings

import numpy as np

import respectra as rs
from respectra.evaluation.metrics import mrae
from respectra.optics.encodings import SRGB_TO_XYZ
from respectra.optics.illuminants import colour_science
from respectra.optics.resampling import DEFAULT_WAVELENGTHS
from scripts.prior_sources import charts, data_folder

# A pixel is lit if its mean reflectance is above this.
LIT = 0.03
# These solve an optimisation for each colour, so they get fewer pixels.
SLOW = ("Jakob 2019", "Meng 2015")


def cave():
    """Each scene without its 4-pixel border."""
    paths = sorted((data_folder() / "cave").glob("*.npz"))
    return [np.load(path)["cube"][4:-4, 4:-4] / np.float32(65535) for path in paths]


def lit_pixels(cubes):
    """Each scene's lit spectra, in a fixed random order."""
    random = np.random.default_rng(0)
    return [random.permutation(cube[cube.mean(axis=2) > LIT]) for cube in cubes]


def halves(scenes):
    """Groups A and B to train with C and D to test, then the reverse."""
    parts = [[s for i, s in enumerate(scenes) if (i % 4 < 2) == first] for first in (True, False)]
    return parts, parts[::-1]


def coverage(model, groups):
    """The percentage of true values within their 90% intervals, averaged over groups."""
    shares = []
    for truth in groups:
        _, bounds = model.predict(model.camera.observe(truth), return_uncertainty=True)
        shares.append(np.mean((bounds.lower <= truth) & (truth <= bounds.upper)))
    return 100 * np.mean(shares)


def recovered(method, rgb):
    """A method of colour-science's, with its own defaults, on the default model's wavelengths."""
    colour = colour_science()
    if method == "Smits 1999":
        # Its route from XYZ assumes an equal-energy white, which would tint these colours.
        curves = [colour.recovery.RGB_to_sd_Smits1999(pixel) for pixel in rgb]
    else:
        curves = [colour.XYZ_to_sd(xyz, method=method) for xyz in rgb @ SRGB_TO_XYZ]
    return np.array([np.interp(DEFAULT_WAVELENGTHS, c.wavelengths, c.values) for c in curves])


def error(recover, groups):
    """MRAE in percent, averaged over groups of spectra."""
    camera = rs.default_model().camera
    return 100 * np.mean([mrae(g, recover(camera.observe(g))) for g in groups])


def report(title, groups, methods):
    ours = error(rs.reconstruct, groups)
    covered = coverage(rs.default_model(), groups)
    print(f"{title}: default model {ours:.1f}%, coverage {covered:.1f}%")
    for method in methods:
        theirs = error(lambda rgb, method=method: recovered(method, rgb), groups)
        print(f"  {method:13} {theirs:5.1f}%   ratio {ours / theirs:.2f}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pixels", type=int, default=200, help="from each scene")
    parser.add_argument("--slow-pixels", type=int, default=5, help="the same, for slow methods")
    arguments = parser.parse_args()
    methods = list(colour_science().XYZ_TO_SD_METHODS)
    warnings.simplefilter("ignore")
    quick = [method for method in methods if method not in SLOW]
    cubes = cave()
    scenes, srgb = lit_pixels(cubes), rs.default_model().camera
    fitted = [
        error(rs.PixelNet(camera=srgb).fit(None, train).predict, test)
        for train, test in halves(scenes)
    ]
    print(f"PixelNet fitted to the other half of CAVE's lit pixels: {np.mean(fitted):.1f}%")
    for make in (
        rs.LinearRegression,
        rs.PolynomialRegression,
        rs.APlusPlus,
        rs.PixelNet,
        rs.SceneNet,
    ):
        model = make(camera=rs.Camera.named("cie1964"))
        covered = [coverage(model.fit(None, train), test) for train, test in halves(cubes)]
        print(f"{make.__name__} on the other half of CAVE: coverage {np.mean(covered):.1f}%")
    report("CAVE, every lit pixel", scenes, [])
    for count, chosen in (arguments.pixels, quick), (arguments.slow_pixels, SLOW):
        if count:
            report(f"CAVE, {count} lit pixels a scene", [s[:count] for s in scenes], chosen)
    for name, patches in charts().items():
        report(name, [patches], methods if arguments.slow_pixels else quick)


if __name__ == "__main__":
    main()
