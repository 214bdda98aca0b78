"""Reading users' files and writing results, with errors that name the file."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from yardwatch.core.arrays import Image
from yardwatch.core.errors import InvalidInput

IMAGE_SUFFIXES = {".bmp", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"}


@contextlib.contextmanager
def blaming(path: Path) -> Iterator[None]:
    """Report a failure to reach `path` as bad input."""
    try:
        yield
    except OSError as error:
        raise InvalidInput(f"{path}: {error.strerror}") from None


def read_text(path: Path, max_bytes: int = 1_000_000_000) -> str:
    try:
        with blaming(path):
            if path.stat().st_size > max_bytes:
                raise InvalidInput(f"{path}: larger than the limit of {max_bytes:,} bytes")
            return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InvalidInput(f"{path}: not UTF-8 text; save it as UTF-8") from None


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
        return from_bytes(path.read_bytes(), path, flags)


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
