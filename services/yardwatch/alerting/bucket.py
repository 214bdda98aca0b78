"""Where the service keeps its evidence."""

import contextlib
import re
from pathlib import Path

import fsspec
from botocore.exceptions import BotoCoreError

from yardwatch.alerting.files import Folder, Shelf, as_outage
from yardwatch.core.errors import InvalidInput
from yardwatch.runtime.files import blaming
from yardwatch.serving.settings import PREFIX, Settings

_S3_OPTIONS = {"connect_timeout": 3, "read_timeout": 10, "retries": {"max_attempts": 1}}


class Bucket:
    def __init__(self, url: str) -> None:
        self._files, self._root = fsspec.url_to_fs(url, config_kwargs=_S3_OPTIONS)

    def read(self, name: str) -> bytes | None:
        with as_outage(BotoCoreError), contextlib.suppress(FileNotFoundError):
            return bytes(self._files.cat_file(f"{self._root}/{name}"))
        return None

    def write(self, name: str, data: bytes) -> None:
        with as_outage(BotoCoreError):
            self._files.pipe_file(f"{self._root}/{name}", data)

    def delete(self, name: str) -> None:
        with as_outage(BotoCoreError), contextlib.suppress(FileNotFoundError):
            self._files.rm_file(f"{self._root}/{name}")


def open_shelf(settings: Settings) -> Shelf:
    where = settings.evidence or str(settings.data / "evidence")
    if re.match(r"s3://[\w.-]+(/|$)", where):
        return Bucket(where)
    if "://" in where:
        raise InvalidInput(f"{PREFIX}EVIDENCE: expected a folder, or s3://BUCKET/PREFIX")
    with blaming(folder := Path(where)):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return Folder(folder)
