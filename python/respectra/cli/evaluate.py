"""Score methods on a folder of cubes, with the protocols of Lin's thesis.

The tables are printed, and saved as CSV, JSON and report.html. An interrupted run resumes.

examples:
  respectra evaluate cubes/ -o results/
  respectra evaluate cubes/ -o results/ -m pr,order=4 -m chromaticity/pr -m my_module:MyMethod
  respectra evaluate cubes/ -o results/ -m a++ --protocol exposure colour mondrian
  respectra evaluate ICVL/ -o results/ --thesis --full --rit camspec_database.txt
"""

from __future__ import annotations

import argparse
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from respectra.cli import options
from respectra.cli.messages import printable, report

if TYPE_CHECKING:
    from respectra.evaluation.studies import Study
    from respectra.evaluation.tables import Table
    from respectra.evaluation.trials import Setup

_METHODS = ("lr", "rpr", "rbfn", "pr", "a+", "a++")
_PROTOCOLS = (
    "accuracy",
    "exposure",
    "colour",
    "quartiles",
    "orders",
    "cameras",
    "swap",
    "mondrian",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folders", nargs="+", type=Path, metavar="FOLDER", help="cubes; several with --thesis")
    add("-o", "--output", type=Path, default=Path("results"), help="a folder (default: results)")
    options.add_force(parser)
    add(
        "-m",
        "--method",
        action="append",
        help="[WRAPPER/]NAME[,OPTION=VALUE...], where NAME may be MODULE:ATTRIBUTE; repeat it "
        f"for several (default: {' '.join(_METHODS)})",
    )
    add(
        "--protocol",
        nargs="+",
        action="extend",
        choices=_PROTOCOLS,
        metavar="NAME",
        help=f"any of {', '.join(_PROTOCOLS)} (default: accuracy exposure quartiles)",
    )
    add("--thesis", action="store_true", help="make all the thesis's tables instead")
    add(
        "--full", action="store_true", help="with --thesis: at its sizes, with HSCNN-R; needs a GPU"
    )
    add(
        "--update",
        type=Path,
        action="append",
        default=[],
        metavar="PAGE",
        help="rewrite the marked tables of a Markdown page; repeat it for more pages",
    )
    _add_data_options(parser)
    add = parser.add_argument_group("cameras").add_argument
    add(
        "--cameras", nargs="+", metavar="FILE", help="to compare or swap: names, files or FILE:NAME"
    )
    add("--rit", type=Path, metavar="FILE", help="the RIT database, for the thesis's ten cameras")
    add = parser.add_argument_group("running").add_argument
    add("--scheduler", metavar="ADDRESS", help="spread the fits over a Dask cluster")
    add("--restart", action="store_true", help="fit again, even where earlier scores are kept")
    options.add_cube_options(parser)


def _add_data_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("data")
    options.add_camera(group, "cie1964")
    add = group.add_argument
    add(
        "--splits",
        metavar="PLAN",
        help="four-fold, single, or a JSON file of train, validation and test scenes "
        "(default: the train and test subfolders if there are any, or else four-fold)",
    )
    add("--border", type=int, default=0, metavar="N", help="pixels to drop from each edge")
    add(
        "--pixels",
        type=lambda text: None if text == "all" else options.positive_integer(text),
        default=argparse.SUPPRESS,
        metavar="N",
        help="the most training pixels for a fit, or all (default: 3000000)",
    )
    add("--wavelengths", type=options.wavelength_list, metavar="NM", help="resample the cubes")
    add("--seed", type=int, default=0, help="seeds the training sample and the methods")


def run(arguments: argparse.Namespace) -> int:
    from respectra.evaluation.reporting import document, files
    from respectra.evaluation.results import STORE, execute

    _check(arguments)
    # A folder that has our store in it is ours to write again.
    if not (arguments.output / STORE).is_dir():
        for name in files.NAMES:
            options.refuse_overwrite(arguments.output / name, arguments.force)
    plan = _plan(arguments)
    for page in arguments.update:
        if not {study.name for study in plan} & set(document.marked_tables(page)):
            raise ValueError(
                f"{page} marks no table of this run, such as <!-- table: {plan[0].name} -->"
            )

    def show(table: Table) -> None:
        print(_printable_table(table), end="\n\n", flush=True)
        for page in arguments.update:
            document.update(page, table)

    results = execute(
        plan,
        folder=arguments.output,
        scheduler=arguments.scheduler,
        resume=not arguments.restart,
        keep_going=not os.environ.get("RESPECTRA_TRACEBACK"),
        on_table=show,
    )
    for failure in results.failures:
        report(f"error: {failure}")
    print(printable(f"wrote {arguments.output / 'report.html'}"))
    return int(bool(results.failures))


def _printable_table(table: Table) -> str:
    text = "".join(c if c.isprintable() or c == "\n" else "?" for c in str(table))
    encoding = sys.stdout.encoding or "utf-8"
    return text.encode(encoding, "replace").decode(encoding)


def _check(arguments: argparse.Namespace) -> None:
    if arguments.thesis and (arguments.method or arguments.protocol or arguments.cameras):
        raise ValueError(
            "--thesis chooses its own methods, protocols and cameras; drop those or it"
        )
    if not arguments.thesis and (arguments.full or len(arguments.folders) > 1):
        raise ValueError("--full, and more than one folder, need --thesis")
    has_cameras = bool(arguments.cameras or arguments.rit)
    wants_cameras = not {"cameras", "swap"}.isdisjoint(arguments.protocol or ())
    if not arguments.thesis and has_cameras != wants_cameras:
        raise ValueError("--protocol cameras or swap, and --cameras or --rit, need each other")
    if arguments.output.exists() and not arguments.output.is_dir():
        raise FileExistsError(f"{arguments.output} is a file; results need a folder")


def _plan(arguments: argparse.Namespace) -> list[Study]:
    from respectra.evaluation import protocols, studies, thesis
    from respectra.evaluation.contenders import methods_of

    setups = [_setup(arguments, folder) for folder in arguments.folders]
    if arguments.thesis:
        if arguments.rit is None:
            report("the camera tables are left out: they need --rit")
        return thesis.plan(setups, arguments.rit, arguments.full)
    setup = setups[0]
    # As `python -m` would, so that the user's module is found beside them.
    if any(":" in text for text in arguments.method or ()) and str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    methods = methods_of(arguments.method or _METHODS, setup.camera)
    cameras = _cameras(arguments, setup)
    plans = {
        "accuracy": lambda: protocols.plan_accuracy(methods, setup),
        "exposure": lambda: [studies.exposure(methods, setup)],
        "colour": lambda: [studies.colour(methods, setup)],
        "quartiles": lambda: [studies.quartiles(methods, setup)],
        "orders": lambda: [studies.orders(protocols.POLYNOMIALS, setup.single(), protocols.ORDERS)],
        "cameras": lambda: protocols.plan_cameras(methods, setup, cameras),
        "swap": lambda: protocols.plan_swap(methods, setup, cameras),
        "mondrian": lambda: studies.mondrian(methods, setup),
    }
    chosen = dict.fromkeys(arguments.protocol or ("accuracy", "exposure", "quartiles"))
    return [study for name in chosen for study in plans[name]()]


def _setup(arguments: argparse.Namespace, folder: Path) -> Setup:
    from respectra.evaluation.trials import TRAINING_PIXELS, prepare

    return prepare(
        folder,
        camera=lambda wavelengths: options.camera_from(arguments, wavelengths),
        splits=arguments.splits,
        border=arguments.border,
        pixels=getattr(arguments, "pixels", TRAINING_PIXELS),
        wavelengths=arguments.wavelengths,
        random_state=arguments.seed,
        read_options={
            "variable": arguments.variable,
            "wavelengths": arguments.cube_wavelengths,
            "band_axis": arguments.band_axis,
        },
    )


def _cameras(arguments: argparse.Namespace, setup: Setup) -> list[Any]:
    from respectra.evaluation.cameras import thesis_cameras

    cameras = thesis_cameras(arguments.rit) if arguments.rit else []
    for text in arguments.cameras or ():
        file, _, name = text.rpartition(":")
        file, name = (file, name) if Path(file).is_file() else (text, None)
        choice = argparse.Namespace(camera=file, camera_name=name, camera_channels=None)
        cameras.append(options.camera_from(choice, setup.camera.wavelengths))
    return cameras
