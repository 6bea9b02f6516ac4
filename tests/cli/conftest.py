import numpy as np
import pytest
from PIL import Image

from tests.support.commands import Terminal


@pytest.fixture
def terminal(tmp_path, monkeypatch, capsys):
    """Runs commands in an empty folder."""
    monkeypatch.chdir(tmp_path)
    return Terminal(capsys)


@pytest.fixture
def pixels(tmp_path):
    """The values of photo.png, in the terminal's folder."""
    values = np.random.default_rng(0).integers(40, 220, (12, 17, 3), np.uint8)
    Image.fromarray(values).save(tmp_path / "photo.png")
    return values


@pytest.fixture
def brief_training(monkeypatch):
    """Models for a camera train for a moment only: these tests are about wiring."""
    monkeypatch.setattr("respectra.methods.for_camera._STEPS", 150)
