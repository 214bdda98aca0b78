"""The `alerts` commands that work on stored incidents."""

import getpass
import re
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from yardwatch.cli.options import DEFAULT_MODEL, Model, loading, needing
from yardwatch.core.errors import InvalidInput

if TYPE_CHECKING:
    from pydantic import BaseModel

    from yardwatch.alerting.store import Store
    from yardwatch.core.alerts import Incident
    from yardwatch.core.review import Admission, Mute


def _login() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container's user may have no name.
        raise InvalidInput("say who you are, with --operator") from None


Where = Annotated[
    str,
    typer.Argument(metavar="WHERE", help="A run's folder, or the service as grpc[s]://HOST:PORT."),
]
Id = Annotated[str, typer.Argument(metavar="ID", help="Whole, or its first eight digits.")]
Operator = Annotated[str, typer.Option(default_factory=_login, help="[default: your login]")]
Note = Annotated[str, typer.Option(help="For the audit trail.")]
Json = Annotated[bool, typer.Option("--json", help="Print each as a line of JSON.")]
Limit = Annotated[int, typer.Option(min=1, max=10_000)]
_UNITS_S = {"s": 1, "m": 60, "h": 3600, "d": 86400}
_PATIENCE_S = 15


def _open(where: str) -> "Store":
    with needing("services"), loading():
        from yardwatch.alerting.store import open_store

        return open_store(where)


def _seconds(text: str, option: str) -> float:
    if not (match := re.fullmatch(r"(\d{1,5}(?:\.\d+)?) ?([smhd])", text.strip().lower())):
        raise InvalidInput(f"{option}: expected a length of time, such as 90s, 30m, 8h or 7d")
    return float(match[1]) * _UNITS_S[match[2]]


def _print(one: "BaseModel", line: str, as_json: bool) -> None:
    from yardwatch.core.alerts import one_line

    print(one.model_dump_json() if as_json else one_line(line))


def _print_incident(incident: "Incident", as_json: bool = False) -> None:
    state = f"{incident.close_reason or 'open'}, {incident.review}"
    when = f"{incident.started_at.astimezone():%F %T}"
    _print(incident, f"{when} {incident.heading} [{state}]: {incident.reason}", as_json)


def _print_mute(mute: "Mute", as_json: bool = False) -> None:
    _print(mute, f"{mute.mute_id[:8]} {mute.summary}, by {mute.operator} {mute.note}", as_json)


def _print_admission(one: "Admission", as_json: bool = False) -> None:
    by = one.operator or f"line {one.line}"
    _print(one, f"{one.admission_id[:8]} {one.summary}, by {by} {one.note}", as_json)


def list_incidents(
    where: Where,
    rule: Annotated[str, typer.Option(help="A rule type.")] = "",
    rule_name: str = "",
    camera: str = "",
    zone: str = "",
    severity: str = "",
    mode: Annotated[str, typer.Option(metavar="alert|trial|muted")] = "",
    review: Annotated[str, typer.Option(metavar="new|acknowledged|false")] = "",
    open_only: Annotated[bool, typer.Option("--open", help="Only those not yet closed.")] = False,
    last: Annotated[str, typer.Option(metavar="8h", help="Only those begun so recently.")] = "",
    limit: Limit = 50,
    as_json: Json = False,
) -> None:
    """List incidents, the latest first."""
    from yardwatch.core.review import Filter
    from yardwatch.core.rule_types import RULE_TYPES
    from yardwatch.core.strict import hint
    from yardwatch.runtime.yaml_files import validated

    if rule and rule not in RULE_TYPES:  # An empty list would say that all is well.
        raise InvalidInput(f"--rule takes a type, and --rule-name a name; {hint(rule, RULE_TYPES)}")
    fields = {name: value for name, value in locals().items() if name in Filter.model_fields}
    since = {"start_time": max(0, time.time() - _seconds(last, "--last"))} if last else {}
    store, wanted, after_id = _open(where), validated(Filter, fields | since), ""
    while limit and (page := store.incidents(wanted, limit, after_id)):
        for incident in page:
            _print_incident(incident, as_json)
        limit, after_id = limit - len(page), page[-1].incident_id


def show(where: Where, incident: Id) -> None:
    """Print one incident as JSON."""
    print(_open(where).incident(incident).model_dump_json(indent=2))


def ack(where: Where, incident: Id, operator: Operator, note: Note = "") -> None:
    """Take an incident on."""
    from yardwatch.core.review import Action
    from yardwatch.runtime.yaml_files import validated

    action = validated(Action, {"operator": operator, "note": note})
    _print_incident(_open(where).acknowledge(incident, action))


def false(
    where: Where,
    incident: Id,
    operator: Operator,
    note: Note = "",
    actually: Annotated[
        str | None,
        typer.Option(metavar="nothing|helmet", help="For training: what was really in its box."),
    ] = None,
    withdraw: Annotated[bool, typer.Option("--withdraw", help="Take the mark back.")] = False,
) -> None:
    """Mark an incident as false."""
    from yardwatch.core.review import Verdict
    from yardwatch.runtime.yaml_files import validated

    fields = {"operator": operator, "note": note, "actually": actually, "withdraw": withdraw}
    _print_incident(_open(where).mark_false(incident, validated(Verdict, fields)))


def mute(
    where: Where,
    length: Annotated[str, typer.Option("--for", metavar="8h", help="In s, m, h or d.")],
    operator: Operator,
    incident: Annotated[str, typer.Argument(metavar="[ID]", show_default=False)] = "",
    spot: Annotated[bool, typer.Option("--spot", help="Only where that incident was.")] = False,
    camera: Annotated[str, typer.Option(help="With --rule, instead of an incident.")] = "",
    rule: Annotated[str, typer.Option(help="The rule's name.")] = "",
    note: Note = "",
) -> None:
    """Mute an incident's rule on its camera, or on its spot, for a while."""
    from yardwatch.core.review import MuteOrder
    from yardwatch.runtime.yaml_files import validated

    target = {"incident_id": incident, "spot": spot, "camera": camera, "rule_name": rule}
    fields = {"operator": operator, "note": note, "duration_s": _seconds(length, "--for")}
    _print_mute(_open(where).mute(validated(MuteOrder, fields | target)))


def unmute(where: Where, mute_id: Id, operator: Operator, note: Note = "") -> None:
    """End a mute now."""
    from yardwatch.core.review import Action
    from yardwatch.runtime.yaml_files import validated

    _print_mute(
        _open(where).unmute(mute_id, validated(Action, {"operator": operator, "note": note}))
    )


def mutes(where: Where, as_json: Json = False) -> None:
    """List the mutes in force."""
    for one in _open(where).mutes():
        _print_mute(one, as_json)


def admit(
    where: Where,
    length: Annotated[str, typer.Option("--for", metavar="8h", help="In s, m, h or d.")],
    operator: Operator,
    incident: Annotated[str, typer.Argument(metavar="[ID]", show_default=False)] = "",
    track: Annotated[str, typer.Option(metavar="CAMERA/ID", help="Instead of an incident.")] = "",
    line: Annotated[str, typer.Option(help="Or else the next person to go in over it.")] = "",
    note: Note = "",
) -> None:
    """Authorise the person in an incident for a while."""
    from yardwatch.core.review import AdmissionOrder
    from yardwatch.runtime.yaml_files import validated

    target = {"incident_id": incident, "track": track, "line": line}
    fields = {"operator": operator, "note": note, "duration_s": _seconds(length, "--for")}
    _print_admission(_open(where).admit(validated(AdmissionOrder, fields | target)))


def revoke(where: Where, admission_id: Id, operator: Operator, note: Note = "") -> None:
    """End an admission now."""
    from yardwatch.core.review import Action
    from yardwatch.runtime.yaml_files import validated

    action = validated(Action, {"operator": operator, "note": note})
    _print_admission(_open(where).revoke(admission_id, action))


def admissions(where: Where, as_json: Json = False) -> None:
    """List the admissions in force."""
    for one in _open(where).admissions():
        _print_admission(one, as_json)


def audit(
    where: Where,
    subject: Annotated[str, typer.Argument(metavar="[ID]", show_default=False)] = "",
    limit: Limit = 50,
    as_json: Json = False,
) -> None:
    """List what operators did, the latest first."""
    for entry in _open(where).audit(subject, limit):
        words = entry.operator, entry.action, entry.subject[:8], entry.detail, entry.note
        _print(entry, f"{entry.time.astimezone():%F %T} {' '.join(filter(None, words))}", as_json)


def export(
    where: Where,
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new folder.")],
    model: Model = DEFAULT_MODEL,
) -> None:
    """Write the false incidents as training data."""
    from yardwatch.alerting.examples import export_false

    for role, count in export_false(_open(where), out, model).items():
        print(f"{out / role}.yaml: pictures: {count}")


def deliver(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A run's folder.")],
    config: Annotated[Path, typer.Option(metavar="FILE", help="The site file.")],
    sources: Annotated[list[str] | None, typer.Argument(metavar="[SOURCE]...")] = None,
) -> None:
    """Send what a finished run still owes its webhooks and brokers."""
    from yardwatch.alerting.courier import Courier
    from yardwatch.alerting.deliveries import hurry
    from yardwatch.alerting.senders import senders_of
    from yardwatch.alerting.store import database_of
    from yardwatch.runtime.config import load_site

    site = load_site(config, sources or [])
    if not (senders := senders_of(site)):
        raise InvalidInput(f"{config}: it has no webhook or broker under `notify`")
    (database := database_of(folder)).write(lambda connection: hurry(connection, time.time()))
    if owed := Courier(database, site.notify, senders).drain(_PATIENCE_S):
        raise OSError("still undelivered: " + ", ".join(f"{n} to {to}" for to, n in owed.items()))
