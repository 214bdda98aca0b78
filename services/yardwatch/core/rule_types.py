"""The rule types by the names that a site file gives them."""

from typing import Annotated, Any

from pydantic import BeforeValidator

from yardwatch.core import rules
from yardwatch.core.strict import hint, mistake

RULE_TYPES: dict[str, type[rules.Rule]] = {
    "intrusion": rules.Intrusion,
    "line_crossing": rules.LineCrossing,
    "no_helmet": rules.NoHelmet,
    "fake_helmet": rules.FakeHelmet,
    "rider_no_helmet": rules.RiderNoHelmet,
    "forbidden_vehicle": rules.ForbiddenVehicle,
    "phone_use": rules.PhoneUse,
    "smoking": rules.Smoking,
    "fire": rules.Fire,
    "loitering": rules.Loitering,
    "running": rules.Running,
    "stillness": rules.Stillness,
    "proximity": rules.Proximity,
    "crowding": rules.Crowding,
    "camera_fault": rules.CameraFault,
}
# Each applies to a camera unless the site file has a rule of its type there.
DEFAULT_RULES = (
    rules.Fire(type="fire"),
    rules.Stillness(type="stillness"),
    rules.CameraFault(type="camera_fault"),
)


def _of_its_type(data: Any) -> Any:
    if not isinstance(data, dict):
        return data
    if data.get("type") is None:
        raise mistake(f"a rule needs a type; {hint('', RULE_TYPES)}")
    kind = str(data["type"]).lower()
    if kind not in RULE_TYPES:
        raise mistake(f"unknown rule type {kind!r}; {hint(kind, RULE_TYPES)}", "type")
    return RULE_TYPES[kind].model_validate({**data, "type": kind})


AnyRule = Annotated[rules.Rule, BeforeValidator(_of_its_type)]
