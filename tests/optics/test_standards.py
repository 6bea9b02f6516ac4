import numpy as np

from respectra.optics.illuminants import colour_science
from respectra.optics.standards import colour_checker, standard_table


def test_the_tables_are_those_of_colour_science():
    colour = colour_science()
    observer = "CIE 1964 10 Degree Standard Observer"
    for kind, name, curves in (
        ("light", "FL11", colour.SDS_ILLUMINANTS["FL11"]),
        ("camera", observer, colour.MSDS_CMFS[observer]),
    ):
        table = np.column_stack(standard_table(kind, name))
        np.testing.assert_array_equal(table, np.c_[curves.wavelengths, curves.values])
    blue = colour.SDS_COLOURCHECKERS["BabelColor Average"]["blue"]
    np.testing.assert_allclose(colour_checker()[1][12], blue.values)
