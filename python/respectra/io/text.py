"""Reads a text file of bounded size."""

import json
from pathlib import Path

from respectra.io import limits


def read_text(path: Path) -> str:
    limits.check_size(path.stat().st_size, limits.MAX_TEXT_BYTES, "bytes of text")
    data = path.read_bytes()
    return data.decode(json.detect_encoding(data), errors="replace")
