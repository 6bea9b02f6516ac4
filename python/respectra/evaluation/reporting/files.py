"""The files of a results folder."""

import csv
import json
import math
from pathlib import Path
from typing import Any

import respectra
from respectra._files import replacing
from respectra.evaluation.reporting.page import render
from respectra.evaluation.results import Results

NAMES = ("tables.csv", "scores.csv", "results.json", "report.html")


def write_all(results: Results, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    tables_csv, scores_csv, results_json, report_html = (folder / name for name in NAMES)
    cells = [
        {"table": name, "row": row, "column": column, "value": value}
        for name, table in results.tables.items()
        for row, values in table.rows.items()
        for column, value in values.items()
    ]
    _write_csv(tables_csv, cells)
    _write_csv(scores_csv, results.scores)
    everything = {
        "version": respectra.__version__,
        "tables": {
            name: {"title": table.title, "note": table.note, "rows": table.rows}
            for name, table in results.tables.items()
        },
        "failures": results.failures,
        "scores": results.scores,
    }
    with replacing(results_json) as path:
        path.write_text(json.dumps(_strict(everything), indent=1, allow_nan=False))
    with replacing(report_html) as path:
        path.write_text(render(results), encoding="utf-8", errors="replace")


def _write_csv(target: Path, rows: list[dict[str, Any]]) -> None:
    names = list(dict.fromkeys(name for row in rows for name in row))
    # The byte-order mark makes Excel read UTF-8.
    with (
        replacing(target) as path,
        path.open("w", encoding="utf-8-sig", errors="replace", newline="") as file,
    ):
        writer = csv.DictWriter(file, names)
        writer.writeheader()
        writer.writerows({name: _inert(value) for name, value in row.items()} for row in rows)


def _inert(value: Any) -> Any:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    is_formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if is_formula else value


def _strict(value: Any) -> Any:
    """JSON has no NaN or infinity, and null would pass for missing, so they become text."""
    if isinstance(value, dict):
        return {key: _strict(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_strict(item) for item in value]
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value
