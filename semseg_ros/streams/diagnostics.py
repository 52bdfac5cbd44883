"""What has gone well and badly of late: the content of the diagnostics and the warnings."""

import time
from collections import Counter
from collections.abc import Callable, Mapping
from threading import Lock
from typing import NamedTuple

PROBLEM_LIFE = 3.0  # seconds that a problem stays in the report after it was last seen
LOG_INTERVAL = 15.0  # seconds between log lines about one subject
OK, WARN, ERROR = 0, 1, 2  # DiagnosticStatus levels
MAX_LOGGED = 20  # faults in one interval


class _Problem(NamedTuple):
    level: int
    text: str
    last_seen: float


class Report(NamedTuple):
    level: int  # the worst
    problems: list[str]  # the worst first
    values: dict[str, str]


class Diagnostics:
    """Counts, times, facts and problems from any thread. `log(level, text)` hears of problems."""

    def __init__(
        self, log: Callable[[int, str], object], clock: Callable[[], float] = time.monotonic
    ) -> None:
        self.counts: Counter[str] = Counter()
        self.facts: dict[str, str] = {}
        self.last_problem = ""
        self._log = log
        self._clock = clock
        self._lock = Lock()
        self._problems: dict[str, _Problem] = {}  # by subject
        self._logged: dict[tuple[str, str], float] = {}
        self._times: dict[str, tuple[float, int]] = {}  # total and count
        self._last_report: tuple[float, Counter[str]] = (clock(), Counter())

    def count(self, name: str) -> None:
        with self._lock:
            self.counts[name] += 1

    def time(self, seconds: Mapping[str, float]) -> None:
        with self._lock:
            for name, value in seconds.items():
                total, count = self._times.get(name, (0.0, 0))
                self._times[name] = (total + value, count + 1)

    def problem(self, subject: str, text: str, level: int = WARN) -> None:
        """Note what is wrong now with `subject`. Repeats of it are logged only now and then."""
        now = self._clock()
        # The first words tell one fault from another; the rest holds figures that vary.
        fault = (subject, "".join(letter for letter in text[:40] if letter.isalpha()))
        with self._lock:
            self._problems[subject] = _Problem(level, text, last_seen=now)
            self.last_problem = text
            self._logged = {key: at for key, at in self._logged.items() if now - at < LOG_INTERVAL}
            fresh = fault not in self._logged and len(self._logged) < MAX_LOGGED
            if fresh:
                self._logged[fault] = now
        if fresh:
            self._log(level, text)

    def report(self) -> Report:
        """The present problems, and figures for the time since the last report."""
        now = self._clock()
        with self._lock:
            then, counts_then = self._last_report
            self._last_report = now, self.counts.copy()
            times, self._times = self._times, {}
            current = [p for p in self._problems.values() if now - p.last_seen < PROBLEM_LIFE]
            values = dict(self.facts)
            for name, count in self.counts.items():
                values[name] = str(count)
                rate = (count - counts_then[name]) / max(now - then, 1e-3)
                values[f"{name} (Hz)"] = f"{rate:.1f}"
        for name, (total, count) in times.items():
            values[f"{name} (ms)"] = f"{1e3 * total / count:.1f}"
        current.sort(reverse=True)
        return Report(current[0].level if current else OK, [p.text for p in current], values)
