import asyncio
import errno
import signal
import sys
import time

import h5py
import numpy as np
import pytest
import zarr
from numpy.testing import assert_allclose, assert_array_equal

import respectra as rs
from respectra.io import Cube, write_strips
from respectra.io.writing import FORMATS
from tests.support.files import GRID, cube, run_python

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs fork and resource limits")


def target(folder, format):
    return folder / f"{format.replace('.', '')}{FORMATS[format][1][0]}"


def assert_holds(path, expected):
    assert_allclose(rs.read_cube(path).data, expected, rtol=0, atol=0 if path.suffix else 1e-5)


@pytest.mark.parametrize("format", FORMATS)
def test_cubes_describe_themselves(tmp_path, format):
    path, grid = target(tmp_path, format), 400 + np.arange(31) ** 1.5
    written = Cube(cube(), grid, "reflectance", None, grid / 9, {"camera": "Süß 1", "model": "PR"})
    rs.write_cube(path, written, format=format)
    read = rs.read_cube(path)
    assert_holds(path, cube())
    assert_array_equal(read.wavelengths, grid)
    assert_array_equal(read.illumination, grid / 9)
    assert (read.quantity, read.metadata["camera"], read.metadata["model"]) == (
        "reflectance",
        "Süß 1",
        "PR",
    )


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("shape", [(1, 1, 1), (4, 5, 1), (4, 5, 3), (1, 6, 4), (31, 40, 2)])
@pytest.mark.parametrize("labelled", [False, True])
def test_awkward_shapes_come_back(tmp_path, format, shape, labelled):
    path, grid = target(tmp_path, format), GRID[: shape[2]] if labelled else None
    rs.write_cube(path, np.asfortranarray(cube(*shape)), grid, format=format)
    assert rs.read_cube(path).shape == shape
    assert_holds(path, cube(*shape))
    assert_array_equal(rs.read_cube(path).wavelengths, grid)


@pytest.mark.parametrize("format", FORMATS)
def test_strips_may_share_a_buffer(tmp_path, format):
    def strips():
        buffer = np.empty((2, 7, 31), np.float32)
        for strip in np.array_split(cube(), 3):
            buffer[: len(strip)] = strip
            yield buffer[: len(strip)]

    write_strips(target(tmp_path, format), strips(), (5, 7, 31), format=format)
    assert_holds(target(tmp_path, format), cube())


def test_others_read_what_we_write(tmp_path):
    for name in ("a.npy", "a.npz", "a.h5", "a.zarr"):
        rs.write_cube(tmp_path / name, cube(dtype=np.float16), GRID)
    assert_array_equal(np.load(tmp_path / "a.npy"), cube(dtype=np.float16), strict=True)
    assert_array_equal(np.load(tmp_path / "a.npy", mmap_mode="r"), cube(dtype=np.float16))
    with np.load(tmp_path / "a.npz") as archive, h5py.File(tmp_path / "a.h5") as file:
        for arrays in (archive, file, zarr.open(tmp_path / "a.zarr")):
            assert_array_equal(arrays["cube"][...], cube(dtype=np.float16), strict=True)
            assert_array_equal(arrays["bands"][...], GRID)


def test_integers_keep_their_values_and_masked_pixels_become_nan(tmp_path):
    counts, mask = (cube() * 4000).astype(np.uint16), cube()[..., 0] > 0.3
    rs.write_cube(tmp_path / "a.npy", Cube(counts, mask=mask))
    assert_holds(tmp_path / "a.npy", np.where(mask[..., None], counts, np.nan))


@pytest.mark.parametrize(
    ("name", "arguments", "cause"),
    [
        ("a.jpg", (cube(),), r"use \.hdr"),
        ("a.hdr", (cube()[0],), "rows, columns, bands"),
        ("a.hdr", (cube(), GRID[1:]), "31 bands but 30 wavelengths"),
        ("a.hdr", (cube(), GRID / 1000), "unit"),
        ("a.hdr", (cube() * 1j,), "real numbers"),
        ("absent/a.hdr", (cube(),), "does not exist"),
    ],
)
def test_wrong_requests_write_nothing(tmp_path, name, arguments, cause):
    with pytest.raises((ValueError, TypeError, OSError), match=cause):
        rs.write_cube(tmp_path / name, *arguments)
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("format", ["png", "zarr"])
@pytest.mark.parametrize("name", ["thesis.tex", ".git"])
def test_a_folder_of_other_files_is_never_replaced(tmp_path, format, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(FileExistsError, match="other files"):
        rs.write_cube(tmp_path, cube(), format=format)
    assert (tmp_path / name).read_text() == "mine"


@pytest.mark.parametrize("format", FORMATS)
def test_a_short_stream_leaves_the_old_file_and_nothing_else(tmp_path, format):
    path = target(tmp_path, format)
    rs.write_cube(path, cube(), format=format)
    before = sorted(tmp_path.iterdir())
    with pytest.raises(ValueError, match="3 rows short"):
        write_strips(path, [cube(2, 9)], (5, 9, 31), format=format)
    assert_holds(path, cube())
    assert sorted(tmp_path.iterdir()) == before


@pytest.fixture
def old_files(tmp_path):
    paths = {format: target(tmp_path, format) for format in FORMATS}
    for format, path in paths.items():
        rs.write_cube(path, cube(), format=format)
    return [f"{format}={path}" for format, path in paths.items()], list(paths.values())


@posix_only
def test_a_full_disk_leaves_the_old_file_whole(tmp_path, old_files):
    before = sorted(tmp_path.iterdir())
    code = """
        import resource, sys, numpy as np, respectra as rs
        for room in (200, 5_000, 100_000):
            resource.setrlimit(resource.RLIMIT_FSIZE, (room, resource.RLIM_INFINITY))
            for format, path in (argument.split("=", 1) for argument in sys.argv[1:]):
                try:
                    rs.write_cube(path, np.ones((60, 50, 31)), range(400, 431), format=format)
                except OSError as error:
                    print(error.filename == path, error.strerror)
    """
    result = run_python(code, *old_files[0])
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout.splitlines() == ["True File too large"] * 3 * len(FORMATS)
    assert sorted(tmp_path.iterdir()) == before
    for path in old_files[1]:
        assert_holds(path, cube())


def test_a_failed_zarr_write_ends_before_its_folder_is_removed(tmp_path, monkeypatch):
    store = pytest.importorskip("zarr.storage").LocalStore
    real, finished = store.set, []

    async def failing_first(self, key, value):
        if key == "cube/c/0/0/0":
            await asyncio.sleep(0.05)
            raise OSError(errno.ENOSPC, "No space left on device")
        if key == "cube/c/0/1/0":
            await asyncio.to_thread(lambda: (time.sleep(0.3), finished.append(key)))
        await real(self, key, value)

    monkeypatch.setattr(store, "set", failing_first)
    with pytest.raises(OSError, match="No space"):
        rs.write_cube(tmp_path / "a.zarr", np.ones((2, 600, 31)))
    assert (finished, list(tmp_path.iterdir())) == (["cube/c/0/1/0"], [])


@posix_only
def test_a_kill_leaves_the_old_file_whole(old_files):
    code = """
        import os, signal, sys, numpy as np, h5py, scipy.io, tifffile, zarr
        from respectra.io import write_strips
        def strips():
            yield np.ones((300, 50, 31))
            os.kill(os.getpid(), signal.SIGKILL)
        for format, path in (argument.split("=", 1) for argument in sys.argv[1:]):
            if os.fork() == 0:
                write_strips(path, strips(), (600, 50, 31), format=format)
            print(os.wait()[1], flush=True)
    """
    assert run_python(code, *old_files[0]).stdout.split() == [str(+signal.SIGKILL)] * len(FORMATS)
    for path in old_files[1]:
        assert_holds(path, cube())
