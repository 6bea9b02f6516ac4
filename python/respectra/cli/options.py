"""Options that several commands share."""

from __future__ import annotations

import argparse
import math
import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from respectra.io import Cube
    from respectra.optics.camera import Camera

_MOST_WAVELENGTHS = 16_384


def numbers(text: str) -> list[float]:
    """An argument such as 0.9,1,0.8."""
    try:
        values = [float(part) for part in text.split(",")]
    except ValueError:
        values = [math.nan]
    if not all(map(math.isfinite, values)):
        raise argparse.ArgumentTypeError(f"'{text}' is not a list of numbers such as 1,2.5,3")
    return values


def wavelength_list(text: str) -> list[float]:
    """An argument such as 450,550,650, or 400:10:700 (first, step, last), in nanometres."""
    if ":" not in text:
        return numbers(text)
    parts = numbers(text.replace(":", ","))
    if len(parts) == 3:
        # MATLAB puts the step in the middle and Python puts it last. It is always the smaller.
        first, (step, last) = parts[0], sorted(parts[1:])
        if step > 0 and 0 <= (last - first) / step < _MOST_WAVELENGTHS:
            return [first + step * n for n in range(int((last - first) / step + 1e-6) + 1)]
    raise argparse.ArgumentTypeError(f"'{text}' is not FIRST:STEP:LAST, such as 400:10:700")


def positive_integer(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number above 0")
    return int(text)


def add_force(parser: Any) -> None:
    parser.add_argument("-f", "--force", action="store_true", help="overwrite existing output")


def refuse_overwrite(path: Path, force: bool, inputs: Iterable[Path | None] = ()) -> None:
    """Raise if `path` exists and `force` is not set, or if it is one of the inputs."""
    if path.exists():
        if any(given and given.exists() and path.samefile(given) for given in inputs):
            raise FileExistsError(f"{path} is also an input; choose another name for the output")
        if not force:
            raise FileExistsError(f"{path} exists; pass --force to overwrite it")


def add_encoding(parser: Any) -> None:
    parser.add_argument(
        "--encoding",
        choices=("srgb", "linear"),
        help="how the images' values are stored, whatever their colour profile says "
        "(default: integers are sRGB photos, floats are linear)",
    )


def add_camera(parser: Any, default: str | None = None) -> None:
    parser.add_argument(
        "--camera",
        default=default,
        metavar="FILE",
        help="spectral sensitivities: a CSV, JSON, MAT or NumPy file, or srgb, cie1931, cie1964"
        + (f" (default: {default})" if default else ""),
    )
    parser.add_argument("--camera-name", metavar="NAME", help="the camera, in a file of several")
    parser.add_argument(
        "--camera-channels",
        metavar="ORDER",
        help="the order of the file's curves, such as BGR or RGGB, if it does not say",
    )


def camera_from(arguments: argparse.Namespace, wavelengths: Any = None) -> Camera | None:
    """The camera of `add_camera`'s options, resampled if `wavelengths` is given."""
    from respectra.io import read_camera
    from respectra.optics.balance import bare_camera
    from respectra.optics.camera import Camera

    if arguments.camera is None:
        return None
    if arguments.camera.lower() == "srgb":
        srgb = bare_camera("srgb")
        return srgb if wavelengths is None else srgb.resample(wavelengths)
    if not _is_file(arguments.camera):
        return Camera.named(arguments.camera, wavelengths)
    camera = read_camera(
        arguments.camera, arguments.camera_name, channels=arguments.camera_channels
    )
    try:
        return camera if wavelengths is None else camera.resample(wavelengths)
    except ValueError as error:
        raise ValueError(f"{arguments.camera}: {error}") from error


def add_illuminant(parser: Any, help: str = "the scene's light") -> None:
    parser.add_argument(
        "--illuminant",
        metavar="LIGHT",
        help=f"{help}: a CIE name such as D65, A, FL2 or LED-B3, a temperature such as 3200K, "
        "or a file",
    )
    parser.add_argument("--illuminant-name", metavar="NAME", help="the light, in a file of several")


def illuminant_from(arguments: argparse.Namespace) -> Any:
    """The light of `add_illuminant`'s options, as `illuminant_power` takes it, or None."""
    from respectra.io import read_illuminant

    given = arguments.illuminant
    if given is not None and (kelvin := re.fullmatch(r"(\d+(?:\.\d+)?) ?[kK]?", given)):
        return float(kelvin[1])
    if given is None or not _is_file(given):
        return given
    return read_illuminant(given, arguments.illuminant_name)


def _is_file(text: str) -> bool:
    """Whether an argument is meant as a path, even if nothing is there."""
    path = Path(text)
    return path.is_file() or len(path.parts) > 1 or path.suffix[1:2].isalpha()


def add_cube_options(parser: Any) -> None:
    group = parser.add_argument_group("for cubes that do not describe themselves")
    group.add_argument("--variable", metavar="NAME", help="the array, in a file of several")
    group.add_argument(
        "--cube-wavelengths",
        type=wavelength_list,
        metavar="NM",
        help="the wavelengths of the stored bands, such as 400:10:700",
    )
    group.add_argument(
        "--band-axis", type=int, choices=(0, 1, 2), help="the stored axis that holds the bands"
    )


def cube_from(arguments: argparse.Namespace, path: Path) -> Cube:
    """Read a cube with `add_cube_options`' options."""
    from respectra.io import read_cube

    return read_cube(
        path,
        variable=arguments.variable,
        wavelengths=arguments.cube_wavelengths,
        band_axis=arguments.band_axis,
    )
