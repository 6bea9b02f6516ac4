import io
import struct
import sys
import tracemalloc

import imagecodecs
import numpy as np
import pillow_heif
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageOps

import respectra as rs
from respectra.io.images import open_photo
from respectra.optics.encodings import srgb_to_linear
from tests.support.files import cube, refused, with_png_chunk
from tests.support.photos import DISPLAY_P3, linear_model, save_dng

PIXELS = (cube(bands=3) * 255).astype(np.uint8)
LINEAR = srgb_to_linear(PIXELS / 255)
P3_AS_SRGB = (0.697, 0.023, 0.008)


def flat(colour, mode="RGB"):
    return Image.new(mode, (16, 8), colour)


def saved(image, path, **options):
    image.save(
        path,
        **{"lossless": True, "quality": 100, "exact": True} | options
        if path.suffix == ".webp"
        else options,
    )
    return path


def written(path, data):
    path.write_bytes(data)
    return path


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".bmp", ".webp"])
def test_128_is_linear_0_2159(tmp_path, suffix):
    path = saved(flat((128, 128, 128)), tmp_path / f"a{suffix}")
    image = rs.read_image(path)
    assert (image.shape, image.dtype) == ((8, 16, 3), np.float32)
    assert_allclose(image, 0.2159, atol=5e-5)
    assert_array_equal(rs.read_image(path.rename(tmp_path / "misnamed.jpeg")), image)


@pytest.mark.parametrize("kind", ["png", "tiff", "planar", "big-endian", "numpy"])
def test_all_16_bits_are_kept(tmp_path, kind):
    pixels, path = np.tile(np.uint16([1000, 20000, 65535]), (5, 7, 1)), tmp_path / "a.npy"
    if kind == "png":
        path.write_bytes(imagecodecs.png_encode(pixels))
    elif kind == "planar":
        tifffile.imwrite(
            path, pixels.transpose(2, 0, 1), photometric="rgb", planarconfig="separate"
        )
    elif kind == "numpy":
        np.save(path, pixels.astype(">u2"))
    else:
        tifffile.imwrite(path, pixels, byteorder="<>"[kind == "big-endian"], compression="lzw")
    assert_allclose(rs.read_image(path, encoding="linear"), pixels / 65535, rtol=1e-6)
    assert_allclose(rs.read_image(path), srgb_to_linear(pixels / 65535), rtol=1e-5)


def test_12_bit_tiff_reaches_white_at_4095(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.full((5, 8, 3), 4095, np.uint16), bitspersample=12)
    assert_allclose(rs.read_image(tmp_path / "a.tif"), 1, rtol=1e-6)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_floats_are_linear_and_unclipped(tmp_path, dtype):
    pixels = 3 * cube(bands=3, dtype=dtype) - 1
    tifffile.imwrite(tmp_path / "a.tif", pixels, photometric="rgb")
    np.save(tmp_path / "a.npy", pixels)
    for name in ("a.tif", "a.npy"):
        assert_array_equal(rs.read_image(tmp_path / name), pixels.astype(np.float32))


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".webp"])
def test_display_p3(tmp_path, suffix):
    path = saved(flat((200, 60, 40)), tmp_path / f"a{suffix}", icc_profile=DISPLAY_P3)
    assert_allclose(rs.read_image(path)[4, 4], P3_AS_SRGB, atol=0.01 if suffix == ".jpg" else 1e-3)
    assert_allclose(rs.read_image(path, encoding="srgb")[4, 4], (0.578, 0.045, 0.021), atol=8e-3)


@pytest.mark.parametrize("scale", [np.uint16(257), np.float32(1 / 255)])
def test_display_p3_in_deep_tiffs_keeps_colours_outside_srgb(tmp_path, scale):
    pixels = np.uint8([[(200, 60, 40), (0, 255, 0), (255, 255, 255)]]) * scale
    tifffile.imwrite(tmp_path / "a.tif", pixels, photometric="rgb", iccprofile=DISPLAY_P3)
    expected = [[P3_AS_SRGB, (-0.225, 1.042, -0.079), (1, 1, 1)]]
    assert_allclose(rs.read_image(tmp_path / "a.tif"), expected, atol=1e-3)


def test_an_srgb_profile_changes_nothing_and_costs_nothing(tmp_path):
    profile = imagecodecs.cms_profile("srgb")
    path = saved(Image.fromarray(PIXELS), tmp_path / "a.png", icc_profile=profile)
    assert_array_equal(open_photo(path).values, PIXELS, strict=True)


def test_a_grey_profile(tmp_path):
    profile = imagecodecs.cms_profile("gray", gamma=1.8)
    path = saved(flat(128, "L"), tmp_path / "a.png", icc_profile=profile)
    assert_allclose(rs.read_image(path), np.full((8, 16, 3), (128 / 255) ** 1.8), atol=1e-3)


def test_a_damaged_profile_is_not_ignored(tmp_path):
    with refused("ICC profile.*encoding"):
        rs.read_image(saved(flat("red"), tmp_path / "a.jpg", icc_profile=DISPLAY_P3[:200]))


@pytest.mark.parametrize(
    ("name", "body", "expected"),
    [
        (b"gAMA", struct.pack(">I", 100_000), (200 / 255, 60 / 255, 40 / 255)),
        (b"gAMA", struct.pack(">I", 45_455), (0.578, 0.045, 0.021)),
        (b"cICP", bytes([12, 13, 0, 1]), P3_AS_SRGB),
        (
            b"cHRM",
            struct.pack(">8I", 31270, 32900, 68000, 32000, 26500, 69000, 15000, 6000),
            P3_AS_SRGB,
        ),
    ],
)
def test_png_colour_chunks(tmp_path, name, body, expected):
    png = with_png_chunk(imagecodecs.png_encode(np.uint8([[(200, 60, 40)]])), name, body)
    assert_allclose(rs.read_image(written(tmp_path / "a.png", png))[0, 0], expected, atol=1e-3)


def test_hdr_is_refused(tmp_path):
    png = with_png_chunk(imagecodecs.png_encode(PIXELS), b"cICP", bytes([9, 16, 0, 1]))
    with refused("HDR"):
        rs.read_image(written(tmp_path / "a.png", png))


def test_adobe_rgb_stated_only_in_exif(tmp_path):
    exif = Image.Exif()
    exif[34665] = {40961: 0xFFFF, 40965: {1: "R03"}}
    path = saved(flat((0, 255, 0)), tmp_path / "a.jpg", exif=exif, quality=100)
    assert_allclose(rs.read_image(path)[4, 4], (-0.398, 1, -0.043), atol=3e-3)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".webp"])
def test_orientation(tmp_path, suffix, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    path = saved(Image.fromarray(PIXELS), tmp_path / f"a{suffix}", exif=exif)
    with Image.open(path) as image:
        expected = np.asarray(ImageOps.exif_transpose(image))
    assert expected.shape == ((7, 5, 3) if orientation > 4 else (5, 7, 3))
    assert_allclose(rs.read_image(path, encoding="linear") * 255, expected, atol=1.01)


def test_png_orientation_after_the_pixels(tmp_path):
    exif = Image.Exif()
    exif[274] = 6
    png = with_png_chunk(imagecodecs.png_encode(PIXELS), b"eXIf", exif.tobytes()[6:], at=-12)
    assert_allclose(rs.read_image(written(tmp_path / "a.png", png)), np.rot90(LINEAR, -1), 1e-5)


@pytest.mark.parametrize(
    "name",
    [
        "1.png",
        "1.tif",
        "1.bmp",
        "L.png",
        "L.tif",
        "L.bmp",
        "L.jpg",
        "LA.png",
        "LA.tif",
        "P.png",
        "P.tif",
        "P.bmp",
        "RGBA.png",
        "RGBA.tif",
        "RGBA.webp",
        "RGBA.bmp",
        "CMYK.tif",
        "CMYK.jpg",
    ],
)
def test_grey_palette_alpha_and_cmyk(tmp_path, name):
    mode = name.partition(".")[0]
    image = Image.fromarray(PIXELS).convert(mode)
    if "A" in mode:
        image.putalpha(40)
    path = saved(image, tmp_path / name)
    with Image.open(path) as reopened:
        expected = srgb_to_linear(np.asarray(reopened.convert("RGB")) / 255)
    assert_allclose(rs.read_image(path), expected, atol=8e-3)


def test_premultiplied_alpha_does_not_darken(tmp_path):
    pixels = np.tile(np.uint8([40, 20, 10, 51]), (5, 7, 1))
    tifffile.imwrite(tmp_path / "a.tif", pixels, photometric="rgb", extrasamples=["assocalpha"])
    assert_array_equal(open_photo(tmp_path / "a.tif").values[0, 0], (200, 100, 50))


def test_white_is_zero(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", 255 - PIXELS[..., 0], photometric="miniswhite")
    assert_allclose(rs.read_image(tmp_path / "a.tif")[..., 2], LINEAR[..., 0], rtol=1e-5)


@pytest.mark.parametrize("deep", [False, True])
def test_heic(tmp_path, deep):
    pixels = np.tile(np.uint8([200, 60, 40]), (16, 32, 1))
    pixels[:8, :8] = 255
    stored = pixels * np.uint16(257) if deep else pixels
    exif = Image.Exif()
    exif[274] = 6
    options = {"quality": -1, "chroma": 444, "exif": exif.tobytes(), "icc_profile": DISPLAY_P3}
    mode = "RGB;16" if deep else "RGB"
    pillow_heif.encode(mode, (32, 16), stored.tobytes(), tmp_path / "a.heic", **options)
    image = rs.read_image(tmp_path / "a.heic")
    assert image.shape == (32, 16, 3)
    assert_allclose(image[[2, 20], 13], [(1, 1, 1), P3_AS_SRGB], atol=0.015)


def test_linear_jpeg(tmp_path):
    path = saved(flat((128, 128, 128)), tmp_path / "a.jpg")
    assert_allclose(rs.read_image(path, encoding="linear"), 128 / 255)


def test_raw_for_a_camera_is_neither_balanced_nor_brightened(tmp_path):
    path = save_dng(tmp_path / "a.dng", (0.1, 0.2, 0.15))
    for options in ({"space": "camera"}, {"model": linear_model()}):
        assert_allclose(rs.read_image(path, **options)[30, 30], (0.1, 0.2, 0.15), atol=1e-3)


def test_raw_is_balanced_for_the_models_that_expect_it(tmp_path):
    path = save_dng(tmp_path / "a.tif", (0.1, 0.2, 0.15))
    for model in (None, linear_model(srgb=True), linear_model(quantity="reflectance")):
        assert_allclose(rs.read_image(path, model=model)[30, 30], 0.2, atol=2e-3)


def test_photos_and_models_must_match(tmp_path):
    photo, raw = saved(flat("red"), tmp_path / "a.png"), save_dng(tmp_path / "a.dng", (0.1,) * 3)
    with refused("sRGB photo.*encoding="):
        rs.read_image(photo, model=linear_model())
    with pytest.raises(ValueError, match="image is sRGB"):
        linear_model().predict(rs.read_image(photo)[2:])
    with pytest.raises(ValueError, match="image is raw"):
        linear_model(srgb=True).predict(rs.read_image(raw, space="camera"))
    assert linear_model().predict(rs.read_image(photo, encoding="linear")).shape == (8, 16, 31)
    assert type(rs.read_image(photo) @ np.eye(3)) is np.ndarray


def test_more_channels(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", (cube(bands=6) * 255).astype("u1").transpose(2, 0, 1))
    image = rs.read_image(tmp_path / "a.tif", encoding="linear")
    assert_allclose(image, cube(bands=6), atol=1 / 255)
    with refused("6 channels.*encoding="):
        rs.read_image(tmp_path / "a.tif")
    np.save(tmp_path / "a.npy", cube(bands=4))
    with refused("4 channels and the model takes 3"):
        rs.read_image(tmp_path / "a.npy", model=linear_model(srgb=True))


def test_channels_last_as_tifffile_saves_them_by_default(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", cube(20, 30, 6))
    assert_array_equal(rs.read_image(tmp_path / "a.tif"), cube(20, 30, 6))


def test_numpy_with_channels_first(tmp_path):
    np.save(tmp_path / "a.npy", cube(40, 50, 3).transpose(2, 0, 1))
    assert_array_equal(rs.read_image(tmp_path / "a.npy"), cube(40, 50, 3))


@pytest.mark.parametrize(
    ("pixels", "cause"),
    [
        (PIXELS.astype(np.int64), "int64"),
        (np.ones((9, 3)), "shape"),
        (np.ones((0, 4, 3)), "no pixels"),
    ],
)
def test_arrays_that_are_not_images(tmp_path, pixels, cause):
    np.save(tmp_path / "a.npy", pixels)
    with refused(cause):
        rs.read_image(tmp_path / "a.npy")


@pytest.mark.parametrize("kept", [0, 0.02, 0.5, 0.9])
@pytest.mark.parametrize("format", ["JPEG", "progressive", "PNG", "TIFF", "BMP", "WEBP"])
def test_a_cut_file_is_refused(tmp_path, format, kept):
    image, buffer = Image.fromarray((cube(60, 70, 3) * 255).astype(np.uint8)), io.BytesIO()
    image.save(buffer, format.replace("progressive", "JPEG"), progressive=format == "progressive")
    with refused("empty|short|incomplete"):
        rs.read_image(written(tmp_path / "a", buffer.getvalue()[: int(kept * buffer.tell())]))


def test_padding_and_a_spoilt_exif_header_are_passed_over(tmp_path):
    clean = saved(flat((200, 60, 40)), tmp_path / "a.jpg", icc_profile=DISPLAY_P3)
    data = clean.read_bytes()
    spoilt = data[:2] + b"\xff\xff\xff\xe1\0\x10Exif\0\0garbage!\0\0" + data[2:]
    assert_array_equal(rs.read_image(written(tmp_path / "b.jpg", spoilt)), rs.read_image(clean))


def test_a_profile_over_several_jpeg_segments(tmp_path):
    path = saved(flat((200, 60, 40)), tmp_path / "a.jpg", icc_profile=DISPLAY_P3 + bytes(150_000))
    assert_allclose(rs.read_image(path)[4, 4], P3_AS_SRGB, atol=0.01)


def test_the_first_frame_of_an_animated_webp(tmp_path):
    frames = {"save_all": True, "append_images": [flat("red")], "lossless": True}
    path = saved(flat((128, 128, 128)), tmp_path / "a.webp", **frames)
    assert_allclose(rs.read_image(path), 0.2159, atol=1e-4)


def test_a_video_after_the_jpeg_is_ignored(tmp_path):
    path = saved(flat((128, 128, 128)), tmp_path / "a.jpg")
    assert_allclose(
        rs.read_image(written(path, path.read_bytes() + b"ftypmp42")), 0.2159, atol=1e-4
    )


@pytest.mark.filterwarnings("error")
def test_200_megapixels_open_without_a_float_copy(tmp_path):
    path = written(tmp_path / "a.jpg", imagecodecs.jpeg8_encode(np.zeros((12_240, 16_320), "u1")))
    tracemalloc.start()
    photo = open_photo(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert photo.values.shape == (12_240, 16_320, 3)
    assert peak < 250e6


@pytest.mark.parametrize(("module", "extra"), [("rawpy", "raw"), ("pillow_heif", "heic")])
def test_a_missing_extra_is_named(tmp_path, monkeypatch, module, extra):
    monkeypatch.setitem(sys.modules, module, None)
    path = written(tmp_path / ("a.nef" if extra == "raw" else "a.heic"), b"\0\0\0\x18ftypheic")
    with pytest.raises(ImportError, match=rf"respectra\[{extra}\]"):
        rs.read_image(path)
