"""Programs with random arrays, for testing the runtime without fitting anything."""

import numpy as np

from respectra.runtime.features import Polynomial, Radial, RootPolynomial
from respectra.runtime.program import Program
from respectra.runtime.stages.lattice import Lattice
from respectra.runtime.stages.projection import Projection

KINDS = ["linear", "polynomial", "root-polynomial", "radial", "lattice", "layered-lattice"]


def random_program(kind, bands=31, channels=3):
    random = np.random.default_rng(0)
    if kind.endswith("lattice"):
        layers = 5 if kind == "layered-lattice" else 1
        table = random.uniform(0.5, 1, (45 * layers, bands))
        basis = np.eye(3) + 0.1
        return Program.of(
            Lattice(table=table, basis=basis, cells=8, layers=layers, octaves=(-4, 1))
        )
    features = {
        "linear": Polynomial.complete(channels, 1),
        "polynomial": Polynomial.complete(channels),
        "root-polynomial": RootPolynomial.complete(channels),
        "radial": Radial(random.uniform(size=(10, channels)), random.uniform(0.3, 1, 10)),
    }[kind]
    table = random.normal(size=(features.terms, bands))
    return Program.of(Projection(features=features, table=table))


def random_pixels(*leading, channels=3):
    return np.random.default_rng(1).uniform(-0.05, 1, (*leading, channels)).astype(np.float32)
