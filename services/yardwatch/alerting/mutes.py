"""Mutes. A muted hazard is recorded as an incident of its own mode, so it joins no real one."""

import uuid
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

import numpy as np
import sqlalchemy as sa

from yardwatch.alerting.queries import events_of, get_incident
from yardwatch.alerting.tables import hazards, incidents, mutes
from yardwatch.core.alerts import instant
from yardwatch.core.boxes import iou
from yardwatch.core.errors import InvalidInput
from yardwatch.core.messages import Event
from yardwatch.core.review import Box, Mute, MuteOrder
from yardwatch.core.site import Site
from yardwatch.core.strict import hint
from yardwatch.runtime.failures import NotFound

RuleNames = Mapping[str, Collection[str]]  # By camera.
_SAME_SPOT_IOU = 0.6
# One incident stands for all that these rules see, so a muted spot would hide the rest.
_WHOLE_SCENE = ("fire", "crowding", "camera_fault")
_NOW_S = sa.bindparam("now_s", type_=sa.Double)
_IN_FORCE = sa.select(mutes.c.data).where(mutes.c.until_s > _NOW_S).order_by(mutes.c.until_s)
_UNTIL_S = sa.select(mutes.c.until_s).where(mutes.c.id == hazards.c.mute_id).scalar_subquery()
_OUTLIVED = (
    sa.select(hazards.c.camera, incidents.c.area)
    .join(incidents)
    .where(hazards.c.open == sa.true(), _UNTIL_S <= _NOW_S)
)


def rule_names(site: Site) -> dict[str, list[str]]:
    return {name: [rule.title for rule in site.rules_of(name)] for name in site.cameras}


def in_mode(event: Event, mode: str) -> Event:
    return replace(event, rule=replace(event.rule, mode=mode))


def unmuted(event: Event) -> Event:
    return in_mode(event, "alert") if event.rule.mode == "muted" else event


def spot_of(event: Event) -> Box | None:
    if event.stamp is None or event.box is None:
        return None
    left, top, right, bottom = (event.box / np.tile(event.stamp.size_wh, 2)).tolist()
    return left, top, right, bottom


def in_force(connection: sa.Connection, now_s: float) -> list[Mute]:
    return list(map(Mute.model_validate_json, connection.scalars(_IN_FORCE, {"now_s": now_s})))


def covering(candidates: Iterable[Mute], event: Event) -> Mute | None:
    def on_spot(muted: Box) -> bool:
        if not (own := spot_of(event)) or event.rule.type in _WHOLE_SCENE:
            return False
        return bool(iou(*1000 * np.array([[muted], [own]]))[0, 0] >= _SAME_SPOT_IOU)

    named = (m for m in candidates if (m.camera, m.rule_name) == (event.camera, event.rule.title))
    return next((mute for mute in named if not mute.spot or on_spot(mute.spot)), None)


def outlived(connection: sa.Connection, now_s: float) -> dict[str, str]:
    """The cameras on which a hazard has outlasted its mute, each with its area."""
    return {row.camera: row.area for row in connection.execute(_OUTLIVED, {"now_s": now_s})}


def new_mute(connection: sa.Connection, order: MuteOrder, rules: RuleNames, now_s: float) -> Mute:
    camera, rule_name, spot = order.camera, order.rule_name, None
    if order.incident_id:
        incident = get_incident(connection, order.incident_id)
        camera, rule_name = incident.cameras[0], incident.rule_name
        if order.spot:
            spot = next(map(spot_of, events_of(connection, incident)), None)
            if not spot or incident.rule in _WHOLE_SCENE:
                raise InvalidInput(
                    f"this {incident.rule} incident has no spot of its own; mute its rule on the "
                    "camera, or add a zone to the rule's exclude_zones"
                )
    elif camera not in rules:
        raise NotFound(f"there is no camera {camera[:200]!r}; {hint(camera, rules)}"[:999])
    elif rule_name not in rules[camera]:
        choice = hint(rule_name, set(rules[camera]))
        raise NotFound(f"camera {camera} has no rule {rule_name[:200]!r}; {choice}"[:999])
    return Mute(
        mute_id=str(uuid.uuid4()),
        camera=camera,
        rule_name=rule_name,
        spot=spot,
        until=instant(now_s + order.duration_s),
        operator=order.operator,
        note=order.note,
    )
