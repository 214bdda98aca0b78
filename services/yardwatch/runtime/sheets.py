"""Tables as people, spreadsheets and other programs save them."""

import csv
import itertools
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from yardwatch.core.arrays import Floats
from yardwatch.core.errors import InvalidInput
from yardwatch.runtime.files import read_text

_DELIMITERS = ",;\t| "
_MAX_TITLE_LINES = 1000
_MISSING = {"", "na", "n/a", "#n/a", "null", "none"}
_NUMBER = re.compile(r"\s*([-+\u2212]?[\d.,]*\d\.?(e[-+]?\d+)?|nan|-?inf)\s*", re.IGNORECASE)
_THOUSANDS = re.compile(r"\s*[-\u2212]?[1-9]\d{0,2}[.,]\d{3}\s*")


def _cells(line: str, delimiter: str) -> list[str]:
    line = line.strip() if delimiter == " " else line
    return next(csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True))


def _column_name(title: str) -> str:
    """`Time (s)` is `time_s`."""
    return re.sub(r"\W+", "_", title.lower()).strip("_")


class Sheet:
    """The named columns of a CSV file, in any order and case, under any title, with any usual
    separator and either decimal mark."""

    def __init__(
        self,
        path: Path,
        names: Sequence[str],
        max_bytes: int = 250_000_000,
        usual: Sequence[str] = (),
        synonyms: Mapping[str, str] | None = None,
    ) -> None:
        """With the `usual` order of the columns, the file needs no header."""
        self.path, self._usual, self._synonyms = path, list(usual), synonyms or {}
        lines = read_text(path, max_bytes).replace("\xa0", " ").split("\n")
        top, delimiter, header, titles = self._layout(lines, names)
        places = [header.index(name) for name in names]
        self._cells: dict[str, list[str]] = {name: [] for name in names}
        self._lines: list[int] = []
        columns, needed = list(zip(places, self._cells.values(), strict=True)), max(places) + 1
        if delimiter == " ":
            lines = [line.strip() for line in lines]
        rows = csv.reader(lines[top:], delimiter=delimiter, skipinitialspace=True, strict=True)
        try:
            for row in rows:
                # Joined files repeat the header.
                if row == titles or not "".join(row).strip():
                    continue
                if row[0][:1] == "#" and (len(row) < needed or row[0][:2] == "# " or usual):
                    continue
                if usual and len(row) < needed:
                    raise csv.Error(f"expected {','.join(header)}, not {len(row)} values")
                if len(row) < needed or (not usual and any(row[len(header) :])):
                    raise csv.Error(f"{len(row)} values under {len(header)} column names")
                self._lines.append(top + rows.line_num)
                for place, cells in columns:
                    cells.append(row[place])
        except csv.Error as error:
            raise InvalidInput(f"{path}, line {top + rows.line_num}: {error}") from None
        if not self._lines:
            raise InvalidInput(f"{path}: no rows under the header")

    def _layout(
        self, lines: list[str], names: Sequence[str]
    ) -> tuple[int, str, list[str], list[str]]:
        """Where the table starts, its separator, its columns, and its header as it is written."""
        for number, line in enumerate(lines[:_MAX_TITLE_LINES]):
            splits = {mark: _cells(line, mark) for mark in _DELIMITERS}
            for delimiter, cells in splits.items():
                if set(names) <= set(header := self._named(cells)):
                    if twice := [name for name in names if header.count(name) > 1]:
                        raise InvalidInput(f"{self.path}: two columns are named {twice[0]}")
                    return number, delimiter, header, cells
            if self._usual and not line.startswith("#"):
                counts = {m: sum(map(bool, map(_NUMBER.fullmatch, c))) for m, c in splits.items()}
                delimiter = max(counts, key=counts.__getitem__)
                if counts[delimiter] >= 4 or _NUMBER.fullmatch(line):
                    return number, delimiter, self._usual, self._titles(lines[:number], delimiter)
        if self._usual:
            raise InvalidInput(f"{self.path}: no rows of {','.join(self._usual)}")
        raise InvalidInput(
            f"{self.path}: no header names the columns {','.join(names)}; "
            f"the file begins {lines[0][:80]!r}"
        )

    def _named(self, cells: list[str]) -> list[str]:
        return [self._synonyms.get(name, name) for name in map(_column_name, cells)]

    def _titles(self, above: list[str], delimiter: str) -> list[str]:
        """A header in other words, unless those that are known speak against the usual order."""
        known = {*self._usual, *self._synonyms.values()}
        titles: list[str] = []
        for number, line in enumerate(above, 1):
            if len(cells := _cells(line, delimiter)) >= len(self._usual) and any(cells[1:]):
                titles, pairs = cells, itertools.zip_longest(self._named(cells), self._usual)
                if any(name in known and name != expected for name, expected in pairs):
                    raise InvalidInput(
                        f"{self.path}, line {number}: the columns must be {','.join(self._usual)}"
                    )
        return titles

    def error(self, row: int, problem: str) -> InvalidInput:
        return InvalidInput(f"{self.path}, line {self._lines[row]}: {problem}")

    def texts(self, name: str) -> list[str]:
        return [cell.strip() for cell in self._cells[name]]

    def numbers(self, name: str, gaps: bool = True, limit: float = 1e13) -> Floats:
        """With `gaps`, an empty cell is NaN."""
        cells, mark, values = self._cells[name], self._decimal_mark(name), []
        for row, cell in enumerate(cells):
            try:
                values.append(float(cell.replace(mark, ".").replace("\u2212", "-")))
            except ValueError:
                if not (gaps and cell.strip().lower() in _MISSING):
                    raise self.error(row, f"{name} is {cell[:40]!r}, not a plain number") from None
                values.append(np.nan)
        numbers = np.array(values)
        if gaps and np.isnan(numbers).all():
            raise InvalidInput(f"{self.path}: the column {name} has no numbers")
        for row in np.flatnonzero(np.abs(numbers) > limit)[:1].tolist():
            raise self.error(row, f"{name} is {cells[row][:40]}, over the limit of {limit:g}")
        return numbers

    def _decimal_mark(self, name: str) -> str:
        """A comma if the column has no point. Its marks may also be those of thousands."""
        cells = self._cells[name]
        mark, other = (".", ",") if "." in "".join(cells) else (",", ".")
        if all(_THOUSANDS.fullmatch(cell) for cell in cells if mark in cell):
            row = next((row for row, cell in enumerate(cells) if mark in cell), None)
            others = (cell for column in self._cells.values() for cell in column if other in cell)
            if row is not None and any(map(_NUMBER.fullmatch, others)):
                problem = "could be a decimal or thousands; save it without thousands separators"
                raise self.error(row, f"{name} is {cells[row]!r}, which {problem}")
        return mark
