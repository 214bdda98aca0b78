"""A run's site file, whose zones, lines, masks, floors and rules may change while it runs."""

from collections.abc import Sequence
from pathlib import Path

from yardwatch.core import urls
from yardwatch.core.errors import InvalidInput
from yardwatch.core.site import Site
from yardwatch.results.status import FOLDER, Origin
from yardwatch.runtime.config import load_site
from yardwatch.runtime.files import read_text, replacing, version_of

SECTIONS, FLOOR = ("zones", "lines", "masks", "rules"), ("plane", "floor_image", "floor")
_WITHOUT_FILE = "rules:\n  - {type: no_helmet}\n"


def _fixed(site: Site) -> dict[str, object]:
    cameras = {name: camera.model_dump(exclude=set(FLOOR)) for name, camera in site.cameras.items()}
    return {n: getattr(site, n) for n in Site.model_fields if n not in SECTIONS} | {
        "cameras": cameras
    }


class RunSite:
    def __init__(
        self, config: Path | None, sources: Sequence[str], fps: float | None, copy: bool = False
    ) -> None:
        """Without a file, or with `copy`, the run gets a file of its own in its results."""
        self._path, self._rest, self._own = config, (sources, fps), copy or not config
        self._version = self._pending = version_of(config) if config else None
        self.first = load_site(config, sources, fps)

    def begin(self, out: Path, model: str) -> Origin:
        named = (self._path or out).absolute()
        if self._own:
            text = read_text(self._path) if self._path else _WITHOUT_FILE
            self._path = out / (named := Path(FOLDER, "site.yaml"))
            with replacing(self._path) as draft:
                draft.write_text(text, encoding="utf-8")
            self._version = self._pending = version_of(self._path)
        shown = [
            urls.public(s) if urls.is_url(s) else str(Path(s).absolute()) for s in self._rest[0]
        ]
        model = str(Path(model).absolute()) if Path(model).is_file() else model
        return Origin(config=named, sources=shown, model=model)

    def changed(self) -> Site | None:
        """The new site, once the file has stood still since the last call. Raises InvalidInput."""
        assert self._path
        before, self._pending = self._pending, version_of(self._path)
        if self._pending != before or self._pending == self._version:
            return None
        self._version = self._pending
        if not self._path.is_file():  # It is gone, or was a pipe.
            return None
        site = load_site(self._path, *self._rest)
        new, old = _fixed(site), _fixed(self.first)
        if other := [name for name in new if new[name] != old[name]]:
            raise InvalidInput(f"a change to `{other[0]}` needs a new run")
        return site
