"""Rebuild the bundled tables, prior and default model: `python -m scripts.build_bundled`.

Only the reflectances in `prior_sources` train the last two. No scene does.
"""

from dataclasses import replace

import numpy as np

from respectra.methods.default import MODEL_PATH
from respectra.methods.for_camera import DEFAULT_NOISE, PRIOR_PATH, from_prior
from respectra.optics.balance import bare_camera, lit_camera
from respectra.optics.illuminants import colour_science
from respectra.optics.prior import SurfacePrior, to_logits
from respectra.optics.standards import STANDARDS_PATH
from respectra.runtime import model_file
from respectra.runtime.program import Program
from respectra.solvers.kmeans import kmeans
from respectra.solvers.neighbours import nearest
from scripts.prior_sources import KNOTS, sources

CHART = "BabelColor Average"
COMPONENTS, RANK = 48, 14
VARIANTS = 30_000
# The spreads of a variant's shift in nanometres, of the logarithm of its contrast, and of its
# logits' offset.
SHIFT, CONTRAST, OFFSET = 5.0, 0.15, 0.3
# A spectrum is continued like one of this many others, which match it over its last few knots.
DONORS, OVERLAP = 6, 6
VISIBLE = (KNOTS >= 400) & (KNOTS <= 700)


def fit_prior(collections, random):
    """A mixture fitted to variants of the measured spectra, so that it holds none of them."""
    logits = completed(to_logits(np.vstack([c.reflectances for c in collections])), random)
    chances = np.concatenate(
        [np.full(len(c.reflectances), c.share / len(c.reflectances)) for c in collections]
    )
    picked = logits[random.choice(len(logits), VARIANTS, p=chances / chances.sum())]
    variants = varied(picked, random)
    # Components follow shape much more than lightness, which one factor can carry.
    keys = variants[:, VISIBLE] - 0.7 * variants[:, VISIBLE].mean(axis=1, keepdims=True)
    labels = nearest(kmeans(keys, COMPONENTS, random), keys)
    groups = [variants[labels == label] for label in np.unique(labels)]
    return SurfacePrior(
        KNOTS,
        np.array([len(group) / VARIANTS for group in groups]),
        np.array([group.mean(axis=0) for group in groups]),
        np.array([factors(group) for group in groups]),
    )


def completed(logits, random):
    """Fill each spectrum's missing ends with the continuation of a similar, wider one."""
    for _ in range(2):
        reaches = [np.flatnonzero(np.isfinite(row))[-1] for row in logits]
        for reach in sorted(set(reaches), reverse=True)[1:]:
            donors = logits[np.greater(reaches, reach)]
            overlap = slice(reach + 1 - OVERLAP, reach + 1)
            for row in np.flatnonzero(np.equal(reaches, reach)):
                gaps = logits[row, overlap] - donors[:, overlap]
                # Slopes must match more closely than heights, since the offset is made up.
                misfits = gaps.var(axis=1) + 0.05 * gaps[:, -1] ** 2
                donor = random.choice(np.argsort(misfits)[:DONORS])
                logits[row, reach + 1 :] = donors[donor, reach + 1 :] + gaps[donor, -1]
        logits = logits[:, ::-1]
    return logits


def varied(logits, random):
    """Similar colourants: shifted, stronger or weaker, and lighter or darker."""
    shifts, contrasts, offsets = random.normal(size=(3, len(logits), 1))
    shifted = np.array(
        [np.interp(KNOTS + SHIFT * s, KNOTS, row) for s, row in zip(shifts, logits, strict=True)]
    )
    means = shifted[:, VISIBLE].mean(axis=1, keepdims=True)
    return means + np.exp(CONTRAST * contrasts) * (shifted - means) + OFFSET * offsets


def factors(group):
    """The leading principal axes, each times its spread. Visible detail is kept first."""
    emphasis = np.where(VISIBLE, 1, 0.3)
    variances, axes = np.linalg.eigh(np.cov(group * emphasis, rowvar=False, bias=True))
    return (axes * np.sqrt(np.maximum(variances, 0))).T[: -RANK - 1 : -1] / emphasis


def default_model(prior, random, effort=4):
    camera = lit_camera(bare_camera("srgb"), "D65", 1.0)
    model = from_prior(prior, camera, True, DEFAULT_NOISE, random, effort=effort)
    # The kernels read float32, and the rounded table compresses to less than half.
    (lattice,) = model.program.stages
    model.program_ = Program.of(replace(lattice, table=lattice.table.astype(np.float32)))
    return model


def write_standards():
    colour = colour_science()
    cameras = {name: colour.MSDS_CMFS[name] for name in colour.MSDS_CMFS if name.startswith("CIE")}
    kinds = {
        "camera": cameras | dict(colour.MSDS_CAMERA_SENSITIVITIES),
        "light": dict(colour.SDS_LIGHT_SOURCES) | dict(colour.SDS_ILLUMINANTS),
        "chart": {
            CHART: colour.colorimetry.sds_and_msds_to_msds(
                list(colour.SDS_COLOURCHECKERS[CHART].values())
            )
        },
    }
    tables = {
        f"{kind}:{name}": np.c_[curves.wavelengths, curves.values]
        for kind, named in kinds.items()
        for name, curves in named.items()
    }
    np.savez_compressed(STANDARDS_PATH, **tables)


def main():
    write_standards()
    random = np.random.default_rng(0)
    prior = fit_prior(sources(), random)
    for path, content in (PRIOR_PATH, prior), (MODEL_PATH, default_model(prior, random)):
        model_file.write(path, content, compress=True)
        print(f"{path.name}: {path.stat().st_size / 1e3:.0f} kB")


if __name__ == "__main__":
    main()
