"""How much of each camera was watched, so that "no incidents" can be told from "saw nothing"."""

from collections import Counter, deque
from dataclasses import dataclass, field

from yardwatch.core.messages import LONGEST_STEP_S, Ending, Headwear, Stamp, StreamEnd

_MAX_SPANS = 2000
_MAX_PROBLEMS = 20


@dataclass
class Coverage:
    source: str  # Without any login.
    live: bool
    spans: deque[list[float]] = field(default_factory=lambda: deque(maxlen=_MAX_SPANS))
    watched_s: float = 0.0
    analysed: int = 0
    shed: int = 0
    people: Counter[Headwear] = field(default_factory=Counter)
    problems: Counter[str] = field(default_factory=Counter)
    _watching: bool = False

    def add(self, stamp: Stamp) -> None:
        self.analysed += 1
        if self._watching and stamp.time_s - self.spans[-1][1] > LONGEST_STEP_S:
            self._watching = False
            problem = f"no picture for more than {LONGEST_STEP_S:g} s, too long to follow anyone"
            self.problems[problem] += 1
        if not self._watching:
            self.spans.append([stamp.time_s, stamp.time_s])
        self.watched_s += stamp.time_s - self.spans[-1][1]
        self.spans[-1][1], self._watching = stamp.time_s, True

    def end(self, message: StreamEnd) -> None:
        self._watching = False
        unfinished = message.ending is Ending.STOPPED and not self.live
        problem = "stopped before the end" if unfinished else message.problem
        if problem and (problem in self.problems or len(self.problems) < _MAX_PROBLEMS):
            self.problems[problem] += 1
