"""Finds the nearest among many embeddings."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yardwatch.core.arrays import Indices

_BITS = 512
_SHORTLIST = 400  # Until there are more views, FAISS, which is slow to load, is not needed.


class _Shortlist:
    """Finds views by the signs of random projections.

    Unlike a graph it can delete, and unlike inverted lists it needs no training, so it does not go
    stale as the people on a site change.
    """

    def __init__(self, length: int) -> None:
        import faiss

        planes = np.random.default_rng(0).standard_normal((max(_BITS, length),) * 2)
        self._planes = np.linalg.qr(planes).Q[:length, :_BITS].astype(np.float32)
        self._codes: Any = faiss.IndexBinaryIDMap(faiss.IndexBinaryFlat(_BITS))
        self._use_threads = faiss.omp_set_num_threads

    def add(self, slots: list[int], embeddings: NDArray[Any]) -> None:
        self._codes.add_with_ids(self._encoded(embeddings), np.array(slots, np.int64))

    def remove(self, slots: list[int]) -> None:
        self._codes.remove_ids(np.array(slots, np.int64))

    def nearest(self, embedding: NDArray[np.float32], count: int) -> Indices:
        self._use_threads(1)  # Set for each thread. More would spin after every search.
        return np.asarray(self._codes.search(self._encoded(embedding[None]), count)[1][0])

    def _encoded(self, embeddings: NDArray[Any]) -> NDArray[np.uint8]:
        return np.packbits(embeddings.astype(np.float32) @ self._planes > 0, axis=1)


class ViewIndex:
    """Exact scores rank the views, of which FAISS shortlists some once there are many."""

    def __init__(self, length: int) -> None:
        self.length = length
        self._shortlist: _Shortlist | None = None
        self._rows = np.zeros((0, length), np.float16)
        self._owners: dict[int, str] = {}
        self._slots: dict[str, list[int]] = {}
        self._free: list[int] = []

    def __len__(self) -> int:
        return len(self._owners)

    def put(self, name: str, embeddings: NDArray[Any]) -> None:
        """Make these (N, length) rows the views of `name`."""
        self.remove([name])
        if len(self._free) < len(embeddings):
            size, more = len(self._rows), len(self._rows) // 2 + len(embeddings)
            self._rows = np.pad(self._rows, ((0, more), (0, 0)))
            self._free += range(size, size + more)
        self._slots[name] = slots = [self._free.pop() for _ in embeddings]
        self._owners |= dict.fromkeys(slots, name)
        self._rows[slots] = embeddings
        if not self._shortlist and len(self) > _SHORTLIST:
            self._shortlist, slots = _Shortlist(self.length), list(self._owners)
        if self._shortlist:
            self._shortlist.add(slots, self._rows[slots])

    def remove(self, names: Iterable[str]) -> None:
        if slots := [slot for name in names for slot in self._slots.pop(name, [])]:
            if self._shortlist:
                self._shortlist.remove(slots)
            self._rows[slots] = 0
            self._free += slots
            for slot in slots:
                del self._owners[slot]

    def nearest(self, embedding: NDArray[np.float32], views: int) -> list[str]:
        """The owners of that many nearest views, each once, nearest first."""
        if self._shortlist and len(self) > (count := max(_SHORTLIST, 4 * views)):
            slots = self._shortlist.nearest(embedding, count)
        else:
            slots = np.fromiter(self._owners, np.int64)
        order = np.argsort(-(self._rows[slots].astype(np.float32) @ embedding), stable=True)
        return list(dict.fromkeys(self._owners[slot] for slot in slots[order[:views]].tolist()))
