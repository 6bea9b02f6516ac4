"""The HTML report: one file, with no scripts and nothing to fetch."""

import base64
import math
from collections.abc import Iterator
from html import escape
from typing import Any

import numpy as np

import respectra
from respectra.evaluation.reporting import figures
from respectra.evaluation.results import Results
from respectra.evaluation.tables import SPEED, Table
from respectra.evaluation.trials import CONDITIONS

_MOST_MAPS = 14
_MOST_CURVES = 9
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1c2330; background: #fff;
  max-width: 1100px; margin: 2em auto; padding: 0 1em }
h2 { font-size: 1.15em; margin: 2.2em 0 0 }
p { margin: .3em 0 .7em; color: #525c6b }
nav a { margin-right: .8em; white-space: nowrap; color: #1d5fb0 }
.wide { overflow-x: auto }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .25em .7em; text-align: right; border-bottom: 1px solid #dde1e7 }
thead th { vertical-align: bottom; border-bottom: 2px solid #1c2330; font-size: .9em;
  white-space: nowrap }
tbody th { text-align: left; font-weight: 500; white-space: nowrap }
.best { font-weight: 700; background: #e6f4ea }
.failed { color: #b3261e }
img { max-width: 100% }
"""


def render(results: Results) -> str:
    tables = list(results.tables.values())
    sections = [(table.name, _table(table)) for table in tables]
    # The pictures come straight after the first table, which is the main comparison.
    sections[1:1] = _pictures(results)
    links = " ".join(f'<a href="#s{at}">{escape(n)}</a>' for at, (n, _) in enumerate(sections))
    parts = [
        '<!doctype html><html lang="en"><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>Spectral reconstruction: results</title><style>{_STYLE}</style>",
        "<h1>Spectral reconstruction: results</h1>",
        f"<p>Made by respectra {respectra.__version__}. The best of each column is shaded. "
        f"{_left_out(results.scores)}</p><nav>{links}</nav>",
        *(f'<p class="failed">{escape(failure)}</p>' for failure in results.failures),
        *(f'<section id="s{at}">{html}</section>' for at, (_, html) in enumerate(sections)),
    ]
    return "\n".join([*parts, "</html>"])


def _left_out(scores: list[dict[str, Any]]) -> str:
    counts = {(row["data"], row["scene"]): row["left_out"] for row in scores}
    return f"MRAE leaves out {sum(counts.values()):,} entries whose truth is not positive."


def _table(table: Table) -> str:
    def cell(row: str, column: str) -> str:
        kind = ' class="best"' if table.is_best(row, column) else ""
        return f"<td{kind}>{escape(table.text(row, column))}</td>"

    head = "".join(f"<th>{escape(c).replace(', ', '<br>')}</th>" for c in table.statistics)
    body = "".join(
        f"<tr><th>{escape(row)}</th>{''.join(cell(row, c) for c in table.statistics)}</tr>"
        for row in table.rows
    )
    return (
        f'<h2>{escape(table.title)}</h2><p>{escape(table.note)}</p><div class="wide"><table>'
        f"<thead><tr><th></th>{head}</tr></thead><tbody>{body}</tbody></table></div>"
    )


def _pictures(results: Results) -> Iterator[tuple[str, str]]:
    """For the first data set. Where methods are many, those first asked for are drawn."""
    examples = [e for e in results.examples if e["data"] == results.examples[0]["data"]]
    if not examples:
        return
    first = examples[0]
    scene = f"{first['data']}: {first['scene']}, the first test scene."
    points, count = _speeds(results, first)
    if points:
        note = f"{first['data']}: {count} test scenes. Lower and further left is better."
        yield _picture("Accuracy against speed", note, figures.accuracy_against_speed(points))
    if "errors" in first:
        yield _picture("Error maps", scene, figures.error_maps(examples[:_MOST_MAPS]))
    yield _picture("Spectra", scene, figures.spectra(examples[:_MOST_CURVES]))


def _speeds(results: Results, like: dict[str, Any]) -> tuple[dict[str, tuple[float, float]], int]:
    """Each method's time and MRAE under an example's conditions, and how many scenes they share.

    If a table shows times, these are its methods.
    """
    timed = [table.rows for table in results.tables.values() if SPEED in table.statistics.values()]
    same = [name for name in CONDITIONS if name not in ("method", "split")]
    tests: dict[str, dict[tuple[str, str], dict[str, Any]]] = {}
    for row in results.scores:
        if all(row[name] == like[name] for name in same) and (
            not timed or row["method"] in timed[0]
        ):
            tests.setdefault(row["method"], {})[row["split"], row["scene"]] = row
    shared = [
        key for key in next(iter(tests.values()), ()) if all(key in t for t in tests.values())
    ]
    points = {}
    for method, rows in tests.items() if shared else ():
        mrae = 100 * float(np.mean([rows[key]["mrae"] for key in shared]))
        if math.isfinite(mrae):
            points[method] = 1000 * float(np.median([rows[key][SPEED.key] for key in shared])), mrae
    return points, len(shared)


def _picture(title: str, note: str, png: bytes) -> tuple[str, str]:
    source = f"data:image/png;base64,{base64.b64encode(png).decode()}"
    return title.lower(), f'<h2>{title}</h2><p>{escape(note)}</p><img alt="{title}" src="{source}">'
