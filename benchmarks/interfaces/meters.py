"""Measures CPU time, and makes a row of the table from two measurements."""

import os
import resource
import time
from typing import NamedTuple

from commands import yardwatch


class Sizes(NamedTuple):
    small: str
    large: str
    times: float  # How much larger the job is; 1 if its size should not matter.

    def row(self, job, small_s, large_s):
        cells = [f"{1000 * s:,.{int(s < 0.01)}f}" for s in (small_s, large_s)]
        growth = large_s / small_s / self.times
        return f"| {job} | {self.small} | {cells[0]} | {self.large} | {cells[1]} | {growth:.2f} |"


PEOPLE, CAMERAS = Sizes("2 people", "200", 100), Sizes("1 camera", "32", 32)
LENGTH, PIXELS = Sizes("1 min", "10", 10), Sizes("360p", "4K", 36)
STORED = Sizes("500 incidents", "50,000", 1)


def command_s(*arguments, **environment):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    yardwatch(*arguments, env=os.environ | environment)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - sum(before[:2])


def cpu_s(server):
    """From the process's own clock, which /proc would round to 10 ms."""
    return time.clock_gettime(~server.process.pid << 3 | 2)


def call_s(server, call, repeats=5):
    """What one call costs the server, with whatever else that does meanwhile."""
    call()
    before = cpu_s(server)
    for _ in range(repeats):
        call()
    return (cpu_s(server) - before) / repeats
