import os

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import respectra as rs
from respectra.optics.encodings import decode
from respectra.runtime import cpu, reference
from respectra.runtime.features import Polynomial
from respectra.runtime.program import Program
from respectra.runtime.stages.projection import Projection
from tests.support.assertions import assert_precise
from tests.support.interrupts import stopped_by_ctrl_c
from tests.support.programs import KINDS, random_pixels, random_program

IDENTITY = Program.of(Projection.linear(np.eye(3)))


@pytest.mark.parametrize("kind", KINDS)
def test_every_band_count_matches_the_reference(kind, instruction_set):
    pixels = random_pixels(211)
    for bands in [1, 2, 3, 7, 8, 9, 16, 17, 24, 31, 32, 33, 47, 64, 81, 204]:
        program = random_program(kind, bands)
        assert_precise(cpu.run(program, pixels), reference.run(program, pixels))


@pytest.mark.parametrize("kind", KINDS[:4])
@pytest.mark.parametrize("channels", [1, 2, 4, 16, 32])
def test_every_channel_count_matches_the_reference(kind, channels, instruction_set):
    program, pixels = random_program(kind, channels=channels), random_pixels(101, channels=channels)
    assert_precise(cpu.run(program, pixels), reference.run(program, pixels))


@given(
    kind=st.sampled_from(["linear", "radial", "layered-lattice"]),
    dtype=st.sampled_from([np.float16, np.float32, np.float64]),
    bands=st.integers(1, 70),
    columns=st.integers(1, 200),
    offset=st.integers(0, 70),
    gap=st.sampled_from([0, 0, 3]),
    planar=st.booleans(),
)
def test_any_output_gets_the_same_bits_and_nothing_beside_it(
    instruction_set, kind, dtype, bands, columns, offset, gap, planar
):
    program, pixels = random_program(kind, bands), random_pixels(3, columns)
    pixels[1, columns // 2, 0] = np.nan
    expected = np.array([cpu.run(program, pixel) for pixel in pixels.reshape(-1, 3)])

    def window(memory):
        values = memory[offset:][: 3 * (columns + gap) * bands * np.dtype(dtype).itemsize].view(
            dtype
        )
        if planar:
            return np.moveaxis(values.reshape(bands, 3, -1), 0, -1)[:, :columns]
        return values.reshape(3, -1, bands)[:, :columns]

    memory, wanted = np.full((2, 3 * 203 * 70 * 8 + 200), 7, np.uint8)
    window(wanted)[:] = expected.reshape(3, columns, bands)
    cpu.run(program, pixels, out=window(memory))
    np.testing.assert_array_equal(memory, wanted)


@pytest.mark.parametrize("kind", ["linear", "radial", "lattice"])
@pytest.mark.parametrize("planar", [False, True])
def test_streamed_output_equals_cached_output(kind, planar, instruction_set):
    program, pixels = random_program(kind), random_pixels(90_001)
    pixels[::1009] = np.nan
    out = np.empty((31, len(pixels)), np.float32).T if planar else None
    expected = np.vstack([cpu.run(program, part) for part in np.array_split(pixels, 7)])
    np.testing.assert_array_equal(cpu.run(program, pixels, out, threads=3), expected)


@pytest.mark.parametrize("encoding", ["srgb", "linear"])
@pytest.mark.parametrize("dtype", ["u1", "u2", ">u2"])
def test_every_integer_decodes_as_in_fitting(dtype, encoding, instruction_set):
    pixels = np.arange(np.iinfo(dtype).max + 1).repeat(3).reshape(-1, 3).astype(dtype)
    decoded = cpu.run(IDENTITY, pixels, encoding=encoding)
    np.testing.assert_array_equal(decoded, decode(pixels, encoding))


def test_encoded_floats_are_decoded_when_asked(instruction_set):
    pixels = random_pixels(100)
    decoded = cpu.run(IDENTITY, pixels, encoding="srgb")
    np.testing.assert_allclose(decoded, decode(pixels.astype(float), "srgb"), rtol=2e-6)
    assert np.isnan(cpu.run(IDENTITY, [np.inf, 0, 0], encoding="srgb")).all()


def test_half_precision_rounds_as_numpy_does(instruction_set):
    halves = np.arange(0x7C00, dtype=np.uint16).view(np.float16)
    signed = np.c_[halves, -halves, halves]
    np.testing.assert_array_equal(cpu.run(IDENTITY, signed), signed.astype(np.float32))
    ties = (signed[1:].astype(np.float32) + signed[:-1]) / 2
    pixels = np.r_[ties, ties * np.float32(1.0001), [[65519, 65520, 1e9]]].astype(np.float32)
    with np.errstate(over="ignore"):
        expected = pixels.astype(np.float16)
    np.testing.assert_array_equal(cpu.run(IDENTITY, pixels, dtype=np.float16), expected)


def test_terms_that_cancel_are_redone_in_float64(instruction_set):
    # (r - g)^6, multiplied out, where r and g are 3% apart: float32 keeps no digit of it.
    exponents = [[6 - power, power] for power in range(7)]
    table = np.array([[1.0], [-6], [15], [-20], [15], [-6], [1]])
    program = Program.of(Projection(features=Polynomial(exponents), table=table))
    pixels = np.linspace(0.5, 1, 60, dtype=np.float32)[:, None] * np.float32([1, 1.03])
    np.testing.assert_allclose(cpu.run(program, pixels), np.diff(pixels.astype(float)) ** 6, 1e-4)


def _endless_call():
    """Minutes of work in no memory."""
    count = 2**33
    pixels = np.broadcast_to(np.float32([0.2, 0.3, 0.4]), (count, 3))
    out = np.lib.stride_tricks.as_strided(np.empty(31, np.float32), (count, 31), (0, 4))
    cpu.run(random_program("polynomial"), pixels, out, threads=1)


@pytest.mark.skipif(os.name != "posix", reason="sends a signal")
def test_another_thread_runs_during_a_call_and_can_interrupt_it():
    with stopped_by_ctrl_c():
        _endless_call()


def test_an_instruction_set_can_be_forced(instruction_set):
    assert rs.instruction_set() == instruction_set
    with pytest.raises(ValueError, match="choose from baseline"):
        rs.set_instruction_set("mmx")
