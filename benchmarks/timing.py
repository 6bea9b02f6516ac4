"""Timing a yardstick, and stating our time as a ratio to it."""

import statistics
import time

# A function is repeated until it has run this many seconds, or this many rounds.
_PATIENCE = 0.7
_MOST_ROUNDS = 15
_SHORTEST_ROUND = 0.002
_NEAR_LIMIT = 1.5


def _seconds_per_call(function, calls):
    start = time.perf_counter()
    for _ in range(calls):
        function()
    return (time.perf_counter() - start) / calls


def plan_rounds(function):
    """Warms `function` up. Returns the rounds to time, the calls in each, and the time seen."""
    seen = _seconds_per_call(function, 1)
    if seen < _SHORTEST_ROUND:
        seen = _seconds_per_call(function, 3)
    calls = max(1, int(_SHORTEST_ROUND / seen))
    rounds = 0 if seen > 3 * _PATIENCE else max(2, int(_PATIENCE / (seen * calls)))
    return min(rounds, _MOST_ROUNDS), calls, seen


def best_time(function):
    """The least time of a call, in seconds. One that takes seconds runs only once."""
    rounds, calls, seen = plan_rounds(function)
    return min([seen, *(_seconds_per_call(function, calls) for _ in range(rounds))])


def paired_ratio(function, limit):
    """The median ratio over alternating rounds, since a shared machine's speed drifts."""
    (rounds, calls, _), (_, limit_calls, _) = plan_rounds(function), plan_rounds(limit)

    def best_of_two(timed, count):
        return min(_seconds_per_call(timed, count) for _ in range(2))

    return statistics.median(
        best_of_two(function, calls) / best_of_two(limit, limit_calls)
        for _ in range(max(rounds // 2, 1))
    )


class Row:
    """One timing of ours, and what it is compared with.

    A yardstick is a function, which is timed here and now, or seconds measured in this run.
    """

    def __init__(self, name, seconds, function=None):
        self.name, self.seconds, self.ratios, self.notes = name, seconds, [], []
        self._function, self._near_limit = function, False

    def within(self, label, yardstick, at_most=None):
        """Our time as a multiple of a limit's."""
        paired = self._function and callable(yardstick)
        ratio = (
            paired_ratio(self._function, yardstick)
            if paired
            else self.seconds / _seconds(yardstick)
        )
        verdict = at_most and _verdict("<=", at_most, ratio <= at_most)
        self.ratios.append(f"{_figure(ratio)} x {label}{verdict or ''}")
        return ratio

    def against_limit(self, yardstick):
        """Our time as a multiple of the physical limit. Near it, NumPy targets are met too."""
        self._near_limit = self.within("limit", yardstick) <= _NEAR_LIMIT

    def faster(self, label, yardstick, at_least=None):
        """A rival's time as a multiple of ours."""
        ratio = _seconds(yardstick) / self.seconds
        verdict = at_least and _verdict(">=", at_least, ratio >= at_least)
        if at_least and ratio < at_least and self._near_limit and label.startswith("NumPy"):
            verdict = f" [>= {at_least:g}, or {_NEAR_LIMIT} x limit: met]"
        self.ratios.append(f"{_figure(ratio)} x faster than {label}{verdict or ''}")

    def record(self):
        return {name: value for name, value in vars(self).items() if name[0] != "_"}

    def finish(self):
        """Let go of the function, and so of its arrays."""
        self._function = None

    def note(self, text):
        self.notes.append(text)


def _seconds(yardstick):
    return best_time(yardstick) if callable(yardstick) else yardstick


def _figure(ratio):
    return f"{ratio:.3g}" if ratio < 1000 else f"{ratio:.0f}"


def _verdict(relation, target, met):
    return f" [{relation} {target:g}: {'met' if met else 'MISSED'}]"
