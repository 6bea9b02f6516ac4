"""The `respectra` command.

Each command is a module here with `add_arguments(parser)` and `run(arguments) -> int`, and its
docstring is its help. Only the chosen one is imported, and it imports NumPy and the rest inside
`run`, so that help is instant.
"""

import argparse
import importlib
import logging
import os
import signal
import sys
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NoReturn

import respectra
from respectra.cli.messages import EXPECTED_ERRORS, describe, report

COMMANDS = {
    "reconstruct": "turn photos into spectral cubes",
    "view": "draw a cube, its bands, its uncertainty or a spectrum",
    "info": "describe a model, cube, photo or camera, or this build",
    "fit": "fit a model to cubes, image and cube pairs, or a chart",
    "evaluate": "score methods on a folder of cubes",
    "simulate": "photograph cubes through a camera",
    "sample": "write a generated photo to try the other commands on",
}
FAILED, MISUSED, INTERRUPTED = 1, 2, 130

_EXAMPLES = """\
to begin:
  respectra sample photo.jpg
  respectra reconstruct photo.jpg -o cube.hdr
  respectra view cube.hdr --montage -o bands.png

`respectra COMMAND --help` describes each command."""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(MISUSED, f"{self.prog}: error: {message} (see {self.prog} --help)\n")


def build_parser(chosen: str | None = None) -> argparse.ArgumentParser:
    """A parser that lists every command, and knows the arguments of the `chosen` one."""
    layout: dict[str, Any] = {"formatter_class": argparse.RawDescriptionHelpFormatter}
    parser = _Parser(
        "respectra", description="Spectra from RGB images.", epilog=_EXAMPLES, **layout
    )
    parser.add_argument("--version", action="version", version=f"respectra {respectra.__version__}")
    commands = parser.add_subparsers(title="commands", dest="command", metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, **layout)
        if name == chosen:
            module = importlib.import_module(f"respectra.cli.{name}")
            command.description = module.__doc__
            command.set_defaults(run=module.run)
            module.add_arguments(command)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command line. Returns 0, or 1 after an error; misuse exits with 2."""
    words = [str(word) for word in (sys.argv[1:] if argv is None else argv)]
    parser = build_parser(words[0] if words else None)
    arguments = parser.parse_args(words)
    if arguments.command is None:
        parser.print_help(sys.stderr)
        return MISUSED
    try:
        with _terminal_manners():
            return arguments.run(arguments)
    except KeyboardInterrupt:
        report("interrupted")
        return INTERRUPTED
    except BrokenPipeError:
        # The reader, `head` say, has seen enough. Python would fail again as it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return FAILED
    except EXPECTED_ERRORS as error:
        if os.environ.get("RESPECTRA_TRACEBACK"):
            raise
        report(f"error: {describe(error)}")
        return FAILED


@contextmanager
def _terminal_manners() -> Iterator[None]:
    """Warnings take one line, file libraries stay quiet, and `kill` removes partial output."""
    for library in ("tifffile", "imagecodecs", "matplotlib"):
        logging.getLogger(library).setLevel(logging.CRITICAL)
    on_main_thread = threading.current_thread() is threading.main_thread()
    if on_main_thread:
        before = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="PIL")
            warnings.showwarning = lambda message, *_, **__: report(f"warning: {message}")
            yield
    finally:
        if on_main_thread:
            signal.signal(signal.SIGTERM, before)
