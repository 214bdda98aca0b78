"""Score identities across overlapping cameras.

python benchmarks/reid_cameras.py pets FOLDER [--cache FILE]   # View_001 and View_006 of S2L1
python benchmarks/reid_cameras.py pets FOLDER --run DIR        # the files of a run on them
python benchmarks/reid_cameras.py epfl FOLDER                  # c0 to c3 of one EPFL sequence

Each score is given for the identities at the end, and for those known at each box's own time.
"""

import argparse
import csv
import json
import pickle
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from yardwatch.core.boxes import feet_xy, iou
from yardwatch.core.colours import unknown_colours
from yardwatch.core.matching import best_pairs
from yardwatch.core.messages import Detections, Stamp, Views, track_name
from yardwatch.core.reid import MdrsWeights
from yardwatch.core.site import Site
from yardwatch.models.embedder import Embedder
from yardwatch.reid.stage import ReidStage
from yardwatch.tracking.trackers import make_tracker
from yardwatch.tracking.views import ViewChooser
from yardwatch.training.reid.tracklets import read_views

PETS_LABELS = {"View_001": "gt/gt.txt", "View_006": "projected_from_view_001.txt"}
PETS_SECOND_HALF = 399
# The labels give whoever returns a new number. These are the first of each, and are model-labelled.
PETS_RETURNS = {1: 19, 2: 13, 3: 11, 4: 12, 5: 9, 6: 10, 8: 15, 14: 15, 18: 15}
EPFL_WH, EPFL_FPS, PERSON_M = (360, 288), 25, 1.75


def site_of(floors: dict, **reid) -> Site:
    cameras = {name: {"source": name} for name in floors}
    for name, pairs in floors.items():
        if pairs:
            points = [{"pixel": list(pixel), "metres": list(metres)} for pixel, metres in pairs]
            cameras[name] |= {"plane": "ground", "floor": points}
    return Site.model_validate({"cameras": cameras, "reid": reid})


def identify(site: Site, frames: list[Views], embed) -> dict[str, list[list[str]]]:
    """The identity of each box of each frame."""
    known, stretches, live = {}, defaultdict(dict), []

    def note(stretch):
        stretches[stretch.camera, stretch.track_id][stretch.until_s] = stretch.identity

    def identities(views):
        for track in ((views.stamp.camera, i) for i in views.ids.tolist()):
            later = [until_s for until_s in stretches[track] if until_s > views.stamp.time_s]
            yield stretches[track][min(later)] if later else known.get(track, track_name(*track))

    stage = ReidStage(site, embed, note=note)
    for views in frames:
        known |= {(r.camera, r.track_id): r.identity for r in stage.process(views)}
        live.append([*identities(views)])
    return {"final": [[*identities(views)] for views in frames], "live": live}


def label(views: Views, table: np.ndarray, min_iou: float) -> dict[int, int]:
    """The true person of each row that has one, from rows of frame, person and corners."""
    true = table[table[:, 0] == views.stamp.number]
    rows, columns = best_pairs(iou(views.boxes, true[:, 2:6]) - min_iou)
    return dict(zip(rows.tolist(), true[columns, 1].astype(int).tolist(), strict=True))


def agreement(frames: list[Views], people: list[dict], identities: list[list[str]]) -> str:
    """Of the people tracked in both views on a frame, how many have one identity there.

    A box is shared if, on its frame, someone else has its identity in the other view. It is
    foreign if its identity mostly belongs to someone else, at any time.
    """
    moments, owners = defaultdict(list), defaultdict(Counter)
    for views, truth, names in zip(frames, people, identities, strict=True):
        moments[views.stamp.number].append({p: names[row] for row, p in truth.items()})
        for row, person in truth.items():
            owners[names[row]][person] += 1
    same, shared = [], []
    for a, b in (pair for pair in moments.values() if len(pair) == 2):
        for person in a.keys() & b.keys():
            same.append(a[person] == b[person])
            for own, other in ((a, b), (b, a)):
                shared.append(any(p != person and n == own[person] for p, n in other.items()))
    counts = owners.values()
    foreign = 1 - sum(max(c.values()) for c in counts) / sum(c.total() for c in counts)
    return (
        f"same {np.mean(same):.1%} of {len(same)}, shared {np.mean(shared):.1%}, "
        f"foreign {foreign:.1%}"
    )


def idf1(people: list[dict], identities: list[list[str]], true_boxes: int) -> float:
    pairs = Counter(
        (person, names[row])
        for truth, names in zip(people, identities, strict=True)
        for row, person in truth.items()
    )
    rows, columns = (np.unique(side, return_inverse=True)[1] for side in zip(*pairs, strict=True))
    counts = np.zeros((rows.max() + 1, columns.max() + 1))
    counts[rows, columns] = list(pairs.values())
    return 2 * counts[best_pairs(counts)].sum() / (true_boxes + sum(map(len, identities)))


def with_corners(path: Path) -> np.ndarray:
    table = np.loadtxt(path, delimiter=",")
    table[:, 4:6] += table[:, 2:4]
    return table


def pets_labels(folder: Path) -> dict[str, np.ndarray]:
    tables = {name: with_corners(folder / name / labels) for name, labels in PETS_LABELS.items()}
    for table in tables.values():
        table[:, 1] = [PETS_RETURNS.get(person, person) for person in table[:, 1].tolist()]
    return tables


def pets(folder: Path, cache: Path | None, model: str) -> None:
    frames = pickle.loads(cache.read_bytes()) if cache and cache.exists() else []
    for name in [] if frames else PETS_LABELS:
        own = []
        read_views(folder / name / "video.mp4", "people", own.append)
        frames += [replace(views, stamp=replace(views.stamp, camera=name)) for views in own]
    if cache:
        cache.write_bytes(pickle.dumps(frames))
    frames.sort(key=lambda views: views.stamp.time_s)
    tables, floors = pets_labels(folder), {}
    for name in PETS_LABELS:
        points = json.loads((folder / name / "ground_points.json").read_text())
        floors[name] = list(zip(points["image_points_px"], points["ground_points_m"], strict=True))
    people = [label(views, tables[views.stamp.camera], 0.3) for views in frames]
    embedder, no_floors = Embedder(model), dict.fromkeys(floors)
    nothing = dict.fromkeys(MdrsWeights.model_fields, 0)
    weights = {
        "the paper's": {},
        "uniform": dict.fromkeys(nothing, 1),
        "colour": nothing | {"colour": 1},
    }
    trials = {"floor points": site_of(floors), "no floor points": site_of(no_floors)}
    for name, chosen in weights.items():
        trials[f"no floor points, {name} weights"] = site_of(no_floors, weights=chosen)
    trials["no floor points, no MDRS"] = site_of(no_floors, mdrs_share=0)
    tracks = [[track_name(views.stamp.camera, i) for i in views.ids] for views in frames]
    print(f"no re-ID: {agreement(frames, people, tracks)}")
    for title, site in trials.items():
        for when, identities in identify(site, frames, embedder).items():
            print(f"{title}, {when}: {agreement(frames, people, identities)}")


def pets_run(folder: Path, out: Path) -> None:
    """Score every frame of a finished run, whose cameras are named after the views."""
    with (out / "identities.csv").open(encoding="utf-8") as file:
        names = {(camera, track): identity for camera, track, identity in csv.reader(file)}
    scored = []
    for camera, truth in pets_labels(folder).items():
        table = with_corners(out / "tracks" / f"{camera}.txt")
        for number in np.unique(table[:, 0]).astype(int).tolist():
            rows, stamp = table[table[:, 0] == number], Stamp(camera, number, 0, None, (0, 0))
            views = Views(stamp, rows[:, 1].astype(int), rows[:, 2:6], 0 * rows[:, :2], {})
            identities = [names[camera, str(track_id)] for track_id in views.ids]
            scored.append((views, label(views, truth, 0.3), identities))
    for title, first in (("all", 1), ("second half", PETS_SECOND_HALF)):
        part = [frame for frame in scored if frame[0].stamp.number >= first]
        print(f"{title}: {agreement(*zip(*part, strict=True))}")


def epfl_frames(camera: str, table: np.ndarray, given_tracks: bool) -> list[Views]:
    """Track the labelled boxes at 12.5 frames a second, and inspect every sixth of those."""
    tracker, chooser, frames = make_tracker("brs", None), ViewChooser(), []
    for number in range(0, int(table[:, 0].max()) + 1, 2):
        rows = table[table[:, 0] == number]
        stamp, ones = Stamp(camera, number, number / EPFL_FPS, None, EPFL_WH), np.ones(len(rows))
        colours = unknown_colours(len(rows))
        tracks = tracker.update(Detections(stamp, rows[:, 2:6], ones, colours, 0 * ones))
        if number % 12 == 0:
            still = np.zeros((len(rows), 2))
            given = Views(stamp, rows[:, 8].astype(int), rows[:, 2:6], still, {})
            frames.append(given if given_tracks else chooser.choose(tracks, {}))
    return frames


def with_visits(table: np.ndarray) -> np.ndarray:
    """Add a column that numbers each unbroken stay of a person in view."""
    table = table[np.lexsort((table[:, 0], table[:, 1]))]
    begins = (np.diff(table[:, :2], axis=0, prepend=-9) != (1, 0)).any(1)
    return np.column_stack([table, begins.cumsum()])


def epfl(folder: Path) -> None:
    tables, top_views, heights = {}, {}, []
    for camera in sorted(folder.glob("c?")):
        table = with_visits(np.loadtxt(camera / "gt.csv", delimiter=",", skiprows=1))
        matrix = np.loadtxt(camera / "homography.txt")

        def top_view(pixels, matrix=matrix):
            mapped = np.column_stack([pixels, np.ones(len(pixels))]) @ matrix.T
            return mapped[:, :2] / mapped[:, 2:]

        whole = table[table[:, 5] < EPFL_WH[1] - 5, 2:6]
        feet = feet_xy(whole)
        across = np.linalg.norm(top_view(feet + np.array([1, 0])) - top_view(feet), axis=1)
        heights.append(across * (whole[:, 3] - whole[:, 1]))
        corners = np.array([(x, y) for x in (0, 360) for y in (np.median(feet[:, 1]), 288)])
        tables[camera.name], top_views[camera.name] = table, (corners, top_view(corners))
    scale = PERSON_M / np.median(np.concatenate(heights))  # The top view has no unit.
    site = site_of({c: list(zip(px, scale * xy, strict=True)) for c, (px, xy) in top_views.items()})
    true_boxes = sum((table[:, 0] % 12 == 0).sum() for table in tables.values())
    for title, given in (("labelled tracks", True), ("own tracker", False)):
        frames = [views for c, table in tables.items() for views in epfl_frames(c, table, given)]
        frames.sort(key=lambda views: views.stamp.time_s)
        people = [label(views, tables[views.stamp.camera], 0.5) for views in frames]
        tracks = [[track_name(views.stamp.camera, i) for i in views.ids] for views in frames]
        owners = defaultdict(Counter)
        for truth, names in zip(people, tracks, strict=True):
            for row, person in truth.items():
                owners[names[row]][person] += 1
        ideal = [
            [str(owners[n].most_common(1)[0][0]) if owners[n] else n for n in r] for r in tracks
        ]
        results = {"no re-ID": tracks, **identify(site, frames, None), "perfect links": ideal}
        scores = (
            f"{when} {idf1(people, names, true_boxes):.3f}" for when, names in results.items()
        )
        print(f"{title}, IDF1: {', '.join(scores)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", choices=["pets", "epfl"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--cache", type=Path, help="keep the tracks here between runs")
    parser.add_argument("--model", default="osnet", help="the embedder")
    parser.add_argument("--run", type=Path, help="score the results of `yardwatch run` on PETS09")
    given = parser.parse_args()
    if given.run:
        pets_run(given.folder, given.run)
    elif given.data == "pets":
        pets(given.folder, given.cache, given.model)
    else:
        epfl(given.folder)
