"""Reading users' files and writing results, with errors that name the file."""

import contextlib
import functools
import io
from collections.abc import Iterator
from pathlib import Path

from yardwatch.core.arrays import Image
from yardwatch.core.errors import InvalidInput

IMAGE_SUFFIXES = {".bmp", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"}
MAX_TEXT_BYTES = 1_000_000_000
_MAX_PHOTO_PIXELS = 250_000_000


@contextlib.contextmanager
def blaming(path: Path) -> Iterator[None]:
    """Report a failure to reach `path` as bad input."""
    try:
        yield
    except OSError as error:
        raise InvalidInput(f"{path}: {error.strerror}") from None


def decoded(data: bytes, shown: object) -> str:
    try:
        return io.TextIOWrapper(io.BytesIO(data), "utf-8-sig").read()
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InvalidInput(f"{shown}, line {line}: not UTF-8 text; save it as UTF-8") from None


def read_text(path: Path, max_bytes: int = MAX_TEXT_BYTES) -> str:
    with blaming(path), path.open("rb") as file:
        fits = path.stat().st_size <= max_bytes
        # A pipe does not tell its size.
        if not fits or len(data := file.read(-1 if path.is_file() else max_bytes + 1)) > max_bytes:
            raise InvalidInput(f"{path}: larger than the limit of {max_bytes:,} bytes")
    return decoded(data, path)


@functools.lru_cache(maxsize=256)
def _entries(folder: Path, _version: object) -> dict[str, Path]:
    return {path.name.lower(): path for path in sorted(folder.iterdir())}


def in_any_case(path: Path) -> Path | None:
    """The file or folder that Windows and macOS would open."""
    if path.exists():
        return path
    folder = in_any_case(path.parent) if path.name else None
    if not (folder and folder.is_dir()):
        return None
    with blaming(folder):
        return _entries(folder, version_of(folder)).get(path.name.lower())


def require_new(path: Path) -> None:
    if path.exists():
        raise InvalidInput(f"{path} already exists; choose another --out, or remove it")


def list_images(path: Path) -> list[Path]:
    """The file itself, or a folder's pictures at any depth, hidden ones left out."""
    with blaming(path):
        path.stat()
    if not path.is_dir():
        return [path]
    images = [
        file
        for file in sorted(path.rglob("*"))
        if file.suffix.lower() in IMAGE_SUFFIXES and not file.name.startswith(".")
    ]
    if not images:
        raise InvalidInput(f"{path}: no pictures in this folder")
    return images


def read_image(path: Path, flags: int) -> Image:
    """Decode a picture, upright, with OpenCV's `flags`."""
    from yardwatch.runtime.images import from_bytes

    with blaming(path):
        return from_bytes(path.read_bytes(), path, flags, _MAX_PHOTO_PIXELS)


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft that takes the place of `path` only once it is whole."""
    draft = path.with_name(f".draft-{path.name}")
    with blaming(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.touch()
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def version_of(path: Path) -> tuple[int, int, int] | None:
    """It differs once the file has been written or replaced."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns, status.st_size
