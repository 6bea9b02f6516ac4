"""Running the command line from tests."""

import re
import sys
from dataclasses import dataclass

import pytest

from respectra.cli import main
from tests.support.files import run_python


@dataclass
class Terminal:
    capsys: object

    def __call__(self, line):
        """The exit code, standard output and errors of a command line without quoted words."""
        try:
            code = main(line.split())
        except SystemExit as stop:
            code = stop.code
        return code, *self.capsys.readouterr()

    def succeeds(self, line):
        code, output, errors = self(line)
        assert (code, errors) == (0, "")
        return output

    def fails(self, line, cause, expected_code=1):
        code, _, errors = self(line)
        assert code == expected_code
        assert errors.count("\n") == 1, errors
        assert re.search(cause, errors), errors


def peak_memory(*words):
    """The most resident bytes that a command line takes, in a process of its own."""
    if sys.platform != "linux":
        pytest.skip("reads the peak from /proc")
    # getrusage would report the parent's peak if that is higher.
    code = """
        import pathlib, sys, respectra.cli
        assert respectra.cli.main(sys.argv[1:]) == 0
        print(pathlib.Path("/proc/self/status").read_text())
    """
    return 1024 * int(re.search(r"VmHWM:\s*(\d+)", run_python(code, *words, check=True).stdout)[1])
