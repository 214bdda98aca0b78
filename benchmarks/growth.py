"""What a run holds as time passes, and whether that grows."""

import argparse
import statistics
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import psutil

from yardwatch.core.site import Site

MAX_GROWTH = 0.05
_TAPES_MB = 32.2  # Of each camera: two parts, each a last write over its size at most.
_PARTS = {"evidence": "evidence", "console": "tapes"}

Sample = dict[str, float]


def sample(process: psutil.Process, out: Path) -> Sample:
    disk: Counter[str] = Counter()
    for path in out.rglob("*"):
        try:
            disk[_PARTS.get(path.relative_to(out).parts[0], "records")] += (
                path.stat().st_size if path.is_file() else 0
            )
        except FileNotFoundError:  # The run has just deleted it.
            continue
    memory = process.memory_info()
    return {
        # Less the pages of files, which the system may take back at any time and so hide growth.
        "memory, MB": (memory.rss - memory.shared) / 1e6,
        "threads": process.num_threads(),
        "descriptors": process.num_fds(),
        **{f"{part}, MB": disk[part] / 1e6 for part in ("evidence", "tapes", "records")},
    }


def windows(samples: list[Sample], name: str) -> tuple[float, float]:
    """The mean of the first fifth, and of the last: cameras that are down hold less."""
    fifth, values = max(1, len(samples) // 5), [one[name] for one in samples]
    return statistics.fmean(values[:fifth]), statistics.fmean(values[-fifth:])


def judge(samples: list[Sample], site: Site) -> bool:
    """Print a table of the samples, which begin after the warm-up. True if all is in bounds."""
    quotas = {
        "evidence, MB": site.evidence.max_gb * 1e3 * 1.02,  # A file is stored before another goes.
        "tapes, MB": _TAPES_MB * len(site.cameras),
        "records, MB": site.evidence.records_bytes / 1e6,
    }
    print("| | After warm-up | At the end | Most | Limit | |\n|---|--:|--:|--:|---|---|")
    passed = True
    for name in ("memory, MB", "threads", "descriptors", *quotas):
        (first, last), most = windows(samples, name), max(one[name] for one in samples)
        if name in quotas:
            fits, limit = most <= quotas[name], f"{quotas[name]:.0f}"
        else:
            fits, limit = last < first * (1 + MAX_GROWTH), f"+{MAX_GROWTH:.0%}"
        print(f"| {name} | {first:.1f} | {last:.1f} | {most:.1f} | {limit} | {verdict(fits)} |")
        passed &= fits
    return passed


def verdict(fits: bool) -> str:
    return "ok" if fits else "FAILED"


def main(
    measure: Callable[[Path, float, float], bool], about: str, unit: str, length: int, warm_up: int
) -> None:
    parser = argparse.ArgumentParser(description=about)
    parser.add_argument(f"--{unit}", dest="length", type=float, default=length)
    parser.add_argument("--warm-up", type=float, default=warm_up, help=f"in {unit}")
    parser.add_argument("--keep", type=Path, help="a new folder for the run and the samples")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if arguments.keep:
            arguments.keep.mkdir(parents=True)
        folder = (arguments.keep or Path(scratch)).absolute()
        sys.exit(not measure(folder, arguments.length, arguments.warm_up))
