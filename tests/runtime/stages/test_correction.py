import numpy as np
import pytest

import respectra as rs
from respectra.optics import metamers
from respectra.runtime import cpu
from respectra.runtime.stages.correction import Correction
from tests.support import synthetic
from tests.support.assertions import assert_precise


@pytest.mark.parametrize(("channels", "bands"), [(1, 31), (3, 31), (3, 2), (6, 81), (32, 31)])
def test_it_agrees_with_the_float64_solver(instruction_set, channels, bands):
    """Errors grow from row to row, from those that float32 settles to colours that nothing has."""
    random = np.random.default_rng(0)
    curves, truth = synthetic.camera(channels, bands).sensitivities, synthetic.spectra(500, bands)
    sizes = np.geomspace(1e-3, 1, len(truth))[:, None]
    colours = truth**2 @ curves * (1 + sizes * random.normal(size=(len(truth), channels)))
    estimates = truth**2 * (1 + 2 * sizes * random.normal(size=truth.shape))
    colours, estimates = colours.astype(np.float32), estimates.astype(np.float32)
    colours[7], estimates[9] = 0, 0
    spectra = cpu.run(rs.Program.of(Correction.of(curves)), colours, context=estimates)
    assert spectra.min() == 0
    assert not spectra[7].any()
    assert_precise(spectra, metamers.correct(estimates, colours, curves))


def test_weak_combinations_of_channels_can_be_left_out():
    green = synthetic.camera().sensitivities[:, 1]
    curves = np.c_[green, 0.98 * green + 0.02 * np.roll(green, 2)]
    truth = synthetic.spectra(20)
    noisy = truth @ curves * [1.01, 0.99]

    def change(**options):
        program = rs.Program.of(Correction.of(curves, **options))
        return np.abs(cpu.run(program, noisy, context=truth) / truth - 1).max()

    assert change(weakest=0.03) < 0.01 < 1 < change()
