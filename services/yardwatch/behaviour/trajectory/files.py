"""Trajectories from CSV files, and spans to them."""

import csv
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from yardwatch.behaviour.trajectory.classifier import Span
from yardwatch.behaviour.trajectory.paths import MAX_GAP_S, Track
from yardwatch.core.arrays import Floats, Indices
from yardwatch.core.errors import InvalidInput
from yardwatch.runtime.files import read_text, replacing

COLUMNS = ("time_s", "id", "x_m", "y_m")
MAX_BYTES = 250_000_000
MAX_HOURS = 2000  # Of all people together.
_MISSING = {"", "na", "n/a", "#n/a", "null", "none"}
_MAX_NUMBER = 1e13
_MAX_SPEED = 15  # m/s, which no person reaches.


def _column_name(title: str) -> str:
    """`Time (s)` is `time_s`."""
    return re.sub(r"\W+", "_", title.lower()).strip("_")


class Sheet:
    """The named columns of a CSV file, in any order and case, under any title, with any usual
    separator and either decimal mark."""

    def __init__(self, path: Path, names: Sequence[str]) -> None:
        self.path = path
        lines = read_text(path, MAX_BYTES).split("\n")
        top, delimiter, header = self._find_header(lines, names)
        places = [header.index(name) for name in names]
        self._cells: dict[str, list[str]] = {name: [] for name in names}
        self._lines: list[int] = []
        columns, needed = list(zip(places, self._cells.values(), strict=True)), max(places) + 1
        rows = csv.reader(lines[top:], delimiter=delimiter, skipinitialspace=True, strict=True)
        try:
            titles = next(rows)
            for row in rows:
                if not any(row) or (
                    row[0][:1] == "#" and (len(row) < needed or row[0][:2] == "# ")
                ):
                    continue
                if len(row) < needed or any(row[len(header) :]):
                    raise csv.Error(f"{len(row)} values under {len(header)} column names")
                if row != titles:  # Joined files repeat the header.
                    self._lines.append(top + rows.line_num)
                    for place, cells in columns:
                        cells.append(row[place])
        except csv.Error as error:
            raise InvalidInput(f"{path}, line {top + rows.line_num}: {error}") from None
        if not self._lines:
            raise InvalidInput(f"{path}: no rows under the header")

    def _find_header(self, lines: list[str], names: Sequence[str]) -> tuple[int, str, list[str]]:
        for number, line in enumerate(lines[:100]):
            for delimiter in ",;\t| ":
                cells = next(
                    csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True)
                )
                header = [_column_name(cell) for cell in cells]
                if set(names) <= set(header):
                    if twice := [name for name in names if header.count(name) > 1]:
                        raise InvalidInput(f"{self.path}: two columns are named {twice[0]}")
                    return number, delimiter, header
        raise InvalidInput(
            f"{self.path}: no header names the columns {','.join(names)}; "
            f"the file begins {lines[0][:80]!r}"
        )

    def error(self, row: int, problem: str) -> InvalidInput:
        return InvalidInput(f"{self.path}, line {self._lines[row]}: {problem}")

    def texts(self, name: str) -> list[str]:
        return [cell.strip() for cell in self._cells[name]]

    def numbers(self, name: str) -> Floats:
        """NaN where a cell is empty. A comma is the decimal mark if the column has no point."""
        cells, values = self._cells[name], []
        mark = "." if any("." in cell for cell in cells) else ","
        for row, cell in enumerate(cells):
            try:
                values.append(float(cell.replace(mark, ".").replace("\u2212", "-")))
            except ValueError:
                if cell.strip().lower() not in _MISSING:
                    raise self.error(row, f"{name} is {cell[:40]!r}, not a plain number") from None
                values.append(np.nan)
        numbers = np.array(values)
        if np.isnan(numbers).all():
            raise InvalidInput(f"{self.path}: the column {name} has no numbers")
        for row in np.flatnonzero(np.abs(numbers) > _MAX_NUMBER)[:1].tolist():
            raise self.error(row, f"{name} is {cells[row][:40]}, over the limit of {_MAX_NUMBER:g}")
        return numbers


class People(NamedTuple):
    """In order of first appearance."""

    ids: list[str]
    tracks: list[Track]
    rows: list[Indices]  # Of the sheet, for each sample.


def people_in(sheet: Sheet, times_s: Floats, points_m: Floats) -> People:
    """Group rows by `id`. Raises InvalidInput if they cannot be people in seconds and metres."""
    ids: dict[str, int] = {}
    names = sheet.texts("id")
    owners = np.array([ids.setdefault(name, len(ids)) for name in names])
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
