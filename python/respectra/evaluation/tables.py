"""Tables of results, and the statistics that fill them."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from respectra._types import Array


@dataclass(frozen=True)
class Statistic:
    """A per-scene score, how scenes combine, and how the result is shown."""

    key: str
    heading: str
    scale: float = 1
    style: str = ".2f"
    best: Callable[..., Any] | None = min
    combine: Callable[..., Any] = np.mean


MRAE = Statistic("mrae", "MRAE %", 100)
MRAE_99 = Statistic("mrae_p99", "MRAE %, 99th pct.", 100)
RMSE = Statistic("rmse", "RMSE", style="#.4g")
RMSE_99 = Statistic("rmse_p99", "RMSE, 99th pct.", style="#.4g")
ANGLE = Statistic("angular_error", "Angle °")
ANGLE_99 = Statistic("angular_error_p99", "Angle °, 99th pct.")
PSNR = Statistic("psnr", "PSNR dB", best=max)
NRMSD = Statistic("nrmsd", "NRMSD %", 100)
DELTA_E = Statistic("delta_e", "ΔE00", best=None)
DELTA_E_999 = Statistic("delta_e_p999", "ΔE00, 99.9th pct.", best=None)
SPEED = Statistic("seconds_per_megapixel", "ms a megapixel", 1000, ".1f", combine=np.median)


class TTest(NamedTuple):
    t: float
    p: float


def paired_t_test(better: Any, worse: Any) -> TTest:
    """Student's paired test, one-sided, that the errors `better` are lower than `worse`.

    Both hold one error a scene, in the same order. The result is NaN for fewer than two scenes,
    or for errors that are equal throughout.
    """
    from scipy import stats

    first, second = np.asarray(better, float), np.asarray(worse, float)
    if first.shape != second.shape or first.ndim != 1:
        raise ValueError(f"paired errors need one length, not {first.shape} and {second.shape}")
    if len(first) < 2:
        return TTest(math.nan, math.nan)
    with np.errstate(all="ignore"):
        gains = second - first
        t = float(gains.mean() / gains.std(ddof=1) * math.sqrt(len(gains)))
    return TTest(t, float(stats.t.sf(t, len(gains) - 1)))


@dataclass
class Table:
    """`rows[label][column]` is a number in the column's own units, or text. It may be absent."""

    name: str
    title: str
    note: str
    rows: dict[str, dict[str, float | str]] = field(default_factory=dict)
    statistics: dict[str, Statistic] = field(default_factory=dict)

    def put(self, row: str, column: str, value: float | str, statistic: Statistic) -> None:
        self.rows.setdefault(row, {})[column] = value
        self.statistics.setdefault(column, statistic)

    def text(self, row: str, column: str) -> str:
        value = self.rows[row].get(column, "")
        if isinstance(value, str):
            return value
        return format(value, self.statistics[column].style if abs(value) < 1e6 else ".2e")

    def is_best(self, row: str, column: str) -> bool:
        """Whether a cell reads the same as the best of its column, and some other does not."""
        best = self.statistics[column].best
        numbers = {
            label: value
            for label, cells in self.rows.items()
            if isinstance(value := cells.get(column), float) and not math.isnan(value)
        }
        if best is None or row not in numbers:
            return False
        shown = {label: self.text(label, column) for label in numbers}
        return shown[row] == shown[best(numbers, key=numbers.get)] and len(set(shown.values())) > 1

    def markdown(self) -> str:
        """The table with its title and note. The best of each column is bold."""
        lines = [["", *map(_plain, self.statistics)], ["---", *["---:"] * len(self.statistics)]]
        for row in self.rows:
            cells = {column: _plain(self.text(row, column)) for column in self.statistics}
            marked = [f"**{text}**" if self.is_best(row, c) else text for c, text in cells.items()]
            lines.append([_plain(row), *marked])
        body = "\n".join(f"| {' | '.join(line)} |" for line in lines)
        return f"**{_plain(self.title)}.** {_plain(self.note)}\n\n{body}"

    def __str__(self) -> str:
        lines = [["", *self.statistics]]
        lines += [[row, *(self.text(row, c) for c in self.statistics)] for row in self.rows]
        first, *widths = (max(map(len, column)) for column in zip(*lines, strict=True))
        body = [
            "  ".join([line[0].ljust(first), *map(str.rjust, line[1:], widths)]) for line in lines
        ]
        return "\n".join([f"{self.title}. {self.note}", *body])


def by_scene(scores: Sequence[tuple[str, Mapping[str, Any]]], key: str) -> Array:
    """One score for each scene, in order of name. One tested in several splits is averaged."""
    found: dict[str, list[float]] = {}
    for scene, row in scores:
        found.setdefault(scene, []).append(row.get(key, math.nan))
    return np.array([sum(values) / len(values) for _, values in sorted(found.items())])


def _plain(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~])", r"\\\1", " ".join(text.split()))
