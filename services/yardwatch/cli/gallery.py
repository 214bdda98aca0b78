"""The `gallery` commands, which ask the re-ID service."""

import json
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from yardwatch.cli.incidents import Json
from yardwatch.cli.options import needing
from yardwatch.core.errors import InvalidInput

if TYPE_CHECKING:
    from google.protobuf.message import Message

gallery = typer.Typer(no_args_is_help=True)
Where = Annotated[str, typer.Argument(metavar="grpc[s]://HOST:PORT", help="The re-ID service.")]
Name = Annotated[str, typer.Argument(metavar="CAMERA/ID", help="An identity, or any track of it.")]
Area = Annotated[str, typer.Option(help="Needed if the site has several.")]


def _ask(where: str, method: str, **fields: object) -> Any:
    with needing("services"):
        from yardwatch.serving.client import Client
        from yardwatch.v1 import reid_pb2
        from yardwatch.v1.reid_pb2_grpc import ReidServiceStub
    return Client("re-ID", where, ReidServiceStub)(getattr(reid_pb2, f"{method}Request")(**fields))


def _print(message: "Message", line: str, as_json: bool) -> None:
    from google.protobuf.json_format import MessageToDict

    from yardwatch.core.alerts import one_line

    fields = MessageToDict(message, preserving_proto_field_name=True)
    print(json.dumps(fields) if as_json else one_line(line))


def _when(time_s: float) -> str:
    return f"{datetime.fromtimestamp(time_s):%F %T}"


@gallery.command()
def search(
    where: Where,
    picture: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Of one person, cut to their box.")
    ] = None,
    track: Annotated[str, typer.Option(metavar="CAMERA/ID", help="A person or a vehicle.")] = "",
    limit: Annotated[int, typer.Option(min=1, max=100)] = 10,
    area: Area = "",
    as_json: Json = False,
) -> None:
    """List the tracks that look most like a picture or a track, with the parts of each score."""
    from yardwatch.runtime.files import blaming

    if bool(picture) == bool(track):
        raise InvalidInput("give either --picture or --track")
    subject: dict[str, object] = {"track": track}
    if picture:
        with blaming(picture):
            subject = {"image": picture.read_bytes()}
    for match in _ask(where, "Search", area=area, limit=limit, **subject).matches:
        parts = " ".join(f"{name}={value:.2f}" for name, value in sorted(match.parts.items()))
        seen = f"{match.camera}/{match.track_id}, last seen {_when(match.time_s)}"
        _print(match, f"{match.score:.2f} {match.identity} as {seen}: {parts}", as_json)


@gallery.command()
def route(where: Where, identity: Name, area: Area = "", as_json: Json = False) -> None:
    """List where and when one identity was seen."""
    for one in _ask(where, "GetIdentity", area=area, identity=identity).sightings:
        line = f"{_when(one.first_s)} to {_when(one.last_s)} {one.camera}/{one.track_id}"
        _print(one, line, as_json)


@gallery.command()
def forget(where: Where, identity: Name, area: Area = "") -> None:
    """Delete all that the gallery holds of one identity."""
    print(f"Tracks deleted: {_ask(where, 'Forget', area=area, identity=identity).tracks}")
