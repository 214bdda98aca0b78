"""Opens a detector's or an embedder's ONNX file."""

from collections.abc import Callable
from pathlib import Path

import platformdirs

from yardwatch.core.errors import InvalidInput
from yardwatch.models.engine import Engine, Shape
from yardwatch.models.manifest import BUNDLED
from yardwatch.runtime.stopwatch import Work, timed


class _TimedEngine(Engine):
    __call__ = timed(Work.MODELS)(Engine.__call__)
    _load = timed(Work.LOADING)(Engine._load)


def checked_engine(
    path: Path,
    probe: Shape,
    check: Callable[[dict[str, Shape]], None],
    varied_shapes: bool = False,
) -> Engine:
    """`check` may refuse the shapes that input of the shape `probe` gives.

    The bundled models start faster: they are cached, and their checks are left to the tests.
    """
    if BUNDLED in path.parents:
        return _TimedEngine(
            path, varied_shapes, platformdirs.user_cache_path("yardwatch") / "compiled"
        )
    try:
        engine = _TimedEngine(path, varied_shapes)
    except RuntimeError:
        raise InvalidInput(f"{path}: not an ONNX model that OpenVINO can load") from None
    check(engine.output_shapes(probe))
    return engine
