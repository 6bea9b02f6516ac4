"""From examples to a network's program: a lattice for three channels, or the network itself."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from respectra._types import Array
from respectra.optics.camera import Camera
from respectra.runtime import cpu
from respectra.runtime.chromaticity import positive_basis
from respectra.runtime.program import Program
from respectra.runtime.stages.correction import Correction
from respectra.runtime.stages.lattice import Lattice
from respectra.runtime.stages.network import Network, network_inputs
from respectra.solvers.network_examples import Examples
from respectra.solvers.network_training import Trainee, train_networks

# Brightness relative to the level is told apart within this many octaves.
_WIDEST_OCTAVES = (-8.0, 4.0)


@dataclass(frozen=True)
class Design:
    """What networks for one camera have in common. See `Network` for `basis` and `octaves`."""

    basis: Array
    octaves: tuple[float, float] | None
    hidden: Sequence[int]
    steps: int
    threads: int | None

    def train(
        self, examples: Examples, trainees: Sequence[Trainee], random: np.random.Generator
    ) -> list[Network]:
        """A network for each trainee, each minimising the mean relative absolute error."""
        basis = self.basis.astype(np.float32)
        inputs, brightness = network_inputs(examples.rgb, basis, self.octaves, examples.levels)
        targets = examples.spectra / np.where(brightness > 0, brightness, 1)
        weights = examples.loss_weights() * brightness
        # The camera's units must not reach the outputs, which are capped.
        unit = float(np.median(np.abs(targets[:1024]).mean(axis=1)))
        lesson = (inputs, targets / unit, weights * unit, trainees, self.hidden, self.steps)
        table = unit * np.eye(targets.shape[1])
        return [
            Network(table=table, basis=self.basis, layers=layers, octaves=self.octaves)
            for layers in train_networks(*lesson, random, self.threads)
        ]

    def error(self, network: Network, examples: Examples) -> float:
        """A network's mean relative absolute error, before any correction."""
        relative = examples.rgb / examples.levels
        estimates = examples.levels * cpu.run(Program.of(network), relative, threads=self.threads)
        return float((np.abs(estimates - examples.spectra) * examples.loss_weights()).mean())

    def program(
        self, networks: Sequence[Network], correction: Correction | None, cells: int, layers: int
    ) -> Program:
        """The networks' geometric mean, corrected. Only a lattice can hold more than one."""
        if len(self.basis) != 3:
            return Program.of(networks[0], *([correction] if correction else []))

        def spectra(colours: Array) -> Array:
            estimates = np.ones((len(colours), networks[0].outputs))
            for network in networks:
                own = cpu.run(Program.of(network), colours, threads=self.threads)
                estimates *= own ** (1 / len(networks))
            if correction is None:
                return estimates
            return cpu.run(Program.of(correction), colours, threads=self.threads, context=estimates)

        brightness = (layers, self.octaves) if self.octaves else ()
        return Program.of(Lattice.sample(spectra, self.basis, cells, *brightness))


def chromaticity_basis(camera: Camera | None, colours: Array) -> Array:
    """A basis in which the channels weigh alike, and brightness is about the L1 norm."""
    if colours.shape[1] == 3:
        basis = positive_basis(camera, colours)
    else:
        sizes = np.abs(colours).mean(axis=0, dtype=float)
        basis = np.diag(sizes.max() / np.where(sizes > 0, sizes, sizes.max()))
    return basis * np.abs(colours).sum(dtype=float) / np.abs(colours @ basis).sum()


def octaves_of(examples: Examples, basis: Array) -> tuple[float, float]:
    """The range of `log2(brightness / level)` that the examples can teach."""
    relative = np.abs(examples.rgb @ basis).sum(axis=1) / examples.levels[:, 0]
    ends = np.clip(np.quantile(relative, [0.005, 0.999]), *np.exp2(_WIDEST_OCTAVES))
    low, high = np.log2(ends).tolist()
    return min(low, high - 1), high
