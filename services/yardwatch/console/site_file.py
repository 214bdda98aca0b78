"""The site file as the console reads and saves it, with its earlier versions."""

import functools
import hashlib
import os
import shutil
import threading
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from pydantic import BaseModel, TypeAdapter, ValidationError

from yardwatch.console.guard import Conflict
from yardwatch.core.errors import InvalidInput
from yardwatch.core.site import Site
from yardwatch.runtime.config import load_site
from yardwatch.runtime.files import read_text, replacing
from yardwatch.runtime.yaml_files import MAX_BYTES

_KEPT = 50


class Version(BaseModel):
    number: int
    time_s: float
    operator: str  # Empty if it was written outside the console.
    note: str
    text: str


_VERSIONS = TypeAdapter(list[Version])


class Keeper(Protocol):
    """Where the file and its versions lie."""

    room: int  # For both, in bytes.

    def writable(self) -> bool: ...
    def text(self) -> str: ...
    def versions(self) -> str: ...
    def write(self, text: str, versions: str) -> None: ...


class OnDisk:
    room = 20_000_000

    def __init__(self, path: Path) -> None:
        self._path = path

    @property
    def _versions(self) -> Path:
        return (path := self._path.resolve()).with_name(f"{path.name}.versions.json")

    def writable(self) -> bool:
        return all(os.access(path, os.W_OK) for path in (self._path, self._versions.parent))

    def text(self) -> str:
        if self._path.exists() and not self._path.is_file():
            raise InvalidInput(f"{self._path}: not a file")
        return read_text(self._path, MAX_BYTES)

    def versions(self) -> str:
        return read_text(self._versions) if self._versions.exists() else "[]"

    def write(self, text: str, versions: str) -> None:
        for path, content in ((self._versions, versions), (self._path.resolve(), text)):
            with replacing(path) as draft:
                shutil.copymode(self._path, draft)  # A camera's URL may hold its login.
                draft.write_text(content, encoding="utf-8")


def fingerprint(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


class SiteFile:
    def __init__(self, keeper: Keeper, path: Path, sources: Sequence[str] = ()) -> None:
        self.keeper, self.name, self._saving = keeper, path.name, threading.Lock()
        self._load = functools.lru_cache(4)(lambda text: load_site(path, sources, text=text))

    def site(self, text: str | None = None) -> Site:
        """As it is now, or as it would be with `text`."""
        return self._load(self.keeper.text() if text is None else text)

    def text(self, base: str) -> str:
        """Raises Conflict unless its fingerprint is still `base`."""
        if fingerprint(text := self.keeper.text()) != base:
            raise Conflict("the site file has changed since you opened it; reload to see how")
        self.site(text)
        return text

    def versions(self) -> list[Version]:
        try:
            return _VERSIONS.validate_json(self.keeper.versions())
        except ValidationError:
            raise InvalidInput(f"{self.name}.versions.json is damaged; move it away") from None

    def save(self, base: str, text: str, operator: str, note: str) -> None:
        if not self.keeper.writable():
            raise InvalidInput("the site file is read-only here; download it instead")
        if len(text.encode()) > min(MAX_BYTES, self.keeper.room // 4):
            raise InvalidInput("the site file would be too large to keep")
        with self._saving:
            before, versions = self.text(base), self.versions()
            if text == before:
                return
            for who, why, content in (("", "", before), (operator, note, text)):
                if not versions or versions[-1].text != content:
                    facts = {"time_s": time.time(), "operator": who, "note": why, "text": content}
                    facts["number"] = versions[-1].number + 1 if versions else 1
                    versions.append(Version.model_validate(facts))
            room = self.keeper.room - len(text.encode())
            while len(kept := _VERSIONS.dump_json(versions)) > room or len(versions) > _KEPT:
                del versions[0]
            self.keeper.write(text, kept.decode())
