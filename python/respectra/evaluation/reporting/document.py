"""Tables inside a Markdown page. Each is rewritten between its markers, and the prose stays.

<!-- table: cave/losses -->
<!-- end of table -->
"""

import re
from pathlib import Path

from respectra._files import replacing
from respectra.evaluation.tables import Table

# A block may not reach across another's opening marker, or a missing end would swallow prose.
_BLOCK = re.compile(
    r"<!-- table: ([^\n]+?) -->(\r?\n)(?:(?!<!-- table: ).)*?<!-- end of table -->", re.DOTALL
)


def marked_tables(page: Path) -> list[str]:
    """The names of the tables that a page has a place for."""
    text = page.read_bytes().decode()
    names = [match[1] for match in _BLOCK.finditer(text)]
    if len(names) != text.count("<!-- table: "):
        raise ValueError(f"{page}: each <!-- table: NAME --> needs an <!-- end of table --> below")
    return names


def update(page: Path, table: Table) -> None:
    """Rewrite each block that is marked with this table's name."""

    def rewritten(block: re.Match[str]) -> str:
        if block[1] != table.name:
            return block[0]
        text = f"<!-- table: {table.name} -->\n\n{table.markdown()}\n\n<!-- end of table -->"
        return text.replace("\n", block[2])

    text = _BLOCK.sub(rewritten, page.read_bytes().decode())
    with replacing(page) as path:
        path.write_bytes(text.encode())
