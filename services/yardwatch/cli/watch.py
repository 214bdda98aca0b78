"""`run`, `demo`, `check` and `bench`."""

import contextlib
import itertools
import signal
import threading
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from yardwatch.cli.options import DEFAULT_MODEL, Model, finite, loading

if TYPE_CHECKING:
    from yardwatch.core.alerts import Alert
    from yardwatch.results.run_site import RunSite

_INTERRUPTED = 130
Sources = Annotated[
    list[str] | None,
    typer.Argument(metavar="[SOURCE]...", help="Video files, or rtsp:// and http:// URLs."),
]
Config = Annotated[Path | None, typer.Option(metavar="FILE", help="The site file.")]
AnalyseFps = Annotated[
    float | None,
    typer.Option(
        min=1,
        max=120,
        callback=finite,
        help="Frames analysed a second.  [default: 2 to 10, by how much moves]",
    ),
]


def run(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Folder for the results.")],
    sources: Sources = None,
    config: Config = None,
    render: Annotated[bool, typer.Option("--render", help="Also write annotated video.")] = False,
    analyse_fps: AnalyseFps = None,
    model: Model = DEFAULT_MODEL,
) -> None:
    """Analyse recordings and live cameras.

    Without a site file, people without a helmet are reported. Ctrl-C leaves whole results.
    """
    with loading():
        from yardwatch.results.run_site import RunSite
    _watch(RunSite(config, sources or [], analyse_fps), out, model, render)


def _watch(file: "RunSite", out: Path, model: str, render: bool) -> None:
    with loading():
        from yardwatch.pipeline import Pipeline

    stop = threading.Event()

    def on_signal(number: int, _frame: object) -> None:
        stop.set()
        signal.signal(number, signal.SIG_DFL)  # A second one ends the process at once.

    for number in signal.Signals:
        # Under nohup, SIGHUP is ignored and stays so.
        hangup = number.name == "SIGHUP" and signal.getsignal(number) is not signal.SIG_IGN
        if hangup or number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, on_signal)
    pipeline = Pipeline(file, out, model, render, _announce)
    pipeline.run(stop)

    counts = pipeline.results.incidents
    by_rule = ", ".join(f"{count} {name}" for name, count in counts.most_common())
    print(f"Incidents: {by_rule or 'none'}")
    print(f"Report: {out / 'report.html'}")
    for video in filter(Path.exists, pipeline.results.videos.values()):
        print(f"Annotated video: {video}")
    if any(not file.first.cameras[name].live for name in pipeline.unfinished):
        raise typer.Exit(_INTERRUPTED)


def _announce(alert: "Alert") -> None:
    from yardwatch.results.report import duration

    incident = alert.data
    if alert.change == "opened" and incident.mode == "alert":
        offset_s = incident.offset_s
        live_time = f"{incident.started_at.astimezone():%X}"
        when = live_time if offset_s is None else duration(offset_s)
        with contextlib.suppress(OSError):  # The watch goes on if its reader goes away.
            print(
                f"{incident.cameras[0]} {when} {incident.rule_name}: {incident.reason}", flush=True
            )


def demo(
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="[default: the next free runs/demo-N]")
    ] = None,
) -> None:
    """Run on OpenCV's sample video, which is fetched once."""
    from yardwatch.demo.sample import SITE_FILE, sample_video
    from yardwatch.results.run_site import RunSite

    free = (path for n in itertools.count(1) if not (path := Path(f"runs/demo-{n}")).exists())
    file = RunSite(SITE_FILE, [str(sample_video())], None, copy=True)
    _watch(file, out or next(free), DEFAULT_MODEL, render=True)


def check(
    config: Annotated[Path, typer.Argument(metavar="SITE_FILE")],
    sources: Sources = None,
    model: Model = DEFAULT_MODEL,
) -> None:
    """Check a site file and print each camera's rules.

    Its recordings, password variables and model are checked too; no camera is contacted.
    """
    from yardwatch.runtime.config import load_site

    site = load_site(config, sources or [])
    from yardwatch.alerting.senders import senders_of
    from yardwatch.core.floor import floor_of
    from yardwatch.detection.stage import DetectionStage
    from yardwatch.pipeline import open_sources

    open_sources(site)
    senders_of(site)
    DetectionStage(site, model)
    for name in site.cameras:
        camera = site.camera(name)
        idle = f", and {camera.least_fps:g} while still" * (camera.least_fps < camera.most_fps)
        print(f"{name}: {camera.shown_source}, analysed at up to {camera.most_fps:g} fps{idle}")
        if floor := floor_of(camera):
            print(f"  {floor}")
        for rule in site.rules_of(name):
            print(f"  {rule}")
    for name, receiver in site.notify.receivers.items():
        rules = ", ".join(receiver.rules or ["all rules"])
        print(f"notify.{name}: {rules}, from severity {receiver.min_severity}")


def bench(
    sources: Sources = None,
    config: Config = None,
    cameras: Annotated[
        int | None,
        typer.Option(min=1, max=256, help="Repeat recordings up to this.  [default: one a core]"),
    ] = None,
    seconds: Annotated[
        float, typer.Option(min=1, max=86400, callback=finite, help="The longest it runs.")
    ] = 30,
    analyse_fps: AnalyseFps = None,
    model: Model = DEFAULT_MODEL,
) -> None:
    """Say how many cameras this machine sustains, and where the time goes.

    Give a recording from your own camera; without one it uses the demo's. Nobody is notified.
    """
    with loading():
        from yardwatch.bench import time_run
    if not (sources or config):
        from yardwatch.demo.sample import sample_video

        sources = [str(sample_video())]
    print(time_run(config, sources or [], cameras, seconds, analyse_fps, model))
