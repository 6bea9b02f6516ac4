"""Photos to disk, start-up, and each reader and writer against the bare transfer of its bytes."""

import shutil
import subprocess
import sys
import time
from functools import cache

import imagecodecs
import numpy as np
import pytest
from PIL import Image

import respectra as rs
from benchmarks.timing import best_time
from benchmarks.yardsticks import STANDARD_SIZE
from respectra.cli import pictures, sample
from respectra.io.description import set_aside
from respectra.optics.encodings import decoding_table
from tests.support.commands import peak_memory
from tests.support.photos import DISPLAY_P3

SIZES = {24: (4000, 6000), 100: (8660, 11_548)}


@cache
def tile():
    """The sample scene with sensor noise, which gives a JPEG the size of a real one."""
    scene = sample.render()
    return pictures.to_srgb8(scene * np.random.default_rng(0).normal(1, 0.04, scene.shape))


def save_photo(path, size, **options):
    repeats = [-(-length // side) for length, side in zip(size, tile().shape, strict=False)]
    pixels = np.tile(tile(), (*repeats, 1))[: size[0], : size[1]]
    Image.fromarray(pixels).save(path, quality=92, **options)
    return path


def write_bytes(path, count):
    """The fastest way to write: into reserved space, from one buffer that stays in cache."""
    block = np.ones(2**21, np.uint8)
    with path.open("wb", buffering=0) as file:
        set_aside(file, count)
        for start in range(0, count, len(block)):
            file.write(block[: count - start])


def decode(path):
    return imagecodecs.jpeg8_decode(path.read_bytes())


@pytest.mark.parametrize(
    ("megapixels", "kind", "most_gigabytes"),
    [
        (24, "srgb", 1),
        (24, "display_p3", 1),
        (24, "portrait", 1),
        pytest.param(100, "srgb", 2, marks=pytest.mark.slow),
        pytest.param(100, "display_p3", 2, marks=pytest.mark.slow),
    ],
)
def test_photo_to_envi(race, tmp_path, megapixels, kind, most_gigabytes):
    """The whole command, start-up included."""
    exif = Image.Exif()
    exif[274] = 6 if kind == "portrait" else 1
    profile = DISPLAY_P3 if kind == "display_p3" else None
    photo = save_photo(tmp_path / "photo.jpg", SIZES[megapixels], exif=exif, icc_profile=profile)
    data, peaks = tmp_path / "cube.img", []

    def decode_and_write():
        write_bytes(data, decode(photo).size // 3 * 31 * 4)

    def ours():
        peaks.append(peak_memory("reconstruct", photo, "-o", tmp_path / "cube.hdr", "--force"))

    def seconds(job):
        data.unlink(missing_ok=True)
        start = time.perf_counter()
        job()
        return time.perf_counter() - start

    row = race(ours, once=True)
    # Finding memory to cache gigabytes in takes the kernel a time that varies severalfold.
    limit, row.seconds = np.min([(seconds(decode_and_write), seconds(ours)) for _ in range(5)], 0)
    data.unlink()
    row.within("decoding and writing", limit, 1.3 if megapixels == 100 else None)
    verdict = "met" if max(peaks) < most_gigabytes * 1e9 else "MISSED"
    row.note(f"peak memory {max(peaks) / 1e9:.2f} GB [< {most_gigabytes}: {verdict}]")


def test_help(race):
    def start(*words):
        return lambda: subprocess.run([sys.executable, *words], check=True, capture_output=True)

    row = race(start("-m", "respectra", "--help"))
    row.within("an empty Python", start("-c", ""))
    row.within("0.3 s", 0.3, at_most=1)


@pytest.mark.parametrize("profile", [None, DISPLAY_P3], ids=["srgb", "display_p3"])
def test_read_image(race, tmp_path, profile):
    photo = save_photo(tmp_path / "photo.jpg", (3000, 4000), icc_profile=profile)
    row = race(lambda: rs.read_image(photo))
    row.within("decoding and a look-up", lambda: decoding_table(8, "srgb")[decode(photo)])


@pytest.mark.parametrize("name", ["a.hdr", "a.npy", "a.npz", "a.tif", "a.h5", "a.mat", "a.zarr"])
def test_write_cube(race, tmp_path, name):
    cube = np.random.default_rng(0).random((*STANDARD_SIZE, 31), np.float32)
    row = race(lambda: rs.write_cube(tmp_path / name, cube))
    row.within("ndarray.tofile", lambda: cube.tofile(tmp_path / "bare"))
    bare = best_time(lambda: np.fromfile(tmp_path / "bare", np.float32))
    row.note(f"read in {best_time(lambda: rs.read_cube(tmp_path / name)) / bare:.2f} x np.fromfile")
    shutil.rmtree(tmp_path)
