"""Damaged and oversized files give one clear line, never a crash, a hang or a huge allocation."""

import io
import json
import random
import struct
import sys
import zipfile

import h5py
import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image
from scipy.io import savemat

import respectra as rs
from respectra.io import FileError
from tests.support.files import GRID, cube, edit, png_chunk, run_python, save_envi
from tests.support.photos import DISPLAY_P3

_WORDS = [
    b"{",
    b"}",
    b"=",
    b",",
    b";",
    b"\n",
    b"-",
    b"\0",
    b'"',
    b"nan",
    b"1e999",
    b"9" * 25,
    b"\xff",
]
_ROWS = "".join(f"{w:g},{w / 900:.3f},0.{w:g},{500 / w:.2f}\n" for w in GRID[:8])
_SAMPLES = {f"{w:g}": [0.1, 0.5, w / 900] for w in GRID[:4]}
TEXTS = {
    "columns.csv": "# title\nwavelength,R,G,B\n" + _ROWS,
    "rows.csv": "name;R;G;B;400;410;420;430;440\n" + "patch;1;2;3;0,1;0,2;0,3;0,4;0,5\n" * 3,
    "rit.txt": "Camera\n" + ("0.5\t" * 33 + "\n") * 3,
    "aces.json": json.dumps(
        {"spectral_data": {"index": {"main": list("RGB")}, "data": {"main": _SAMPLES}}}
    ),
}


def mutations(data, count):
    generator = random.Random(0)
    for _ in range(count):
        changed = bytearray(data)
        for _ in range(generator.randint(1, 3)):
            start = generator.randrange(len(changed) + 1)
            length, new = generator.choice(
                [
                    (1, generator.randbytes(1)),
                    (1, generator.randbytes(1)),
                    (generator.randint(0, 4), generator.choice(_WORDS)),
                    (generator.randint(1, 30), b""),
                    (0, changed[max(0, start - 30) : start]),
                ]
            )
            changed[start : start + length] = new
        yield changed if generator.random() < 0.9 else changed[: generator.randrange(len(data))]


def fuzz(path, read, count=150, error_type=FileError):
    """The messages of the refusals. Anything else that is raised fails the test."""
    messages = []
    for data in mutations(path.read_bytes(), count):
        path.write_bytes(data)
        try:
            read(path)
        except error_type as error:
            messages.append(str(error))
    assert messages
    assert all(path.name in message and "\n" not in message for message in messages)
    return messages


def assert_all_specific(messages):
    """Our own parsers always know what was wrong."""
    assert not [message for message in messages if "cannot be read as" in message]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("read", [rs.read_camera, rs.read_illuminant, rs.read_chart])
@pytest.mark.parametrize("name", TEXTS)
def test_text(tmp_path, name, read):
    (tmp_path / name).write_text(TEXTS[name])
    assert_all_specific(fuzz(tmp_path / name, read))


@pytest.mark.filterwarnings("error")
def test_envi(tmp_path):
    extra = "data gain values = {1, 2, 3}\nreflectance scale factor = 9\nbbl = {1, 0, 1}\n"
    path = save_envi(tmp_path / "a.hdr", cube(bands=3), extra=extra, grid=GRID[:3])
    assert_all_specific(fuzz(path, rs.read_cube, 400))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["a.npy", "a.npz", "a.tif", "a.mat"])
def test_cubes(tmp_path, name):
    rs.write_cube(tmp_path / name, cube(2, 3, 4), GRID[:4])
    fuzz(tmp_path / name, rs.read_cube)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["a.png", "a.jpg", "a.bmp"])
def test_photos(tmp_path, name):
    Image.new("RGB", (7, 5), "red").save(tmp_path / name)
    fuzz(tmp_path / name, rs.read_image)


def test_profiles(tmp_path):
    def read(path):
        Image.new("RGB", (2, 2)).save(path, "JPEG", icc_profile=path.read_bytes())
        rs.read_image(path)

    (tmp_path / "a.jpg").write_bytes(DISPLAY_P3)
    fuzz(tmp_path / "a.jpg", read, 60)


def test_model_file(tmp_path):
    rs.bake(rs.default_model(), cells=4).save(path := tmp_path / "model.npz")
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    fuzz(path, rs.load, error_type=ValueError)

    # The archive's checksums catch most of that damage, so damage the description inside it too.
    def load_with_description(path):
        description = io.BytesIO()
        np.save(description, np.fromfile(path, np.uint8))
        with zipfile.ZipFile(path, "w") as archive:
            for name, data in (members | {"metadata.npy": description.getvalue()}).items():
                archive.writestr(name, data)
        rs.load(path).predict(np.ones((3, 3)))

    np.load(io.BytesIO(members["metadata.npy"])).tofile(path)
    fuzz(path, load_with_description, error_type=ValueError)


def npy_header(shape):
    header = io.BytesIO()
    fields = {"descr": "<f4", "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(header, fields)
    return header.getvalue()


def save_claims(folder):
    """Small files that claim to be huge, named for the reader to give them to."""
    huge, large = (10**6, 10**6, 31), (20_000, 20_000, 31)
    edit(save_envi(folder / "cube1.hdr", cube()), "lines = 5", "lines = 1000000000000")
    edit(save_envi(folder / "cube2.hdr", cube()), "lines = 5", "lines = 100000000")
    for number, shape in enumerate((huge, large)):
        (folder / f"cube{number}.npy").write_bytes(npy_header(shape))
        with zipfile.ZipFile(folder / f"cube{number}.npz", "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("cube.npy", npy_header(shape))
    with h5py.File(folder / "cube.h5", "w") as file:
        file.create_dataset("cube", huge, "f4", chunks=(1, 1, 31))
    with h5py.File(folder / "image.h5", "w") as file:
        file.create_dataset("rgb", (30_000, 30_000, 3), "f4", chunks=(1, 1, 3))
    with h5py.File(folder / "camera.h5", "w") as file:
        file.create_dataset("filters", (10**9, 3), "f4", chunks=(1, 3))
    savemat(mat := folder / "cube.mat", {"cube": cube()})
    mat.write_bytes(
        mat.read_bytes().replace(struct.pack("3i", 5, 7, 31), struct.pack("3i", *large))
    )
    png = imagecodecs.png_encode(np.zeros((5, 7, 3), np.uint8))
    jpeg = imagecodecs.jpeg8_encode(np.zeros((5, 7, 3), np.uint8))
    for side in (20_000, 60_000):
        header = png_chunk(b"IHDR", struct.pack(">II", side, side) + png[24:29])
        (folder / f"image{side}.png").write_bytes(png[:8] + header + png[33:])
        size = struct.pack(">HH", side, side)
        (folder / f"image{side}.jpg").write_bytes(jpeg.replace(b"\0\5\0\7", size))
        for name, values in (("image", cube(bands=3)), ("cube", cube())):
            tifffile.imwrite(
                tiff := folder / f"{name}{side}.tif", values, metadata=None, compression="zlib"
            )
            with tifffile.TiffFile(tiff, mode="r+") as file:
                for page in file.pages:
                    page.tags["ImageWidth"].overwrite(side)
                    page.tags["ImageLength"].overwrite(side)
    with (folder / "camera.csv").open("wb") as file:
        file.write(b"400,1\n")
        file.truncate(2**27)
    return [path for path in folder.iterdir() if path.suffix != ".raw"]


@pytest.mark.skipif(sys.platform != "linux", reason="caps the address space")
def test_claims_are_refused_under_a_memory_cap(tmp_path):
    code = """
        import pathlib, re, resource, sys
        import h5py, imagecodecs, scipy.io, tifffile, PIL.JpegImagePlugin, respectra.io
        used = int(pathlib.Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + 2**27, resource.RLIM_INFINITY))
        for path in map(pathlib.Path, sys.argv[1:]):
            try:
                getattr(respectra.io, "read_" + re.match("[a-z]+", path.name)[0])(path)
                print(path, "was read")
            except respectra.io.FileError as error:
                print(error)
    """
    paths = save_claims(tmp_path)
    lines = run_python(code, *paths, check=True).stdout.splitlines()
    assert len(lines) == len(paths)
    assert not [line for line in lines if not any(w in line for w in ("limit", "short", "size"))]
