"""Trajectories from CSV files, and spans to them."""

import csv
import re
import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from yardwatch.behaviour.trajectory.classifier import Span
from yardwatch.behaviour.trajectory.paths import MAX_GAP_S, Track
from yardwatch.core.arrays import Floats, Indices
from yardwatch.core.errors import InvalidInput
from yardwatch.runtime.files import replacing
from yardwatch.runtime.sheets import Sheet

COLUMNS = ("time_s", "id", "x_m", "y_m")
MAX_HOURS = 2000  # Of all people together.
_MAX_SPEED = 15  # m/s, which no person reaches.


class People(NamedTuple):
    """In order of first appearance."""

    ids: list[str]
    tracks: list[Track]
    rows: list[Indices]  # Of the sheet, for each sample.


def _plain_id(name: str) -> str:
    """An accent may be one character or two, and a table with a gap turns 12 into 12.0."""
    return re.sub(r"^(\d+)[.,]0+$", r"\1", unicodedata.normalize("NFC", name))


def people_in(sheet: Sheet, times_s: Floats, points_m: Floats) -> People:
    """Group rows by `id`. Raises InvalidInput if they cannot be people in seconds and metres."""
    ids: dict[str, int] = {}
    names = sheet.texts("id")
    spellings: dict[str, str] = {}
    same = {n: spellings.setdefault(_plain_id(n), n) for n in dict.fromkeys(names)}
    owners = np.array([ids.setdefault(same[name], len(ids)) for name in names])
    if "" in ids:
        raise sheet.error(names.index(""), "the id is empty")
    for row in np.flatnonzero(np.isnan(times_s))[:1].tolist():
        raise sheet.error(row, "the time is missing")
    order = np.lexsort((times_s, owners))
    waits, steps = np.diff(times_s[order]), np.hypot(*np.diff(points_m[order], axis=0).T)
    paired = (np.diff(owners[order]) == 0) & np.isfinite(steps)
    for row in order[1:][paired & (waits == 0) & (steps > 1)][:1].tolist():
        raise sheet.error(row, f"id {names[row][:40]} is in two places at {times_s[row]:.15g} s")
    waits, steps = waits[paired & (waits > 0)], steps[paired & (waits > 0)]
    if len(waits) and waits.min() > MAX_GAP_S:
        raise InvalidInput(
            f"{sheet.path}: samples are {waits.min():g} s or more apart, over the limit of "
            f"{MAX_GAP_S:g} s; are the times in seconds?"
        )
    if waits[waits <= MAX_GAP_S].sum() > MAX_HOURS * 3600:
        raise InvalidInput(f"{sheet.path}: over the limit of {MAX_HOURS:,} hours of tracks")
    # The metre allows for jitter, which is a great speed between samples that are close in time.
    if len(waits) > 10 and np.median(steps - _MAX_SPEED * waits) > 1:
        raise InvalidInput(
            f"{sheet.path}: people move at {np.median(steps / waits):.0f} m/s; "
            "are the positions in metres?"
        )
    rows = np.split(order, np.flatnonzero(np.diff(owners[order])) + 1)
    return People(list(ids), [Track(times_s[own], points_m[own]) for own in rows], rows)


def read_people(sheet: Sheet) -> People:
    """From a sheet with `COLUMNS`."""
    points_m = np.column_stack([sheet.numbers("x_m"), sheet.numbers("y_m")])
    return people_in(sheet, sheet.numbers("time_s"), points_m)


def write_spans(path: Path, ids: Sequence[str], spans: Iterable[Span]) -> None:
    # A spreadsheet would run such an id as a formula.
    ids = [f"'{name}" if re.match(r"[=@]|[+-](?![\d.]+$)", name) else name for name in ids]
    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        rows = csv.writer(file, lineterminator="\n")
        rows.writerow(["id", "start_s", "end_s", "label", "confidence"])
        rows.writerows(
            (ids[track], round(start_s, 6), round(end_s, 6), label, round(confidence, 3))
            for track, start_s, end_s, label, confidence in spans
        )
