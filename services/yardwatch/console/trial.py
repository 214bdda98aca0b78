"""Plays recorded tracks through a site's rules, to show what they would have raised."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from yardwatch.alerting.mutes import spot_of
from yardwatch.behaviour.stage import BehaviourStage
from yardwatch.core.cause import ADMISSION
from yardwatch.core.messages import Event, StreamEnd, Tracks
from yardwatch.core.rules import FakeHelmet, Fire, Holding, NoHelmet, RiderNoHelmet, Rule
from yardwatch.core.site import Site

_SAME_ONSET_S = 2
_NOT_TRIED = ("camera_fault", ADMISSION)


def _needs(rule: Rule) -> set[str]:
    """What the detectors look for only when a rule asks."""
    needs = set(rule.followed)
    if isinstance(rule, NoHelmet | RiderNoHelmet):
        needs.add("caps" if isinstance(rule, FakeHelmet) else "helmets")
    return needs | set(rule.classes if isinstance(rule, Holding | Fire) else ())


def _raised(
    sites: list[Site], messages: Iterable[Tracks | StreamEnd]
) -> tuple[list[list[Event]], list[float]]:
    """The first event of each hazard under each site, and the frames' times."""
    stages, times_s = [(BehaviourStage(site), dict[str, Event]()) for site in sites], []
    for message in messages:
        if isinstance(message, Tracks):
            times_s.append(message.stamp.time_s)
        for stage, events in stages:
            for found in stage.process(message):
                if isinstance(found, Event) and found.rule.type not in _NOT_TRIED:
                    events.setdefault(found.key, found)
    return [list(events.values()) for _, events in stages], times_s


def _changes(before: list[Event], after: list[Event]) -> Iterator[tuple[Event, str]]:
    earlier = defaultdict[tuple[str, str | None], list[Event]](list)
    for event in before:
        earlier[event.rule.title, event.identity].append(event)
    for event in after:
        alike = earlier[event.rule.title, event.identity]
        apart_s = (abs(other.started_s - event.started_s) for other in alike)
        twins = (n for n, gap_s in enumerate(apart_s) if gap_s <= _SAME_ONSET_S)
        if (twin := next(twins, None)) is not None:
            del alike[twin]
        yield event, "new" if twin is None else "same"
    yield from ((event, "gone") for alike in earlier.values() for event in alike)


def _row(event: Event, change: str) -> dict[str, object]:
    return {
        "change": change,
        "rule_name": event.rule.title,
        "started_s": event.started_s,
        "offset_s": event.offset_s,
        "reason": event.reason,
        "box": spot_of(event),
    }


def compare(
    saved: Site, draft: Site, camera: str, recorded: Iterable[Tracks | StreamEnd]
) -> dict[str, object]:
    (before, after), times_s = _raised([saved, draft], recorded)
    rows = _changes(before, after)
    sought = set[str]().union(*map(_needs, saved.rules_of(camera)))
    return {
        "seconds": times_s[-1] - times_s[0] if times_s else 0,
        "incidents": [_row(*row) for row in sorted(rows, key=lambda row: row[0].started_s)],
        "untried": [rule.title for rule in draft.rules_of(camera) if _needs(rule) - sought],
    }
