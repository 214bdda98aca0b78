"""Logs and progress, both on standard error."""

import contextlib
import sys
from collections.abc import Iterator
from typing import Any

import structlog
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn


def configure_logs() -> None:
    def logger(*_: Any) -> structlog.PrintLogger:
        return structlog.PrintLogger(sys.stderr)  # Looked up each time: a progress bar swaps it.

    structlog.configure(
        processors=[
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper("%H:%M:%S", utc=False),
            structlog.dev.ConsoleRenderer(colors=False, sort_keys=False),
        ],
        logger_factory=logger,
    )


@contextlib.contextmanager
def progress_bars() -> Iterator[Progress]:
    """Bars that stay once the work is done, and give way to the message if it fails."""
    bars = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeRemainingColumn(elapsed_when_finished=True),
        console=Console(stderr=True),
        transient=True,
        auto_refresh=sys.stderr.isatty(),
        refresh_per_second=2,
        redirect_stdout=sys.stdout.isatty(),
    )
    with bars.live:
        yield bars
    bars.console.print(bars)
