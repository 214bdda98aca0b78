"""`detect` and `track`: one stage each, from file to file."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from yardwatch.cli.options import finite

Out = Annotated[Path, typer.Option(metavar="FILE", help="The file to write; it must not exist.")]


class TrackerName(StrEnum):
    BRS = "brs"
    BOTSORT = "botsort"
    DEEPOCSORT = "deepocsort"


def detect(
    images: Annotated[Path, typer.Argument(metavar="IMAGE|FOLDER")],
    out: Out,
    model: Annotated[
        str | None,
        typer.Option(metavar="NAME|PATH", help="One detector.  [default: all the bundled ones]"),
    ] = None,
    min_score: Annotated[
        float | None,
        typer.Option(min=0, max=1, callback=finite, help="[default: the model's, for each label]"),
    ] = None,
) -> None:
    """Find people, helmets, vehicles, fire, phones and cigarettes in pictures, as JSON."""
    import cv2

    from yardwatch.models.detector import Detector, labelled_by_all
    from yardwatch.models.engine import usable_cores
    from yardwatch.models.manifest import bundled_models
    from yardwatch.runtime.files import list_images, read_image, replacing, require_new
    from yardwatch.runtime.terminal import progress_bars

    require_new(out)
    paths, names = list_images(images), [model] if model else bundled_models()
    detectors = [Detector(name, varied_shapes=True) for name in names]

    def rows(path: Path) -> list[str]:
        name = path.relative_to(images).as_posix() if images.is_dir() else path.name
        found = labelled_by_all(detectors, read_image(path, cv2.IMREAD_COLOR_RGB), min_score)
        return [json.dumps({"image": name, **one._asdict()}) for one in found]

    with (
        replacing(out) as draft,
        ThreadPoolExecutor(usable_cores()) as pool,
        progress_bars() as bars,
    ):
        parts = bars.track(pool.map(rows, paths), len(paths), description=images.name)
        lines = [line for part in parts for line in part]
        draft.write_text("[\n" + ",\n".join(lines) + "\n]\n", encoding="utf-8")
    print(f"{len(lines)} objects in {len(paths)} pictures: {out}")


def track(
    detections: Annotated[Path, typer.Argument(metavar="DETECTIONS.txt")],
    fps: Annotated[
        float, typer.Option(min=0.01, callback=finite, help="Frame numbers in one second.")
    ],
    out: Out,
    tracker: Annotated[TrackerName, typer.Option(case_sensitive=False)] = TrackerName.BRS,
    strong_score: Annotated[
        float,
        typer.Option(min=0.1, max=0.85, callback=finite, help="Weaker boxes only continue tracks."),
    ] = 0.55,
    hidden: Annotated[
        bool, typer.Option(help="Predict, with score 0, whoever has just gone behind someone.")
    ] = True,
) -> None:
    """Join MOTChallenge detections into tracks, online."""
    import numpy as np

    from yardwatch.core.boxes import to_ltwh, usable
    from yardwatch.results.tracks import mot_row, mot_values
    from yardwatch.runtime.files import replacing, require_new
    from yardwatch.tracking.mot import read_detections
    from yardwatch.tracking.trackers import make_tracker

    require_new(out)
    frames = read_detections(detections, fps)
    follower = make_tracker(tracker, strong_score)
    ids, dropped = set[int](), 0
    with replacing(out) as draft, draft.open("w", encoding="ascii") as file:
        for found in frames:
            dropped += int((~usable(found.boxes) | np.isnan(found.scores)).sum())
            tracks = follower.update(found)
            sure = tracks.only(tracks.confirmed)
            rows = list(zip(sure.ids.tolist(), mot_values(sure).tolist(), strict=True))
            if hidden:
                unseen, boxes = follower.hidden(sure.boxes)
                pairs = zip(unseen.tolist(), to_ltwh(boxes).tolist(), strict=True)
                rows += [(track_id, [*box, 0]) for track_id, box in pairs]
            rows.sort()
            file.writelines(mot_row(sure.stamp.number, *row) for row in rows)
            ids.update(track_id for track_id, _ in rows)
    if dropped:
        print(f"{dropped} boxes left out: under a pixel a side, or not finite", file=sys.stderr)
    print(f"{len(ids)} tracks: {out}")
