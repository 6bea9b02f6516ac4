"""Draw a cube in true colour or band by band, or give the spectra of pixels and regions.

A photo is reconstructed as it is viewed, and then has an uncertainty too. Positions count from 0
at the top left, with X across and Y down.

examples:
  respectra view cube.hdr -o colour.png
  respectra view cube.hdr --montage -o bands.png
  respectra view cube.hdr --pixel 120,80 --region 300,200,40,40 -o spectra.png
  respectra view cube.hdr --pixel 120,80                           CSV on standard output
  respectra view photo.jpg --uncertainty -o trust.png
  respectra view photo.jpg --uncertainty --pixel 120,80 -o spectrum.csv"""

from __future__ import annotations

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from respectra.cli import models, options

if TYPE_CHECKING:
    from respectra.cli.viewed import Region, Viewed

_RASTERS = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".webp")
_FIGURES = (*_RASTERS, ".pdf", ".svg")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("source", type=Path, metavar="CUBE", help="a cube, or a photo")
    add("-o", "--output", type=Path, metavar="FILE", help="a picture, or .csv for spectra")
    options.add_force(parser)
    add = parser.add_argument_group("what to show (default: true colour)").add_argument
    add("--montage", action="store_true", help="the bands side by side, on one scale")
    add("--bands", type=options.wavelength_list, metavar="NM", help="a montage of these bands")
    add("--pixel", dest="regions", action="append", type=_pixel, metavar="X,Y", help="its spectrum")
    add(
        "--region",
        dest="regions",
        action="append",
        type=_region,
        metavar="X,Y,W,H",
        help="its mean spectrum and standard deviation",
    )
    add("--uncertainty", action="store_true", help="a photo's 90%% intervals and flagged pixels")
    models.add_model_options(parser)
    options.add_cube_options(parser)


def _whole_numbers(text: str, form: str) -> list[int]:
    parts = [part.strip() for part in text.split(",")]
    if len(parts) != form.count(",") + 1 or not all(map(str.isdecimal, parts)):
        raise argparse.ArgumentTypeError(f"'{text}' is not {form} in whole numbers")
    return [int(part) for part in parts]


def _pixel(text: str) -> list[int]:
    return [*_whole_numbers(text, "X,Y"), 1, 1]


def _region(text: str) -> list[int]:
    return _whole_numbers(text, "X,Y,W,H")


def run(arguments: argparse.Namespace) -> int:
    from respectra.cli import pictures
    from respectra.cli.viewed import Region

    output, regions = arguments.output, [Region(*box) for box in arguments.regions or ()]
    montage = arguments.montage or arguments.bands is not None
    if montage and (regions or arguments.uncertainty):
        raise ValueError("a montage is a picture of its own; ask for the rest separately")
    _check_output(arguments, is_figure=montage or arguments.uncertainty)
    viewed = _open(arguments)
    if regions:
        _show_spectra(viewed, regions, arguments)
    elif montage:
        pictures.save_figure(output, pictures.montage(viewed, arguments.bands))
    elif arguments.uncertainty:
        pictures.save_figure(output, pictures.uncertainty(viewed))
    else:
        pictures.save_picture(output, pictures.true_colour(viewed.cube, viewed.light))
    return 0


def _check_output(arguments: argparse.Namespace, is_figure: bool) -> None:
    output = arguments.output
    allowed = (".csv", *_FIGURES) if arguments.regions else _FIGURES if is_figure else _RASTERS
    if output is None:
        if not arguments.regions:
            raise ValueError("a picture needs a file; add -o picture.png")
    elif output.suffix.lower() not in allowed:
        hint = "; for CSV, add --pixel or --region" if output.suffix.lower() == ".csv" else ""
        raise ValueError(f"{output}: the name must end in one of {', '.join(allowed)}{hint}")
    else:
        options.refuse_overwrite(output, arguments.force, [arguments.source])


def _open(arguments: argparse.Namespace) -> Viewed:
    from respectra.cli.viewed import Viewed
    from respectra.io.images import open_photo
    from respectra.io.reading import is_photo

    path = arguments.source
    if is_photo(path):
        model = models.model_from(arguments)
        photo = open_photo(path, encoding=arguments.encoding, model=model)
        return Viewed.of_photo(path.name, photo, model)
    if arguments.uncertainty:
        raise ValueError(f"{path} is a cube, which keeps no uncertainty; give the photo instead")
    if arguments.model or arguments.camera or arguments.white or arguments.encoding:
        raise ValueError(f"{path} is a cube, so it needs no model; leave those options out")
    cube = options.cube_from(arguments, path)
    return Viewed(path.name, cube, light=options.illuminant_from(arguments))


def _show_spectra(viewed: Viewed, regions: list[Region], arguments: argparse.Namespace) -> None:
    from respectra._files import replacing
    from respectra.cli import pictures
    from respectra.cli.viewed import as_csv

    spectra = [viewed.spectrum(region, arguments.uncertainty) for region in regions]
    if arguments.output is None:
        sys.stdout.write(as_csv(viewed.cube, spectra))
    elif arguments.output.suffix.lower() == ".csv":
        with replacing(arguments.output) as temporary:
            temporary.write_text(as_csv(viewed.cube, spectra), encoding="utf-8")
    else:
        pictures.save_figure(arguments.output, pictures.spectra(viewed, spectra))
