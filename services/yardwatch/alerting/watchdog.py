"""Blindness is an incident: a live camera of which no news arrives, whichever stage failed."""

from yardwatch.core.cause import Cause
from yardwatch.core.messages import Event
from yardwatch.core.rules import CameraFault
from yardwatch.core.site import Site

Faults = dict[Cause, Event | None]  # Each fault rule on duty, with its event once that is due.
UNHEARD_S = 30.0
_LONGEST_STEP_S = 1.0


class Watchdog:
    """It counts only the time for which alerting itself was listening."""

    def __init__(self) -> None:
        self._unheard_s: dict[str, float] = {}
        self._looked_s: float | None = None

    def heard(self, camera: str) -> None:
        self._unheard_s[camera] = 0

    def overdue(self, cameras: set[str], clock_s: float) -> set[str]:
        """Those of these cameras that have been unheard for too long. It forgets all others."""
        step_s = min(clock_s - (self._looked_s or clock_s), _LONGEST_STEP_S)
        self._looked_s = clock_s
        self._unheard_s = {name: self._unheard_s.get(name, 0) + step_s for name in cameras}
        return {name for name, unheard_s in self._unheard_s.items() if unheard_s >= UNHEARD_S}

    def faults(self, site: Site, camera: str, now_s: float) -> Faults:
        unheard_s, faults = self._unheard_s[camera], Faults()
        since_s = now_s - unheard_s
        reason = f"Nothing has come from this camera's analysis for {unheard_s:.0f} s."
        for index, rule in enumerate(site.rules_of(camera)):
            if isinstance(rule, CameraFault) and rule.on_duty(now_s, site.timezone):
                key = f"{camera}/{index}/{since_s:.3f}/unheard"
                event = Event(key, camera, rule.cause, since_s, now_s, reason)
                due = event if unheard_s >= rule.min_duration_s else None
                faults[rule.cause] = faults.get(rule.cause) or due
        return faults
