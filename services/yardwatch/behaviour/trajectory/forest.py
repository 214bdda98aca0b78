"""A random forest as plain arrays: its file runs no code, and NumPy alone evaluates it."""

import zipfile
import zlib
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from yardwatch import models
from yardwatch.behaviour.trajectory.features import FEATURES, Table
from yardwatch.core.errors import InvalidInput
from yardwatch.runtime.files import blaming, replacing

LABELS = ("walking", "loitering", "running", "still")
BUNDLED = Path(models.__file__).with_name("bundled") / "behaviour" / "forest.npz"
MAX_BYTES = 200_000_000
MAX_DEPTH = 64


@dataclass(frozen=True)
class Forest:
    """The nodes of all trees in one list. A leaf is its own child, and its threshold infinite."""

    roots: NDArray[np.int32]  # (T,)
    columns: NDArray[np.int32]  # (N,), the feature that a node asks about
    thresholds: Table  # (N,)
    children: NDArray[np.int32]  # (N,), the child up to the threshold; the next node is the other
    shares: Table  # (N, labels)
    depth: NDArray[np.int32]  # ()

    def probabilities(self, table: Table) -> Table:
        """(M, labels) for (M, features), walking every tree for every row at once."""
        values = table.ravel()
        rows = np.arange(len(table)) * table.shape[1]
        columns, children = self.columns.astype(np.intp), self.children.astype(np.intp)
        total = np.zeros((len(table), len(LABELS)), np.float32)
        groups = min(1 + len(table) * len(self.roots) // 30_000, len(self.roots))  # To fit a cache.
        for roots in np.array_split(self.roots, groups):
            nodes = np.repeat(roots[:, None], len(table), axis=1)
            for _ in range(self.depth):
                above = values.take(columns.take(nodes) + rows) > self.thresholds.take(nodes)
                nodes = children.take(nodes) + above
            total += self.shares.take(nodes, axis=0).sum(0)
        return total / np.float32(len(self.roots))

    def save(self, path: Path) -> None:
        with replacing(path) as draft, draft.open("wb") as file:
            np.savez_compressed(file, features=FEATURES, labels=LABELS, **vars(self))

    def _is_sound(self) -> bool:
        size = len(self.columns)
        return bool(
            all(a.dtype == np.int32 for a in (self.roots, self.columns, self.children, self.depth))
            and self.columns.shape == self.thresholds.shape == self.children.shape == (size,)
            and self.shares.shape == (size, len(LABELS))
            and self.roots.ndim == 1
            and 0 <= self.depth.item() <= MAX_DEPTH
            and 0 <= self.roots.min() <= self.roots.max() < size
            and 0 <= self.columns.min() <= self.columns.max() < len(FEATURES)
            and 0
            <= self.children.min()
            <= (self.children + (self.thresholds < np.inf)).max()
            < size
            and 0 <= self.shares.min() <= self.shares.max() <= 1
        )


def load_forest(path: Path = BUNDLED) -> Forest:
    """Raises InvalidInput unless the file is a whole forest for today's features and labels."""
    try:
        with blaming(path), path.open("rb") as file, np.lib.npyio.NpzFile(file) as arrays:
            if sum(member.file_size for member in zipfile.ZipFile(file).infolist()) > MAX_BYTES:
                raise InvalidInput(f"{path}: larger than the limit of {MAX_BYTES:,} bytes")
            if (tuple(arrays["features"]), tuple(arrays["labels"])) != (FEATURES, LABELS):
                raise InvalidInput(f"{path}: made for other features or labels; train it again")
            forest = Forest(*(arrays[field.name] for field in fields(Forest)))
        if forest._is_sound():
            return forest
    except (zipfile.BadZipFile, zlib.error, KeyError, TypeError, ValueError):
        pass
    raise InvalidInput(f"{path}: not a model from `yardwatch train behaviour`, or damaged")
