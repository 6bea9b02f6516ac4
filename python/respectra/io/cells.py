"""Splits a text table into cells and reads their numbers, in any spreadsheet's dialect."""

import csv
import re
import unicodedata
from dataclasses import dataclass

from respectra.io.errors import FileError

# Among delimiters that fit equally well the first wins: in "400,5;0,1" the comma is decimal.
_DELIMITERS = ("\t", ";", ",", "|", " ")
_COMMENTS = ("#", "%", "//")
_NUMBER = re.compile(r"([-+]?(?:\d[\d.,]{0,40}|[.,]\d{1,40})(?:[eE][-+]?\d{1,4})?)(%|nm|[uµμ]m)?")
_SPACED_THOUSANDS = re.compile(r"(?<=\d)[\s'’\ufffd](?=\d{3}\b)|\s(?=%|[nuµμ]m$)")  # noqa: RUF001
_SPREADSHEET_ERROR = re.compile(r"#(N/[AV]|[A-Z/0]+[!?])")
_NO_VALUE = re.compile(rf"{_SPREADSHEET_ERROR.pattern}|(?i:|-|n/?a|nan|null|[-+]?inf(inity)?)")
_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum(me)?:?|mean:?|average:?|avg:?", re.IGNORECASE)
_EITHER_MARK = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")


@dataclass(frozen=True)
class Row:
    line: int
    texts: list[str]
    #: For each cell, its number, or None.
    numbers: list[float | None]
    is_comment: bool = False

    def text(self, column: int) -> str:
        return self.texts[column] if column < len(self.texts) else ""

    def number(self, column: int) -> float | None:
        return self.numbers[column] if column < len(self.numbers) else None

    def numeric_columns(self) -> list[int]:
        return [column for column, number in enumerate(self.numbers) if number is not None]

    def is_missing(self, column: int) -> bool:
        """Whether a cell is empty, or holds a mark such as NaN or #DIV/0!."""
        return bool(_NO_VALUE.fullmatch(self.text(column)))

    def require(self, column: int) -> float:
        if (number := self.number(column)) is None:
            found = f"has '{self.text(column)[:30]}'" if self.text(column) else "is empty"
            raise FileError(
                f"line {self.line}, column {column + 1} {found} where a number belongs; "
                "fill it in or delete the line"
            )
        return number


def split_rows(text: str) -> list[Row]:
    """A table's lines, less blank ones and totals. Comments are kept: one may be the header."""
    lines = [
        (n, line) for n, line in enumerate(text.rstrip("\x1a").splitlines(), 1) if line.strip()
    ]
    data = [line for _, line in lines if not _is_comment(line)]
    sample = data[:: max(1, len(data) // 100)]
    delimiter = max(_DELIMITERS, key=lambda candidate: _fit(sample, candidate))
    split = [(number, _is_comment(line), _split(line, delimiter)) for number, line in lines]
    cells = [(number, cell) for number, comment, row in split if not comment for cell in row]
    mark = _decimal_mark(cells, delimiter)
    if delimiter == "," and not any("." in cell for _, cell in cells if _match(cell)):
        _refuse_split_decimals([(number, row) for number, comment, row in split if not comment])
    return [
        Row(number, row, [_value(cell, mark) for cell in row], comment)
        for number, comment, row in split
        if any(row) and not (_TOTAL.fullmatch(row[0]) and any(map(_match, row)))
    ]


def _is_comment(line: str) -> bool:
    start = line.lstrip(' "')
    return start.startswith(_COMMENTS) and not _SPREADSHEET_ERROR.match(start)


def _split(line: str, delimiter: str) -> list[str]:
    line = line.lstrip("#%/ ") if _is_comment(line) else line.partition(" # ")[0]
    line = " ".join(line.split()) if delimiter == " " else line
    [cells] = csv.reader([line], delimiter=delimiter, skipinitialspace=True)
    return [cell.strip().strip("\ufeff\u200b\ufffd") for cell in cells]


def _fit(lines: list[str], delimiter: str) -> int:
    """How many more cells are numbers than are not, in the rows that have several numbers."""
    score = 0
    for line in lines:
        try:
            found = [_match(cell) is not None for cell in _split(line, delimiter) if cell]
        except csv.Error:
            continue  # One cell of more than 128 KiB: not the delimiter.
        score += 2 * sum(found) - len(found) + 1 if sum(found) > 1 else 0
    return score


def _match(cell: str) -> re.Match[str] | None:
    plain = unicodedata.normalize("NFKC", cell).replace("\u2212", "-").lstrip("'=").strip('"')
    return _NUMBER.fullmatch(_SPACED_THOUSANDS.sub("", plain))


def _decimal_mark(cells: list[tuple[int, str]], delimiter: str) -> str:
    """The one decimal mark of a file, from the numbers that can be read in only one way."""
    votes = {".": 0, ",": 0}
    unclear = None
    for line, cell in cells:
        if not (match := _match(cell)) or not (marks := re.findall("[.,]", match[1])):
            continue
        if _EITHER_MARK.fullmatch(match[1]):
            unclear = unclear or ((line, cell) if marks == [","] else None)
        elif marks.count(marks[-1]) == 1:
            votes[marks[-1]] += 1
    if unclear and not any(votes.values()) and delimiter != ",":
        raise FileError(
            f"line {unclear[0]}: the comma in '{unclear[1]}' could mark decimals or thousands; "
            "save the file with decimal points and no thousands separators"
        )
    return "," if votes[","] > votes["."] else "."


def _refuse_split_decimals(rows: list[tuple[int, list[str]]]) -> None:
    """In 400,0,05,0,31 the cell "05" gives away that some of the commas are decimal."""
    for line, row in rows:
        if all(map(str.isdecimal, row)) and any(re.fullmatch(r"0\d+", cell) for cell in row[2:]):
            raise FileError(
                f"line {line} has commas both between its cells and as decimal marks; "
                "save the file with semicolons or decimal points"
            )


def _value(cell: str, mark: str) -> float | None:
    if not (match := _match(cell)):
        return None
    digits, other = match[1], ",."[mark == ","]
    if re.match(rf"[-+]?[1-9]\d{{0,2}}([{other}]\d{{3}})+([{mark}]|$)", digits):
        digits = digits.replace(other, "")
    try:
        number = float(digits.replace(",", "."))
    except ValueError:
        return None
    return number / 100 if match[2] == "%" else number
