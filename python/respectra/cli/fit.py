"""Fit a model and save it, for `respectra reconstruct --model`.

examples:
  respectra fit cubes/ --camera nikon.csv -o model.npz              cubes seen through a camera
  respectra fit cubes/ --images photos/ --encoding linear -o model.npz    image and cube pairs
  respectra fit cubes/ --camera cie1964 --method pr --order 6 --loss rels -o model.npz
  respectra fit --camera nikon.csv --illuminant A -o model.npz      no data: the bundled prior
  respectra fit --chart patches.csv -o model.npz                    a photographed ColorChecker"""

from __future__ import annotations

import argparse
import ast
from pathlib import Path
from typing import TYPE_CHECKING, Any

import respectra
from respectra.cli import models, options
from respectra.cli.messages import printable, span
from respectra.methods import catalogue

if TYPE_CHECKING:
    from respectra._types import Array
    from respectra.io import Cube
    from respectra.methods.base import Model
    from respectra.optics.camera import Camera

DEFAULT_METHOD = "pixelnet"
_NEEDING_CUBES = ("images", "validation", "method", "order", "loss", "set", "wrap", "border")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("cubes", nargs="*", type=Path, metavar="CUBE", help="cubes, or folders of them")
    add("-o", "--output", type=Path, required=True, metavar="MODEL", help="the .npz file to write")
    options.add_force(parser)
    add("--threads", type=options.positive_integer, metavar="N", help="(default: all cores)")

    group = parser.add_argument_group("the data")
    add = group.add_argument
    models.add_optics(group)
    add("--images", "--rgb", nargs="+", type=Path, metavar="PATH", help="images named as the cubes")
    options.add_encoding(group)
    add("--validation", nargs="+", type=Path, metavar="CUBE", help="(default: some are held out)")
    add(
        "--wavelengths",
        type=options.wavelength_list,
        metavar="NM",
        help="the model's grid, such as 400:10:700 (default: the first cube's)",
    )
    add("--quantity", choices=("reflectance", "radiance"), help="if the cubes do not say")
    add("--border", type=options.positive_integer, metavar="N", help="pixels to drop at each edge")
    add("--chart", type=Path, metavar="FILE", help="the camera's values for a chart's patches")
    add("--chart-spectra", type=Path, metavar="FILE", help="(default: the ColorChecker's)")

    add = parser.add_argument_group("the method").add_argument
    add(
        "--method",
        metavar="NAME",
        help=f"{', '.join(catalogue.METHODS)} (default: {DEFAULT_METHOD})",
    )
    add("--order", type=options.positive_integer, metavar="N", help="of a polynomial")
    add("--loss", metavar="NAME", help="ls, ls-per-channel, rels or relad")
    add(
        "--set",
        action="append",
        type=_setting,
        metavar="NAME=VALUE",
        help="any other argument of the method, such as n_representatives=1024",
    )
    add("--wrap", action="append", metavar="NAME", help=", ".join(catalogue.WRAPPERS))
    add("--bake", action="store_true", help="save the model as a lattice, the fastest form")
    add("--seed", type=int, default=0, metavar="N", help="(default: 0)")
    options.add_cube_options(parser)


def _setting(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"'{text}' is not NAME=VALUE")
    try:
        return name.replace("-", "_"), ast.literal_eval(value)
    except (ValueError, SyntaxError):
        return name.replace("-", "_"), {"true": True, "false": False}.get(value, value)


def run(arguments: argparse.Namespace) -> int:
    from respectra.io import find_cubes

    output = arguments.output
    cubes = [cube for given in arguments.cubes for cube in find_cubes(given)]
    held_out = [cube for given in arguments.validation or () for cube in find_cubes(given)]
    inputs = [*cubes, *held_out, arguments.chart, arguments.camera and Path(arguments.camera)]
    options.refuse_overwrite(output, arguments.force, inputs)
    if not output.absolute().parent.is_dir():
        raise FileNotFoundError(f"cannot write {output}: its folder does not exist")
    model = _from_cubes(cubes, held_out, arguments) if cubes else _without_cubes(arguments)
    name = type(model).__name__
    if arguments.bake:
        model, name = respectra.bake(model), f"{name}, baked"
    model.save(output)
    bands = f"{model.bands} bands of {model.quantity}, {span(model.wavelengths)}"
    print(printable(f"{output}: {name}, {model.channels} channels to {bands}"))
    return 0


def _without_cubes(arguments: argparse.Namespace) -> Model:
    if given := [name for name in _NEEDING_CUBES if getattr(arguments, name)]:
        raise ValueError(f"--{given[0]} needs cubes to learn from; name them, or a folder of them")
    if arguments.chart is not None:
        return _from_chart(arguments)
    if arguments.camera is None and arguments.illuminant is None:
        raise ValueError("there is nothing to fit to; give cubes, --camera or --chart")
    model = models.made_to_order(arguments, arguments.wavelengths)
    return model.select_bands(arguments.wavelengths) if arguments.wavelengths else model


def _from_chart(arguments: argparse.Namespace) -> Model:
    if arguments.camera or arguments.illuminant or arguments.white:
        raise ValueError("a chart shows the camera, light and white itself; give only --chart")
    chart = respectra.read_chart(arguments.chart)
    known = respectra.read_chart(arguments.chart_spectra) if arguments.chart_spectra else chart
    if chart.rgb is None:
        raise ValueError(f"{arguments.chart}: it has no camera values; add columns R, G and B")
    if known.reflectances is None and known is not chart:
        raise ValueError(f"{arguments.chart_spectra}: it holds no spectra")
    if chart.rgb.max() > 4:
        raise ValueError(
            f"{arguments.chart}: its values reach {chart.rgb.max():g}, and images are read with "
            "full scale at 1; divide them by the images' full scale, such as 255 or 65535"
        )
    model = respectra.for_chart(
        chart.rgb, known.reflectances, known.wavelengths, encoding=arguments.encoding
    )
    return model.select_bands(arguments.wavelengths) if arguments.wavelengths else model


def _from_cubes(paths: list[Path], held_out: list[Path], arguments: argparse.Namespace) -> Model:
    from respectra.cli.training_data import TrainingFiles

    if arguments.chart is not None:
        raise ValueError("give either cubes or --chart, not both")
    if arguments.camera is None and not arguments.images:
        raise ValueError(
            "the cubes need colours; give --camera (cie1964, srgb, a file) or --images"
        )
    first = options.cube_from(arguments, paths[0])
    grid = _grid(first, paths[0], arguments)
    camera, quantity = _camera(grid, arguments.quantity or first.quantity, arguments)
    estimator = _estimator(camera, arguments)
    files = TrainingFiles(arguments, grid, camera, quantity)
    # Cubes named for validation may also lie in the training folder.
    excluded = {path.resolve() for path in held_out}
    rgb, cubes = files.pairs([path for path in paths if path.resolve() not in excluded])
    validation = files.pairs(held_out) if held_out else None
    return estimator.fit(rgb, cubes, validation, quantity=quantity, threads=arguments.threads)


def _grid(first: Cube, path: Path, arguments: argparse.Namespace) -> Array | None:
    """The first cube's wavelengths, or the usual ones among them if the camera falls short."""
    import numpy as np

    from respectra.optics.resampling import DEFAULT_WAVELENGTHS as USUAL

    if first.wavelengths is None:
        if arguments.camera or arguments.wavelengths:
            raise ValueError(f"{path}: it states no wavelengths; give them with --cube-wavelengths")
        return None
    if arguments.wavelengths:
        return np.unique(arguments.wavelengths)
    good = np.unique(np.delete(first.wavelengths, first.metadata.get("bad_bands", [])))
    usual = USUAL[(good[0] <= USUAL) & (good[-1] >= USUAL)]
    try:
        options.camera_from(arguments, good)
    except ValueError:
        return usual if len(usual) else good
    return good


def _camera(grid: Any, quantity: Any, arguments: argparse.Namespace) -> tuple[Camera | None, Any]:
    """The camera with the light and white balance that reflectance cubes are seen under."""
    from respectra.optics.balance import lit_camera

    camera = options.camera_from(arguments, grid)
    light = None if arguments.illuminant == "unknown" else options.illuminant_from(arguments)
    if light is None and not arguments.white:
        if camera is None or not camera.srgb or quantity == "radiance":
            return camera, quantity
    elif camera is None or quantity == "radiance":
        raise ValueError("--illuminant and --white need --camera, and cubes of reflectance")
    return lit_camera(camera, light or "D65", models.white_from(arguments)), "reflectance"


def _estimator(camera: Camera | None, arguments: argparse.Namespace) -> Any:
    settings = {"order": arguments.order, "loss": arguments.loss, "random_state": arguments.seed}
    settings = {name: value for name, value in settings.items() if value is not None}
    settings |= dict(arguments.set or ())
    method = arguments.method or DEFAULT_METHOD
    if catalogue.estimator_class(method).__name__ == catalogue.METHODS["oracle-a+"]:
        raise ValueError(
            "the oracle needs each pixel's true spectrum, so only `evaluate` can run it"
        )
    estimator = catalogue.make(method, camera, **settings)
    for name in arguments.wrap or ():
        estimator = catalogue.wrap(name, estimator)
    return estimator
