"""False incidents as training data: their plain snapshots, model-labelled, less the mistake."""

import functools
import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from yardwatch.alerting.store import LONGEST_PAGE, Store
from yardwatch.core.alerts import Incident
from yardwatch.core.arrays import Floats
from yardwatch.core.boxes import areas, intersections
from yardwatch.core.errors import InvalidInput
from yardwatch.core.labels import CAP, PERSON
from yardwatch.core.review import Filter
from yardwatch.models.detector import WORN, Detector, Labelled
from yardwatch.runtime.files import blaming, require_new
from yardwatch.runtime.images import from_bytes

# For a rule that is not about people: its detector, and any label that must have been wrong.
_ACCUSED: dict[str, tuple[str, str | None]] = {
    "forbidden_vehicle": ("scene", None),
    "fire": ("scene", "fire"),
    "phone_use": ("handheld", "phone"),
    "smoking": ("handheld", "cigarette"),
}
_ABOUT_NO_BOX = ("camera_fault", "crowding")
_INSIDE_SHARE = 0.6


def _false_incidents(store: Store) -> Iterator[Incident]:
    after_id = ""
    while page := store.incidents(Filter(review="false"), LONGEST_PAGE, after_id):
        yield from page
        after_id = page[-1].incident_id


def corrected(
    found: list[Labelled], box: Floats, incident: Incident
) -> Iterator[tuple[Labelled, bool]]:
    """Each label that stays, and whether it is sure.

    Of a person, "false" may only mean that they were allowed there. So unless the operator has
    said what was in the box, it teaches nothing either way.
    """
    _, accused = _ACCUSED.get(incident.rule, (None, None))
    for one in found:
        left, top, width, height = one.bbox
        own = np.array([[left, top, left + width, top + height]])
        inside = intersections(own, box[None])[0, 0] > _INSIDE_SHARE * areas(own)[0]
        if not inside or (accused and one.label != accused):
            yield one, True
        elif incident.actually == "helmet":
            if one.label != CAP:
                yield one._replace(label="helmet" if one.label in WORN else one.label), True
        elif not (accused or incident.actually):
            yield one, False


def _is_about_a_person(incident: Incident, label: str) -> bool:
    if not label and incident.rule in ("intrusion", "line_crossing"):  # As 0.3 stored them.
        return incident.reason.startswith("A person ")
    return label in ("", PERSON)


def export_false(store: Store, out: Path, people_model: str) -> Counter[str]:
    """Write a COCO set and a recipe for each detector concerned. Give the pictures in each."""
    require_new(out)
    load, sets = functools.cache(Detector), defaultdict[str, list[dict[str, Any]]](list)
    models = {"people": people_model, "scene": "scene", "handheld": "handheld"}
    for incident in _false_incidents(store):
        if incident.rule in _ABOUT_NO_BOX:
            continue
        for number, still in enumerate(store.stills(incident.incident_id), 1):
            if not still.box:
                continue
            usual = "people" if _is_about_a_person(incident, still.label) else "scene"
            role, _ = _ACCUSED.get(incident.rule, (usual, None))
            rgb, name = from_bytes(still.jpeg, "a snapshot"), f"{incident.incident_id}-{number}.jpg"
            box = np.array(still.box) * np.tile(rgb.shape[1::-1], 2)
            labels = list(corrected(load(models[role]).labelled(rgb, None), box, incident))
            with blaming(folder := out / role / "train"):
                folder.mkdir(parents=True, exist_ok=True)
                (folder / name).write_bytes(still.jpeg)
            sets[role].append({"name": name, "size_wh": rgb.shape[1::-1], "labels": labels})
    if not sets:
        raise InvalidInput("no incident that is marked as false has a snapshot")
    for role, pictures in sets.items():
        classes, start = load(models[role]).manifest.labels, models[role]
        _write_set(out, role, classes, pictures)
        _write_recipe(out, role, classes, str(Path(start).absolute()) if "." in start else start)
    return Counter({role: len(pictures) for role, pictures in sets.items()})


def _write_set(out: Path, role: str, classes: list[str], pictures: list[dict[str, Any]]) -> None:
    coco: dict[str, list[dict[str, Any]]] = {"images": [], "annotations": []}
    coco["categories"] = [{"id": n, "name": name} for n, name in enumerate(classes, 1)]
    for image_id, picture in enumerate(pictures, 1):
        width, height = picture["size_wh"]
        image = {"id": image_id, "file_name": picture["name"], "width": width, "height": height}
        coco["images"].append(image)
        for one, sure in picture["labels"]:
            annotation = {"id": len(coco["annotations"]) + 1, "image_id": image_id}
            annotation |= {"category_id": classes.index(one.label) + 1, "iscrowd": int(not sure)}
            area = one.bbox[2] * one.bbox[3]
            coco["annotations"].append({**annotation, "bbox": one.bbox, "area": area})
    (out / role / "train/annotations.json").write_text(json.dumps(coco), encoding="ascii")


def _write_recipe(out: Path, role: str, classes: list[str], start: str) -> None:
    data = {
        "folder": role,
        "images": ["train"],
        "labels": {name: name for name in classes},
        "credit": "This site's false incidents, model-labelled",
        "licence": "Private",
    }
    recipe = {"classes": classes, "start": start, "learning_rate": 3e-4, "sets": [data]}
    (out / f"{role}.yaml").write_text(yaml.safe_dump(recipe, sort_keys=False), encoding="utf-8")
