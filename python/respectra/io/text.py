"""Reads a text file of bounded size."""

import json
from pathlib import Path
from typing import Any

from respectra.io import limits
from respectra.io.errors import FileError


def read_text(path: Path) -> str:
    limits.check_size(path.stat().st_size, limits.MAX_TEXT_BYTES, "bytes of text")
    data = path.read_bytes()
    return data.decode(json.detect_encoding(data), errors="replace")


def is_json(path: Path, text: str) -> bool:
    return path.suffix.lower() == ".json" or text.lstrip().startswith("{")


def parse_json(text: str) -> dict[str, Any]:
    try:
        document = json.loads(text)
    except json.JSONDecodeError as error:
        raise FileError(
            f"line {error.lineno} is not valid JSON ({error.msg}); correct it"
        ) from None
    if not isinstance(document, dict):
        raise FileError('its JSON must be an object, such as {"wavelength": [...], "R": [...]}')
    return document
