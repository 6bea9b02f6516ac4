"""The largest files that are read. A header that claims more is refused before any allocation."""

import math

from respectra.io.errors import FileError

MAX_PHOTO_PIXELS = 500_000_000
MAX_PHOTO_BYTES = 4 * 2**30
MAX_BANDS = 16_384
MAX_CUBE_VALUES = 2**36
#: Data that has to be unpacked as a whole: compressed NumPy and TIFF, and band images.
MAX_UNPACKED_BYTES = 16 * 2**30
MAX_STRUCT_BYTES = 2 * 2**30
MAX_TEXT_BYTES = 16 * 2**20
MAX_CURVE_VALUES = 2**24
#: Cubes up to this size are returned in memory; larger ones stay on disk.
EAGER_BYTES = 256 * 2**20


def check_size(size: int, limit: int, unit: str) -> None:
    if size > limit:
        raise FileError(
            f"it claims {size:,} {unit} and the limit is {limit:,}; "
            "if the file is not damaged, split it into parts"
        )


def check_photo(rows: int, columns: int, pixel_bytes: int) -> None:
    if rows < 1 or columns < 1:
        raise FileError("the image has no pixels")
    check_size(rows * columns, MAX_PHOTO_PIXELS, "pixels")
    check_size(rows * columns * pixel_bytes, MAX_PHOTO_BYTES, "bytes")


def check_cube(shape: tuple[int, ...]) -> None:
    if min(shape) < 1:
        raise FileError(f"the cube has no values: its shape is {shape}")
    check_size(math.prod(shape), MAX_CUBE_VALUES, "values")
    check_size(shape[-1], MAX_BANDS, "bands")
