"""RAW and DNG photos, developed to linear light by LibRaw."""

from pathlib import Path

import numpy as np

from respectra._types import Array
from respectra.io import limits
from respectra.io.errors import FileError, import_extra, signature
from respectra.io.formats import tiff

SUFFIXES = (
    *(".3fr", ".arw", ".cr2", ".cr3", ".crw", ".dcr", ".dng", ".erf", ".iiq", ".kdc", ".mef"),
    *(".mos", ".mrw", ".nef", ".nrw", ".orf", ".pef", ".raf", ".rw2", ".rwl", ".sr2", ".srw"),
)


def is_raw(path: Path) -> bool:
    head = signature(path)
    if path.suffix.lower() in SUFFIXES:
        # Phones export JPEGs under the RAW file's name.
        return not head.startswith(b"\xff\xd8\xff")
    if not head.startswith(tiff.SIGNATURES):
        return False
    import tifffile

    # Read as a TIFF, a DNG would give its thumbnail.
    with tifffile.TiffFile(path) as file:
        return bool(file.pages.first.is_dng)


def develop(path: Path, to_srgb: bool, balance: bool) -> Array:
    """Upright linear (rows, columns, channels) uint16, in which 65535 is sensor saturation.

    `balance` applies the white balance that the camera recorded. Nothing is brightened.
    """
    rawpy = import_extra("rawpy", "raw", "RAW photos")
    with path.open("rb") as file, rawpy.RawPy() as raw:
        raw.open_buffer(file)
        limits.check_photo(raw.sizes.raw_height, raw.sizes.raw_width, 8)
        raw.unpack()
        if to_srgb and not (np.any(raw.color_matrix) or np.any(raw.rgb_xyz_matrix)):
            raise FileError(
                "LibRaw has no colour matrix for this camera; convert the file to DNG, "
                "or give the camera's sensitivities (--camera)"
            )
        as_shot = raw.camera_whitebalance
        # Without a recorded balance, LibRaw would guess one from the picture.
        gains = as_shot if min(as_shot[:3]) > 0 else raw.daylight_whitebalance
        return raw.postprocess(
            output_color=rawpy.ColorSpace.sRGB if to_srgb else rawpy.ColorSpace.raw,
            user_wb=list(gains) if balance else [1.0] * 4,
            gamma=(1, 1),
            no_auto_bright=True,
            adjust_maximum_thr=0,
            output_bps=16,
        )
