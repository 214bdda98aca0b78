"""Obtains OpenCV's sample video. Its terms allow research use only, so it is never shipped."""

import hashlib
import shutil
import subprocess
import tempfile
import urllib.request
from pathlib import Path

import platformdirs
import structlog

from yardwatch.runtime.files import replacing

SITE_FILE = Path(__file__).with_name("site.yaml")
_SHA256 = "45cddc9490be69345cbdab64ca583be65987e864ca408038e648db99e10516cf"
_URL = "https://raw.githubusercontent.com/opencv/opencv/4.6.0/samples/data/vtest.avi"
_IN_PACKAGE = "usr/share/doc/opencv-doc/examples/data/vtest.avi"
log = structlog.get_logger()


def sample_video() -> Path:
    """vtest.avi from the user's cache, from Debian's opencv-doc, or from OpenCV's repository."""
    path = platformdirs.user_cache_path("yardwatch") / "vtest.avi"
    if path.exists() and _is_genuine(path.read_bytes()):
        return path
    failures = []
    for route in (_from_debian, _from_opencv) if shutil.which("apt-get") else (_from_opencv,):
        try:
            data = route()
            if not _is_genuine(data):
                raise OSError("the checksum is wrong")
        except (OSError, subprocess.SubprocessError) as error:
            failures.append(str(error))
            continue
        with replacing(path) as draft:
            draft.write_bytes(data)
        return path
    raise OSError(f"cannot fetch the sample video ({'; '.join(failures)}); save {_URL} as {path}")


def _is_genuine(data: bytes) -> bool:
    return hashlib.sha256(data).hexdigest() == _SHA256


def _from_debian() -> bytes:
    """Unpack the package without installing it, with package lists of our own: no root needed."""
    log.info("fetching the sample video from the package opencv-doc")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "partial").mkdir()
        apt = ["apt-get", "-qq", f"-oDir::State::Lists={folder}", f"-oDir::Cache={folder}"]

        def call(*command: str | Path) -> None:
            subprocess.run(command, cwd=folder, check=True, capture_output=True, timeout=900)

        call(*apt, "update")
        call(*apt, "download", "opencv-doc")
        call("dpkg-deb", "--extract", *Path(folder).glob("opencv-doc_*.deb"), "files")
        return Path(folder, "files", _IN_PACKAGE).read_bytes()


def _from_opencv() -> bytes:
    log.info("fetching the sample video from OpenCV's repository")
    with urllib.request.urlopen(_URL, timeout=60) as response:
        return bytes(response.read())
