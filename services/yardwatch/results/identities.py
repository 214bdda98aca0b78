"""identities.csv: written as people leave, and settled when the run ends."""

import csv
import itertools
import math
from collections.abc import Callable
from pathlib import Path

from yardwatch.core.messages import Identity, is_stretch, track_name
from yardwatch.results.stretches import Stretches
from yardwatch.runtime.files import replacing

Recognised = Callable[[str, tuple[int, ...]], str | None]  # Whom re-ID takes these tracks for.
Track = tuple[str, int]
_DOUBLED_S = 1.0  # One person can have two boxes for so long.
_HEADER = ["camera", "track_id", "identity"]
_FORMULA_STARTS = ("=", "+", "-", "@")


def as_text(cell: str) -> str:
    """Keep a spreadsheet from running a camera's name as a formula."""
    return "'" + cell if cell.lstrip().startswith(_FORMULA_STARTS) else cell


class IdentityTable:
    def __init__(
        self, path: Path, cameras: list[str], recognised: Recognised, cuts: dict[str, Stretches]
    ) -> None:
        """`cuts` has the recordings that take part in re-ID."""
        self._path, self._recognised, self._cuts = path, recognised, cuts
        self.max_bytes = math.inf  # Past it, the file is set aside in place of the one before.
        self._cameras = {as_text(name): name for name in cameras}
        self._begin()

    def _begin(self) -> None:
        self._file = self._path.open("x", buffering=1, encoding="utf-8", newline="")
        self._rows = csv.writer(self._file, lineterminator="\n")
        self._rows.writerow(_HEADER)

    def add(self, person: Identity) -> None:
        camera, name = as_text(person.camera), as_text(person.name)
        self._rows.writerows([camera, track_id, name] for track_id in person.track_ids)
        if self._file.tell() > self.max_bytes:
            self._file.close()
            self._path.replace(self._path.with_suffix(".older.csv"))
            self._begin()

    def close(self) -> None:
        """Re-ID may change its mind about someone long after they left, so its word comes last."""
        self._file.close()
        with self._path.open(encoding="utf-8", newline="") as file:
            rows = [(self._cameras[c], int(t), name) for c, t, name in list(csv.reader(file))[1:]]
        numbers = {camera: cuts.renumber() for camera, cuts in self._cuts.items()}
        found: dict[Track, str] = {}
        latest: dict[str, Track] = {}
        steps = []  # Where one camera took a new track for someone whom it had lost.
        for camera, track_id, person in rows:
            earlier = numbers.get(camera, {}).get(track_id, {})
            found |= {(camera, number): identity for number, identity in earlier.items()}
            own = track_name(camera, track_id)
            found[camera, track_id] = self._recognised(camera, (track_id,)) or own
            if person in latest:
                steps.append((latest[person], (camera, next(iter(earlier), track_id))))
            latest[person] = camera, track_id
        names = self._joined(found, steps)
        with replacing(self._path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
            settled = ([as_text(c), track_id, as_text(names[c, track_id])] for c, track_id in found)
            csv.writer(file, lineterminator="\n").writerows([_HEADER, *settled])

    def _joined(
        self, found: dict[Track, str], steps: list[tuple[Track, Track]]
    ) -> dict[Track, str]:
        """A step joins two identities, unless some camera saw both at once."""
        names: dict[Track, str] = {}
        members: dict[str, list[Track]] = {}
        aliases: dict[str, str] = {}
        for track, name in found.items():
            if is_stretch(name):
                name = aliases.setdefault(name, track_name(*track))
            names[track] = name
            members.setdefault(name, []).append(track)
        recognised = {name for name, tracks in members.items() if len(tracks) > 1}
        for step in steps:
            kept, other = sorted((names[t] for t in step), key=lambda name: name not in recognised)
            pairs = itertools.product(members[kept], members[other] if self._cuts else ())
            if kept != other and not any(
                self._at_once(a, b) for a, b in pairs if {a, b} != {*step}
            ):
                names |= dict.fromkeys(members[other], kept)
                members[kept] += members.pop(other)
        return names

    def _at_once(self, a: Track, b: Track) -> bool:
        if a[0] != b[0] or a[0] not in self._cuts:
            return False
        firsts_s, lasts_s = zip(*(self._cuts[c].spans_s[i] for c, i in (a, b)), strict=True)
        return bool(min(lasts_s) - max(firsts_s) > _DOUBLED_S)
