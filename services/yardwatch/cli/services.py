"""`serve`, and the `alerts` commands."""

import asyncio
import contextlib
import importlib
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from yardwatch.cli import incidents
from yardwatch.cli.options import needing

alerts = typer.Typer(no_args_is_help=True)
alerts.command("list")(incidents.list_incidents)
for command in (
    *(incidents.show, incidents.ack, incidents.false, incidents.mute, incidents.unmute),
    *(incidents.mutes, incidents.admit, incidents.revoke, incidents.admissions),
    *(incidents.audit, incidents.export, incidents.deliver),
):
    alerts.command()(command)
Kafka = Annotated[
    str | None, typer.Option(metavar="HOST:PORT", help="The brokers.  [default: 127.0.0.1:9092]")
]
Name = StrEnum("Name", ["ingest", "detection", "tracking", "reid", "behaviour", "alerting"])


def serve(
    name: Annotated[Name, typer.Argument(case_sensitive=False)],
    config: Annotated[Path, typer.Option(metavar="FILE", help="The site file; it may change.")],
    kafka: Kafka = None,
    triton: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", help="[default: models run in the service]")
    ] = None,
    model: Annotated[str | None, typer.Option(metavar="NAME|PATH", help="The detector.")] = None,
    grpc_port: Annotated[int | None, typer.Option(help="[default: 7701 to 7706]")] = None,
    http_port: Annotated[int | None, typer.Option(help="[default: 7801 to 7806]")] = None,
) -> None:
    """Run one stage as a service on Kafka, until SIGTERM.

    Logins, certificates, the database and the rest are YARDWATCH_ environment variables: see
    docs/services.md.
    """
    from yardwatch.serving.settings import load_settings

    ports = {"grpc_port": grpc_port, "http_port": http_port}
    settings = load_settings(kafka=kafka, triton=triton, model=model, **ports)
    with needing("services"):
        from yardwatch.serving import host

        module = importlib.import_module(f"yardwatch.{name}.service")
    asyncio.run(host.serve(getattr(module, f"{name.title()}Service"), settings, config))


@alerts.command()
def tail(
    kafka: Kafka = None,
    from_start: Annotated[
        bool, typer.Option("--from-start", help="Begin with the alerts that Kafka has kept.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print each whole CloudEvent.")] = False,
) -> None:
    """Print alerts as the services publish them, until Ctrl-C."""
    from yardwatch.serving.settings import load_settings

    settings = load_settings(kafka=kafka)
    with needing("services"):
        from yardwatch.serving.tail import follow_alerts

    async def show() -> None:
        async for alert in follow_alerts(settings, from_start):
            print(alert.model_dump_json() if as_json else alert.summary, flush=True)

    with contextlib.suppress(KeyboardInterrupt, BrokenPipeError):
        asyncio.run(show())
