"""Decodes picture files to their stored values, upright and without alpha."""

import contextlib
import mmap
import re
import struct
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from respectra._types import Array
from respectra.io import limits, profiles
from respectra.io.errors import FileError, import_extra, signature
from respectra.io.formats import tiff
from respectra.io.stored import full_scale
from respectra.optics.camera import MOST_CHANNELS

_ORIENTATION, _EXIF_IFD, _INTEROP_IFD, _COLOUR_SPACE, _ICC_TAG = 274, 34665, 40965, 40961, 34675
_JPEG_MARKER = re.compile(rb"\xff[\xc0-\xcf\xda-\xfe]")
_JPEG_FRAMES, _JPEG_SCAN = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}, 0xDA
_MOST_JPEG_SEGMENTS = 100_000
_HEIF_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1")


@dataclass
class Decoded:
    #: (rows, columns, channels), as stored.
    pixels: Array
    profile: profiles.Profile = None
    is_cmyk: bool = False
    #: The stored value that stands for 1, if it is not the type's largest.
    scale: float | None = None

    def scaled(self, pixels: Array) -> Array:
        return np.divide(pixels, self.scale or full_scale(pixels.dtype), dtype=np.float32)

    def is_grey(self) -> bool:
        return not np.any(self.pixels[..., 1:] != self.pixels[..., :1])


def decode(path: Path) -> Decoded:
    head = signature(path)
    if head.startswith(b"\xff\xd8\xff"):
        return _decode_jpeg(path)
    if head.startswith(b"\x89PNG"):
        return _decode_png(path.read_bytes())
    if head.startswith(tiff.SIGNATURES):
        return _decode_tiff(path)
    if head.startswith(b"RIFF") and head[8:12] == b"WEBP":
        return _decode_webp(path.read_bytes())
    if head.startswith(b"BM"):
        return _decode_bmp(path)
    if head[4:8] == b"ftyp" and head[8:12] in _HEIF_BRANDS:
        return _decode_heif(path)
    raise FileError("it is not an image: expected JPEG, PNG, TIFF, BMP, WebP, HEIC, RAW or NumPy")


def _upright(pixels: Array, orientation: Any) -> Array:
    """A view of (rows, columns[, channels]) pixels, turned as their EXIF orientation asks."""
    pixels = np.atleast_3d(pixels)
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        pixels = pixels[:, ::-1]
    return pixels[::-1] if orientation in (3, 4, 7, 8) else pixels


def _without_alpha(pixels: Array) -> Array:
    pixels = np.atleast_3d(pixels)
    return pixels[..., : 3 if pixels.shape[2] >= 3 else 1]


# Pillow refuses JPEG and WebP files past 179 megapixels, unless that is lifted for the whole
# process. So their headers are read here, and imagecodecs decodes them.


def _decode_jpeg(path: Path) -> Decoded:
    import imagecodecs

    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        segments, scan = _jpeg_segments(data)
        frames = [body for marker, body in segments if marker in _JPEG_FRAMES]
        if not frames:
            raise FileError("the JPEG does not state its size; get a new copy")
        _, rows, columns, channels = struct.unpack_from(">BHHB", frames[-1])
        limits.check_photo(rows, columns, channels)
        # libjpeg paints what is missing grey. Every 8 x 8 block takes at least one bit.
        end = data.find(b"\xff\xd9", scan)
        if end < rows * columns // 512:
            raise FileError("the JPEG is cut short; get a complete copy")
        is_cmyk = channels == 4
        pixels = imagecodecs.jpeg8_decode(
            data[: end + 2], outcolorspace="CMYK" if is_cmyk else None
        )
    if is_cmyk:
        # Adobe's convention, which every writer follows, stores the absence of ink.
        np.invert(pixels, out=pixels)
    bodies = [body for _, body in segments]
    exif = _exif(next((body for body in bodies if body.startswith(b"Exif\0\0")), b""))
    parts = sorted(body for body in bodies if body.startswith(b"ICC_PROFILE\0"))
    profile = b"".join(part[14:] for part in parts) or _exif_profile(exif)
    return Decoded(_upright(pixels, exif.get(_ORIENTATION)), profile, is_cmyk)


def _jpeg_segments(data: mmap.mmap) -> tuple[list[tuple[int, bytes]], int]:
    """The marker and body of each segment before the pixels, and where those start."""
    segments: list[tuple[int, bytes]] = []
    position = 2
    # As in libjpeg, padding and stray bytes between segments are passed over.
    while found := _JPEG_MARKER.search(data, position):
        marker, start = found[0][1], found.end()
        if marker == _JPEG_SCAN:
            return segments, start
        position = start + int.from_bytes(data[start : start + 2])
        segments.append((marker, data[start + 2 : position]))
        limits.check_size(len(segments), _MOST_JPEG_SEGMENTS, "JPEG segments")
    raise FileError("the JPEG is cut short; get a complete copy")


def _exif(data: bytes | memoryview) -> Any:
    from PIL.Image import Exif

    exif = Exif()
    # Viewers show a photo whose EXIF header is spoilt, as it is stored.
    with contextlib.suppress(SyntaxError, struct.error):
        exif.load(bytes(data))
    return exif


def _exif_profile(exif: Any) -> profiles.Profile:
    """Cameras set to Adobe RGB embed no profile, and say so only in these tags."""
    tags = exif.get_ifd(_EXIF_IFD)
    uncalibrated = tags.get(_COLOUR_SPACE) == 0xFFFF and _INTEROP_IFD in tags
    return (
        profiles.ADOBE_RGB if uncalibrated and exif.get_ifd(_INTEROP_IFD).get(1) == "R03" else None
    )


def _decode_png(data: bytes) -> Decoded:
    import imagecodecs

    chunks = _png_chunks(memoryview(data))
    columns, rows, depth, colour_type = struct.unpack_from(">IIBB", chunks[b"IHDR"])
    limits.check_photo(rows, columns, (4 if colour_type & 2 else 2) * max(1, depth // 8))
    # Deflate packs at most 1,032 bytes into one.
    if rows * columns * depth > 8 * 1032 * len(data):
        raise FileError(f"the PNG is far too short for its {columns} x {rows} pixels")
    exif = _exif(chunks.get(b"eXIf", b""))
    pixels = _without_alpha(imagecodecs.png_decode(data))
    return Decoded(_upright(pixels, exif.get(_ORIENTATION)), _png_profile(chunks))


def _png_chunks(data: memoryview) -> dict[bytes, memoryview]:
    chunks: dict[bytes, memoryview] = {}
    position = 8
    while b"IEND" not in chunks:
        if position + 8 > len(data):
            raise FileError("the PNG is cut short; get a complete copy")
        length, name = struct.unpack_from(">I4s", data, position)
        chunks[name] = data[position + 8 : position + 8 + length]
        position += length + 12
    return chunks


def _png_profile(chunks: dict[bytes, memoryview]) -> profiles.Profile:
    """The colour space, from the chunk that the PNG standard ranks highest."""
    if b"cICP" in chunks:
        return profiles.from_code_points(*chunks[b"cICP"][:2])
    if b"iCCP" in chunks:
        packed = bytes(chunks[b"iCCP"]).partition(b"\0")[2][1:]
        return zlib.decompressobj().decompress(packed, limits.MAX_TEXT_BYTES)
    if b"sRGB" in chunks or not chunks.keys() & {b"gAMA", b"cHRM"}:
        return None
    [inverse] = struct.unpack(">I", chunks[b"gAMA"]) if b"gAMA" in chunks else (45455,)
    # 1/2.2 is what programs write to mean sRGB, and 0 what they write for "unknown".
    curve: profiles.Curve = "srgb" if inverse == 0 or abs(inverse - 45455) < 500 else 1e5 / inverse
    stated = chunks.get(b"cHRM")
    corners = tuple(np.frombuffer(stated, ">u4") / 1e5) if stated else profiles.SRGB_CORNERS
    return profiles.Primaries(corners, curve)


def _decode_webp(data: bytes) -> Decoded:
    import imagecodecs

    chunks, position, end = {}, 12, 8 + int.from_bytes(data[4:8], "little")
    if end > len(data):
        raise FileError("the WebP is cut short; get a complete copy")
    while position + 8 <= end:
        name, length = struct.unpack_from("<4sI", data, position)
        chunks[name] = memoryview(data)[position + 8 : position + 8 + length]
        position += 8 + length + length % 2
    # Only an extended header can state more than 16,384 pixels a side.
    canvas = chunks.get(b"VP8X", b"")
    columns, rows = (1 + int.from_bytes(canvas[at : at + 3], "little") for at in (4, 7))
    limits.check_photo(rows, columns, 4)
    pixels = _without_alpha(imagecodecs.webp_decode(data, index=0))
    orientation = _exif(chunks.get(b"EXIF", b"")).get(_ORIENTATION)
    return Decoded(_upright(pixels, orientation), bytes(chunks.get(b"ICCP", b"")) or None)


def _decode_bmp(path: Path) -> Decoded:
    from PIL.BmpImagePlugin import BmpImageFile

    with path.open("rb") as file:
        header, profile = file.read(138), None
        if header[14:18] == struct.pack("<I", 124) and header[70:74] == b"DEBM":
            offset, length = struct.unpack_from("<II", header, 126)
            file.seek(14 + offset)
            profile = file.read(min(length, limits.MAX_TEXT_BYTES))
        file.seek(0)
        # Unlike `Image.open`, this has no limit of 89 megapixels.
        image = BmpImageFile(file)
        limits.check_photo(image.height, image.width, 4)
        pixels = np.asarray(image if image.mode in ("L", "RGB") else image.convert("RGBA"))
        return Decoded(_without_alpha(pixels), profile)


def _decode_heif(path: Path) -> Decoded:
    pillow_heif = import_extra("pillow_heif", "heic", "HEIC photos")
    image = pillow_heif.open_heif(path, convert_hdr_to_8bit=False, hdr_to_16bit=False)
    limits.check_photo(image.size[1], image.size[0], 6)
    profile = image.info.get("icc_profile")
    if not profile and (codes := image.info.get("nclx_profile")):
        profile = profiles.from_code_points(
            codes["color_primaries"], codes["transfer_characteristics"]
        )
    # libheif has already turned the picture upright.
    pixels = np.array(image)
    decoded = Decoded(_without_alpha(pixels), profile, scale=2.0 ** image.info["bit_depth"] - 1)
    if "a" in image.mode:
        _undo_premultiplication(decoded, pixels[..., -1:])
    return decoded


def _decode_tiff(path: Path) -> Decoded:
    with tiff.open_tiff(path) as file:
        page, series = file.pages.first, file.series[0]
        if file.is_shaped and series.axes == "QYX" and series.shape[2] < series.shape[0]:
            # tifffile saves (rows, columns, 6), say, as a page for each row.
            limits.check_size(series.shape[2], MOST_CHANNELS, "channels")
            limits.check_photo(
                series.shape[0], series.shape[1], series.shape[2] * series.dtype.itemsize
            )
            tiff.check_complete(file, series.pages)
            return Decoded(series.asarray())
        pages = series.pages if page.samplesperpixel == 1 else [page]
        channels = page.samplesperpixel * len(pages)
        limits.check_size(channels, MOST_CHANNELS + 1, "channels")
        limits.check_photo(page.imagelength, page.imagewidth, channels * series.dtype.itemsize)
        tiff.check_complete(file, pages)
        if len(pages) > 1:
            pixels = np.stack([layer.asarray() for layer in pages if layer is not None], axis=-1)
        else:
            pixels = page.asarray()
            pixels = np.moveaxis(pixels, 0, -1) if page.axes == "SYX" else np.atleast_3d(pixels)
        decoded = _interpret_tiff(page, pixels)
        decoded.pixels = _upright(decoded.pixels, page.tags.valueof(_ORIENTATION))
    return decoded


def _interpret_tiff(page: Any, pixels: Array) -> Decoded:
    kind = getattr(page.photometric, "name", page.photometric)
    profile = page.tags.valueof(_ICC_TAG)
    pixels = pixels.astype(np.uint8) if pixels.dtype == bool else pixels
    if kind == "PALETTE":
        # Some programs fill the 16-bit palette with 8-bit values, in either byte.
        colours = page.colormap.T
        scale = 255 if colours.max() < 256 else 65535 if np.any(colours % 256) else 255 * 256
        return Decoded(colours[pixels[..., 0]], profile, scale=scale)
    decoded = Decoded(pixels, profile, kind == "SEPARATED", tiff.tiff_scale(page))
    if kind == "MINISWHITE":
        decoded.pixels = pixels.dtype.type(decoded.scale) - pixels[..., :1]
    elif kind == "RGB" or (kind == "YCBCR" and page.compression in (6, 7)):
        decoded.pixels = pixels[..., :3]
    elif kind == "SEPARATED":
        decoded.pixels = pixels[..., :4]
    elif kind != "MINISBLACK":
        raise FileError(f"its colours are stored as {kind}; save it as RGB")
    elif tuple(page.extrasamples) in ((1,), (2,)):
        decoded.pixels = pixels[..., :1]
    if tuple(page.extrasamples[:1]) == (1,):
        _undo_premultiplication(decoded, pixels[..., -len(page.extrasamples), None])
    return decoded


def _undo_premultiplication(decoded: Decoded, alpha: Array) -> None:
    for colours, cover in zip(decoded.pixels, decoded.scaled(alpha), strict=True):
        plain = colours / np.where(cover > 0, cover, 1)
        is_float = colours.dtype.kind == "f"
        colours[:] = plain if is_float else np.minimum(np.rint(plain), decoded.scale or np.inf)
