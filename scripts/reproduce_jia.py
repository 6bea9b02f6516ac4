"""Jia et al.'s experiments on CAVE, as the tables of docs/manifold.md.

Run `python -m scripts.reproduce_jia`, with RESPECTRA_DATA set.
"""

import argparse
from pathlib import Path

import numpy as np

import respectra as rs
from respectra.optics.resampling import DEFAULT_WAVELENGTHS
from scripts.prior_sources import data_folder
from scripts.report_bundled import LIT, cave

# Every method is fitted and scored on each second row and column.
STEP = 2
METHODS = {
    "Manifold mapping": rs.ManifoldMapping,
    "Manifold mapping, `refine=False`": lambda **o: rs.ManifoldMapping(refine=False, **o),
    "White-balanced RBF": rs.WhiteBalancedRBF,
    "Sparse coding, 500 atoms": lambda **o: rs.SparseCoding(500, **o),
}


def scores(model, camera, cubes):
    """Each scene's mean NRMSD in percent: scale-free, on lit pixels alone, and as printed."""
    rows = []
    for cube in cubes:
        errors = rs.metrics.nrmsd(cube, model.predict(camera.observe(cube)), per_pixel=True)
        means = cube.mean(axis=2)
        rows.append(list(map(np.nanmean, (errors, errors[means > LIT], errors * np.sqrt(means)))))
    return 100 * np.array(rows)


def trials(make, camera, splits, count=None):
    """Scores of every test scene of every split, after fitting on `count` scenes."""
    return np.vstack(
        [
            scores(make(camera=camera).fit(None, training[:count]), camera, testing)
            for training, testing in splits
        ]
    )


def table(header, rows):
    print(f"\n| {' | '.join(header)} |\n|{' --- |' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plot", type=Path, help="where to draw the residual variance")
    arguments = parser.parse_args()
    database = data_folder() / "cameras" / "camspec_database.txt"
    camera = rs.read_camera(database, "Canon 5DMarkII").resample(DEFAULT_WAVELENGTHS)
    cubes = [cube[::STEP, ::STEP] for cube in cave()]
    shuffled = [cubes[n] for n in np.random.default_rng(0).permutation(len(cubes))]
    halves = shuffled[: len(cubes) // 2], shuffled[len(cubes) // 2 :]
    splits = [halves, halves[::-1]]

    def summary(make):
        found = trials(make, camera, splits)
        return [f"{column.mean():.1f} ± {column.std():.1f}" for column in found.T]

    def mean(count=None, **options):
        found = trials(lambda **o: rs.ManifoldMapping(**options, **o), camera, splits, count)
        return f"{found[:, 0].mean():.1f}"

    rows = ([name, *summary(make)] for name, make in METHODS.items())
    table(["Method", "NRMSD %", "On lit pixels", "By the printed formula"], rows)

    curves = {n: rs.residual_variance(cubes, 6, n_representatives=n) for n in (100, 1000)}
    rows = ([n, *(f"{value:.4f}" for value in curve)] for n, curve in curves.items())
    table(["Representatives", *"123456"], rows)
    if arguments.plot:
        axes = None
        for count, curve in curves.items():
            axes = rs.plot_residual_variance(curve, axes, f"{count} representatives")
        axes.figure.savefig(arguments.plot)

    sizes = range(1, 6)
    rows = (
        [f"`refine={refine}`", *(mean(n_dimensions=size, refine=refine) for size in sizes)]
        for refine in (True, False)
    )
    table(["Dimensions", *map(str, sizes)], rows)
    counts = [len(halves[0]) * share // 4 for share in (1, 2, 3, 4)]
    table(["Training scenes", *map(str, counts)], [["NRMSD %", *map(mean, counts)]])


if __name__ == "__main__":
    main()
