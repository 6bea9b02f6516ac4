"""Finds the table of curves among a text file's titles, comments and footers."""

import re
from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from respectra._types import Array
from respectra.io.cells import Row
from respectra.io.errors import FileError
from respectra.io.wavelengths import (
    is_band_numbering,
    is_wavelength_name,
    looks_like_wavelengths,
    to_nanometres,
)

# "400 nm", or the SPECTRAL_NM400, SPEC_400 and nm400 of CGATS files.
_BAND_HEADING = re.compile(r"[a-z_]{1,14} ?(\d{3,4}(?:\.\d+)?) ?(?:nm)?", re.IGNORECASE)
_FEWEST_BANDS_IN_A_HEADING = 5


@dataclass
class Table:
    wavelengths: Array | None
    #: (bands, curves).
    values: Array
    names: list[str]
    extras: dict[str, Array] = field(default_factory=dict)


def named_blocks(rows: list[Row], height: int, width: int) -> dict[str, Array]:
    """Blocks of (height, width) numbers, each under a name: the RIT camera database's layout."""
    rows = [row for row in rows if not row.is_comment]
    blocks: dict[str, Array] = {}
    starts = [
        index
        for index in range(1, len(rows))
        if len(rows[index].numeric_columns()) > width // 2 > len(rows[index - 1].numeric_columns())
    ]
    if not starts or heading_wavelengths(rows[starts[0]]):
        return {}
    first = rows[starts[0]]
    if (
        first.numeric_columns() != list(range(width))
        or sum(map(bool, rows[starts[0] - 1].texts)) > 8
    ):
        return {}
    for start, end in zip(starts, [*starts[1:], len(rows)], strict=True):
        name = " ".join(text for text in rows[start - 1].texts if text)
        block = [row for row in rows[start:end] if len(row.numeric_columns()) > width // 2]
        if len(block) != height or any(row.number(width) is not None for row in block):
            if len(starts) == 1:
                return {}
            raise FileError(f"line {rows[start].line}: '{name}' needs {height} rows of {width}")
        if name in blocks:
            raise FileError(f"line {rows[start - 1].line}: '{name}' is listed twice; keep one")
        blocks[name] = np.array([[row.require(c) for c in range(width)] for row in block])
    return blocks


def find_table(rows: list[Row], given: Array | None) -> Table:
    """Curves that run down the columns, or along the rows under a heading of wavelengths."""
    for index, row in enumerate(rows):
        if heading := heading_wavelengths(row):
            table = _along_rows(row, heading, rows[index + 1 :])
            table.wavelengths = table.wavelengths if given is None else given
            return table
    header, body, columns = numeric_block(rows)
    values = np.array([[row.require(column) for column in columns] for row in body])
    names = [header.text(column) if header else "" for column in columns]
    if len(values) > 2 and is_band_numbering(values[:, 0]) and values.shape[1] > 1:
        values, names = values[:, 1:], names[1:]
    named = [index for index, name in enumerate(names) if is_wavelength_name(name)]
    grid = values[:, named[0] if named else 0]
    if named or looks_like_wavelengths(grid if grid.min() < 100 else np.unique(grid)):
        if any(not np.array_equal(values[:, index], grid) for index in named):
            raise FileError("its curves have different wavelength columns; give them a shared one")
        kept = [index for index in range(len(names)) if index not in (named or [0])]
        given = to_nanometres(grid) if given is None else given
        values, names = values[:, kept], [names[index] for index in kept]
    elif given is not None and len(values) != len(given):
        values, names = values.T, labels(body, list(range(columns[0])))
    return Table(given, values, names)


def numeric_block(rows: list[Row]) -> tuple[Row | None, list[Row], list[int]]:
    """The header, the rows of data and the numeric columns."""
    plain = [row for row in rows if not row.is_comment]
    patterns = Counter(tuple(row.numeric_columns()) for row in plain if row.numeric_columns())
    if not patterns:
        raise FileError("it holds no table of numbers")
    columns = list(max(patterns, key=lambda pattern: patterns[pattern] * len(pattern)))
    body = _body(rows, columns)
    header = _header(rows[: rows.index(body[0])], body[0], columns)
    used = Counter(column for row in body for column in row.numeric_columns())
    # A column with gaps is a curve with missing values, not a margin for notes.
    columns = sorted({*columns, *(c for c in used if used[c] > 1 and used[c] * 4 >= len(body))})
    for row in body:
        stray = [
            c for c in row.numeric_columns() if c > columns[-1] and not (header and header.text(c))
        ]
        if stray and stray[0] == columns[-1] + 1:
            raise FileError(f"line {row.line} has more numbers than the others; correct it")
    return header, body, columns


def _body(rows: list[Row], columns: list[int]) -> list[Row]:
    """The rows of data: from the first that looks like one to the last."""
    rows = [row for row in rows if not row.is_comment]
    # The first few columns tell, and looking at all of them in every short row would be slow.
    columns = columns[:16]

    def is_data(row: Row) -> bool:
        first, *rest = (row.number(column) for column in columns)
        if columns[0] > 0:
            return 2 * sum(row.number(column) is not None for column in columns) >= len(columns)
        if first is not None:
            return True
        # Data whose first number is lost or mistyped, unlike a title or pandas' ",0,1,2".
        complete = bool(rest) and None not in rest and not is_band_numbering(np.array(rest))
        return complete and (row.is_missing(0) or row.text(0)[0].isdigit())

    def is_cut_short(row: Row) -> bool:
        return len(row.numeric_columns()) == 1 < len(columns)

    data = [index for index, row in enumerate(rows) if is_data(row)]
    while len(data) > 1 and is_cut_short(rows[data[0]]) and data[1] > data[0] + 1:
        data.pop(0)  # A number in the title, with a header between it and the data.
    header = rows[data[0] - 1].texts if data[0] else None
    return [row for row in rows[data[0] : data[-1] + 1] if row.texts != header]


def _header(above: list[Row], first: Row, columns: list[int]) -> Row | None:
    """The nearest row above the data that names its columns, passing over a row of units."""
    candidates = []
    for row in reversed(above[-8:]):
        texts = _without_units(row.texts) if len(row.texts) > len(first.texts) else row.texts
        # R's write.table leaves out the heading of the row names.
        if len(texts) == len(first.texts) - 1 == columns[-1]:
            texts = ["", *texts]
        named = [texts[c] for c in columns if c < len(texts) and texts[c]]
        fits = len(named) >= max(len(columns) - 1, min(2, len(columns))) and columns[-1] < len(
            texts
        )
        if fits and not (row.is_comment and any(texts[len(first.texts) :])):
            candidates.append((len(set(named)) == len(named), Row(row.line, texts, [])))
    distinct = [row for is_distinct, row in candidates if is_distinct]
    return next(iter(distinct or [row for _, row in candidates]), None)


def _without_units(texts: list[str]) -> list[str]:
    """Headings that were split at a space: "Wavelength (nm)"."""
    return [text for text in texts if not re.fullmatch(r"[(\[].*[)\]]", text)]


def heading_wavelengths(row: Row) -> dict[int, float]:
    """The wavelength of each column, if the row is a heading of wavelengths."""
    found = {}
    for column, text in enumerate(row.texts):
        if (number := row.number(column)) is not None:
            found[column] = number
        elif match := _BAND_HEADING.fullmatch(text):
            found[column] = float(match[1])
    values = np.array(list(found.values()))
    if len(found) < _FEWEST_BANDS_IN_A_HEADING or not looks_like_wavelengths(values):
        return {}
    steps = np.diff(values)
    # Names such as patch201, patch202 count in ones, and a rising curve is not evenly spaced.
    if values.min() > 100:
        return found if row.numeric_columns() or np.abs(steps).min() > 1 or len(found) > 99 else {}
    return found if np.allclose(steps, steps[0], rtol=0.05) and values.min() < 0.7 else {}


def _along_rows(header: Row, heading: dict[int, float], below: list[Row]) -> Table:
    first, last = min(heading), max(heading)
    body = [
        row
        for row in below
        if not row.is_comment and row.texts != header.texts
        if 2 * sum(column in heading for column in row.numeric_columns()) > len(heading)
        or (row.number(first) is not None and row.number(first + 1) is not None)
    ]
    if not body:
        raise FileError(f"line {header.line} lists wavelengths, but no row of values follows it")
    for column in set(range(1, last + 2)) - heading.keys():
        unnamed = header.is_missing(column) or first < column < last
        if unnamed and (row := next((r for r in body if r.number(column) is not None), None)):
            raise FileError(
                f"line {row.line}, column {column + 1} has a value, but line {header.line} has "
                "no wavelength above it; add one or delete the column"
            )
    values = np.array([[row.require(column) for column in heading] for row in body])
    others = [column for column in range(len(header.texts)) if column not in heading]
    numeric = [c for c in others if all(row.number(c) is not None for row in body)]
    extras = {header.text(c).lower(): np.array([row.require(c) for row in body]) for c in numeric}
    return Table(to_nanometres(list(heading.values())), values.T, labels(body, others), extras)


def labels(body: list[Row], columns: list[int]) -> list[str]:
    """Each row's name, from the first of `columns` that is all text."""
    for column in columns:
        if all(row.text(column) and row.number(column) is None for row in body):
            return [row.text(column) for row in body]
    return [""] * len(body)
