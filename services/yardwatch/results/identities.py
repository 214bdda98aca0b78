"""identities.csv: written as people leave, and settled when the run ends."""

import csv
from collections.abc import Callable
from pathlib import Path

from yardwatch.core.messages import Identity, track_name
from yardwatch.runtime.files import replacing

Recognised = Callable[[str, tuple[int, ...]], str | None]  # Whom re-ID takes these tracks for.
_HEADER = ["camera", "track_id", "identity"]
_FORMULA_STARTS = ("=", "+", "-", "@")


def as_text(cell: str) -> str:
    """Keep a spreadsheet from running a camera's name as a formula."""
    return "'" + cell if cell.lstrip().startswith(_FORMULA_STARTS) else cell


class IdentityTable:
    def __init__(self, path: Path, cameras: list[str], recognised: Recognised) -> None:
        self._path, self._recognised = path, recognised
        self._cameras = {as_text(name): name for name in cameras}
        self._file = path.open("x", buffering=1, encoding="utf-8", newline="")
        self._rows = csv.writer(self._file, lineterminator="\n")
        self._rows.writerow(_HEADER)

    def add(self, person: Identity) -> None:
        camera, name = as_text(person.camera), as_text(person.name)
        self._rows.writerows([camera, track_id, name] for track_id in person.track_ids)

    def close(self) -> None:
        """Re-ID may change its mind about someone long after they left, so its word comes last."""
        self._file.close()
        with self._path.open(encoding="utf-8", newline="") as file:
            rows = list(csv.reader(file))[1:]
        own = {as_text(track_name(self._cameras[c], int(track))): name for c, track, name in rows}
        links: dict[str, str] = {}  # From one person's name to another's.
        for camera, track, name in rows:
            if other := self._recognised(self._cameras[camera], (int(track),)):
                other = own.get(as_text(other), as_text(other))
                if other != name:
                    links.setdefault(name, other)
        if not links:
            return
        with replacing(self._path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
            settled = ([camera, track, _root(name, links)] for camera, track, name in rows)
            csv.writer(file, lineterminator="\n").writerows([_HEADER, *settled])


def _root(name: str, links: dict[str, str]) -> str:
    trail = []
    while name in links and name not in trail:
        trail.append(name)
        name = links[name]
    return min(trail[trail.index(name) :]) if name in trail else name
