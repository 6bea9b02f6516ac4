"""The default model against colour-science's recovery methods, on spectra that it never saw.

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


def lit_pixels():
    """Each CAVE scene's lit spectra, without the 4-pixel border, in a fixed random order."""
    random = np.random.default_rng(0)
    scenes = []
    for path in sorted((data_folder() / "cave").glob("*.npz")):
        spectra = np.load(path)["cube"][4:-4, 4:-4].reshape(-1, 31) / np.float32(65535)
        scenes.append(random.permutation(spectra[spectra.mean(axis=1) > LIT]))
    return scenes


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
    print(f"{title}: default model {ours:.1f}%")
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
    scenes = lit_pixels()
    report("CAVE, every lit pixel", scenes, [])
    for count, chosen in (arguments.pixels, quick), (arguments.slow_pixels, SLOW):
        if count:
            report(f"CAVE, {count} lit pixels a scene", [s[:count] for s in scenes], chosen)
    for name, patches in charts().items():
        report(name, [patches], methods if arguments.slow_pixels else quick)


if __name__ == "__main__":
    main()
