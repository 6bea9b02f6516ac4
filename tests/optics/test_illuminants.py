import numpy as np
import pytest

from respectra.optics.illuminants import illuminant_power

GRID = np.arange(400, 701, 10)


def test_d65_has_its_tabulated_values():
    np.testing.assert_allclose(illuminant_power("d65", GRID)[[0, 16]], [82.7549, 100])


def test_a_is_a_black_body():
    named, warm = illuminant_power("A", GRID), illuminant_power(2856, GRID)
    np.testing.assert_allclose(named / named.max(), warm, rtol=2e-3)


def test_emission_lines_keep_their_energy_on_a_coarse_grid():
    fine = illuminant_power("FL11", np.arange(400, 701, 5))
    assert 2 * illuminant_power("F11", GRID).sum() == pytest.approx(fine.sum(), rel=0.01)


def test_a_measured_curve():
    np.testing.assert_allclose(illuminant_power(([300, 800], [3, 8]), GRID), GRID / 100)


@pytest.mark.parametrize(
    ("illuminant", "message"),
    [("sunset", "unknown"), (65, "kelvin"), (np.ones(30), "shape"), (np.zeros(31), "no power")],
)
def test_bad_illuminants_are_refused(illuminant, message):
    with pytest.raises(ValueError, match=message):
        illuminant_power(illuminant, GRID)
