"""What events and incidents say of the rule behind them."""

from dataclasses import dataclass

# The type of an event that is no hazard: someone has come in over a line that admits people.
# Its `mode` is the line's `admits`, and its `ended_s` is when that admission would expire.
ADMISSION = "admission"


@dataclass(frozen=True, slots=True)
class Cause:
    """What an incident says of its rule. It outlasts a change to the site file."""

    type: str
    title: str
    severity: str
    mode: str
    zone: str | None = None
    line: str | None = None
    exclude_zones: tuple[str, ...] = ()
    spares_authorised: bool = False
