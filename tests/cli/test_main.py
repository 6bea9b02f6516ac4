import argparse

import numpy as np
import pytest
from PIL import Image

import respectra as rs
from respectra.cli import COMMANDS, options, reconstruct
from respectra.io.writing import FORMATS
from tests.support.files import run_python


def test_help_imports_nothing_heavy():
    code = """
        import contextlib, sys
        from respectra.cli import COMMANDS, main
        for words in [[], *([name] for name in COMMANDS)]:
            with contextlib.suppress(SystemExit):
                main([*words, "--help"])
        assert "numpy" not in sys.modules
    """
    output = run_python(code, check=True).stdout
    assert all(f"usage: respectra {name}" in output for name in COMMANDS)


def test_misuse_exits_with_2(terminal):
    assert terminal("")[0] == 2
    terminal.fails("reconstruct a.jpg", "required: -o", 2)
    terminal.fails("reconstruct a.jpg -o a.hdr --bands red", "list of numbers", 2)
    terminal.fails("rebuild", "invalid choice", 2)
    assert terminal.succeeds("--version") == f"respectra {rs.__version__}\n"


def test_every_format_is_offered():
    assert tuple(FORMATS) == reconstruct.FORMATS


@pytest.mark.parametrize("text", ["400:50:500", "400:500:50", "400,450,500", "400:50:549"])
def test_wavelength_lists(text):
    assert options.wavelength_list(text) == [400, 450, 500]


@pytest.mark.parametrize("text", ["400:700", "400:0:700", "700:10:400", "400:1e-9:700", "nan", ""])
def test_wrong_wavelength_lists(text):
    with pytest.raises(argparse.ArgumentTypeError):
        options.wavelength_list(text)


def test_sample(terminal):
    terminal.succeeds("sample photo.jpg")
    with Image.open("photo.jpg") as image:
        red_ball = np.asarray(image)[384, 384]
    assert red_ball[0] > 2 * max(map(int, red_ball[1:]))
    terminal.fails("sample photo.jpg", "--force")
    terminal.fails("sample photo.hdr", "must end in")
