"""Photograph cubes through a camera: clean, or with noise, a mosaic, quantisation and JPEG.

examples:
  respectra simulate scene.mat -o scene.tif --camera nikon.csv
  respectra simulate cubes/ -o images/ --format png --photons 4000 --mosaic RGGB --bits 12
  respectra simulate cubes/ -o images/ --format jpg --quality 95 --exposure auto

Values are linear and in the camera's own space, so read them with --encoding linear.
"""

from __future__ import annotations

import argparse
import os
import zlib
from pathlib import Path
from typing import TYPE_CHECKING

from respectra.cli import options
from respectra.cli.messages import printable, progress

if TYPE_CHECKING:
    from respectra.evaluation.simulation import Photograph

_FORMATS = {"tif": "tif", "tiff": "tif", "npy": "npy", "png": "png", "jpg": "jpg", "jpeg": "jpg"}
_USUAL_QUALITY = 95


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("cubes", nargs="+", type=Path, metavar="CUBE", help="cubes, or folders of them")
    add("-o", "--output", type=Path, required=True, help="an image file, or a folder")
    add("--format", choices=("tif", "npy", "png", "jpg"), help="for a folder (default: tif)")
    options.add_force(parser)
    options.add_camera(parser, "cie1964")
    options.add_illuminant(parser, "the light on a reflectance cube")
    add(
        "--wavelengths",
        type=options.wavelength_list,
        metavar="NM",
        help="use this grid, such as 400:10:700, and not the cube's own",
    )
    add = parser.add_argument_group("the sensor and the file").add_argument
    add("--exposure", type=_exposure, metavar="GAIN", help="a factor, or auto for a mean of 0.18")
    add("--photons", type=float, metavar="N", help="shot noise: electrons at full scale")
    add("--read-noise", type=float, default=0.0, metavar="SD", help="as a fraction of full scale")
    add("--mosaic", metavar="PATTERN", help="a Bayer pattern: RGGB, BGGR, GRBG or GBRG")
    add("--no-demosaic", action="store_true", help="write the mosaic itself, as one channel")
    add("--encoding", choices=("linear", "srgb"), default="linear", help="the tone curve")
    add("--bits", type=int, help="clip and quantise (default: floats; 16 for PNG, 8 for JPEG)")
    add("--quality", type=int, help=f"JPEG quality, 1 to 100 (default for JPEG: {_USUAL_QUALITY})")
    add("--seed", type=int, default=0, help="seeds the noise")
    options.add_cube_options(parser)


def run(arguments: argparse.Namespace) -> int:
    from respectra.io import find_cubes

    cubes = [cube for given in arguments.cubes for cube in find_cubes(given)]
    if arguments.no_demosaic and arguments.mosaic is None:
        raise ValueError("--no-demosaic needs a pattern; add --mosaic RGGB")
    format, targets = _targets(cubes, arguments.output, arguments.format)
    for target in targets:
        options.refuse_overwrite(target, arguments.force, cubes)
    for cube, target in progress(list(zip(cubes, targets, strict=True)), "simulating", "cubes"):
        photograph = _photograph(cube, format, arguments)
        if target != arguments.output:
            arguments.output.mkdir(parents=True, exist_ok=True)
        _write(target, format, photograph)
        clipped = f", {photograph.clipped:.2%} of pixels clipped" if photograph.clipped else ""
        print(printable(f"{target}: exposure {photograph.exposure:.6g}{clipped}"))
    return 0


def _exposure(text: str) -> float | str:
    return text if text == "auto" else options.numbers(text)[0]


def _targets(cubes: list[Path], output: Path, format: str | None) -> tuple[str, list[Path]]:
    if output.is_dir() or not output.suffix:
        targets = [output / f"{cube.stem}.{format or 'tif'}" for cube in cubes]
        if len(set(targets)) < len(targets):
            raise ValueError("two cubes have one name, so would share an image; rename one")
        return format or "tif", targets
    implied = _FORMATS.get(output.suffix[1:].lower())
    if implied is None or format not in (None, implied):
        raise ValueError(f"{output}: the name must end in .{format or 'tif, .npy, .png or .jpg'}")
    if len(cubes) > 1:
        raise ValueError(f"{len(cubes)} cubes cannot share one image; give a folder as the output")
    return implied, [output]


def _photograph(path: Path, format: str, arguments: argparse.Namespace) -> Photograph:
    import numpy as np

    from respectra.evaluation.simulation import simulate

    cube = options.cube_from(arguments, path)
    quality, bits = arguments.quality, arguments.bits
    if format == "jpg" and quality is None:
        quality = _USUAL_QUALITY
    try:
        if cube.wavelengths is None:
            raise ValueError("it does not state its wavelengths; give them with --cube-wavelengths")
        cube = cube.resample(arguments.wavelengths or np.unique(cube.wavelengths))
        return simulate(
            cube,
            options.camera_from(arguments, cube.wavelengths),
            illuminant=options.illuminant_from(arguments),
            exposure=arguments.exposure,
            photons=arguments.photons,
            read_noise=arguments.read_noise,
            mosaic=arguments.mosaic,
            demosaic=not arguments.no_demosaic,
            encoding=arguments.encoding,
            bits=16 if format == "png" and bits is None and quality is None else bits,
            jpeg=quality,
            # Each scene has its own noise, which does not depend on the others in the run.
            random_state=[arguments.seed, zlib.crc32(os.fsencode(path.stem))],
        )
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error


def _write(target: Path, format: str, photograph: Photograph) -> None:
    import imagecodecs
    import numpy as np
    import tifffile

    from respectra._files import replacing

    pixels = photograph.pixels
    channels = pixels.shape[2]
    if format == "png" and channels not in (1, 3):
        raise ValueError(f"PNG holds 1 or 3 channels, not {channels}; use TIFF or NumPy")
    with replacing(target) as path, path.open("wb") as file:
        if format == "npy":
            np.save(file, pixels)
        elif format == "tif":
            photometric = "rgb" if channels == 3 else "minisblack"
            layout = None if channels == 1 else "contig"
            pixels = pixels[..., 0] if channels == 1 else pixels
            tifffile.imwrite(file, pixels, photometric=photometric, planarconfig=layout)
        else:
            file.write(
                imagecodecs.png_encode(pixels) if format == "png" else photograph.jpeg or b""
            )
