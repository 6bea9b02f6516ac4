"""Timings as ratios within one run, printed as a table at the end."""

import json
from pathlib import Path

import pytest

from benchmarks.timing import Row, plan_rounds

# Seconds. A slower job is not timed again beside each of its limits.
_LONGEST_PAIRED = 0.2
_rows = []


def pytest_addoption(parser):
    parser.addoption("--ratios-json", type=Path, help="also write the table of ratios here")


@pytest.fixture
def race(benchmark, request):
    """`race(function)` times ours and returns a `Row`. Pass `once=True` for long jobs."""

    def run(function, once=False):
        rounds, calls, _ = (1, 1, None) if once else plan_rounds(function)
        benchmark.pedantic(function, rounds=max(rounds, 1), iterations=calls)
        seconds = benchmark.stats.stats.min
        row = Row(
            request.node.name.removeprefix("test_"),
            seconds,
            function if seconds < _LONGEST_PAIRED and not once else None,
        )
        benchmark.extra_info.update(ratios=row.ratios, notes=row.notes)
        _rows.append(row)
        request.addfinalizer(row.finish)
        return row

    return run


@pytest.hookimpl(trylast=True)
def pytest_terminal_summary(terminalreporter, config):
    if not _rows:
        return
    terminalreporter.section("ratios")
    width = max(len(row.name) for row in _rows)
    for row in _rows:
        figures = "; ".join(row.ratios + row.notes)
        terminalreporter.line(f"{row.name:{width}} {1e3 * row.seconds:10.4g} ms  {figures}")
    if path := config.getoption("--ratios-json", None):
        path.write_text(json.dumps([row.record() for row in _rows], indent=1))
