"""The set-up page's calls: check, try, save and download a draft of the site file."""

import functools
import math
import re
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import cv2
import numpy as np
from aiohttp import web

from yardwatch.console import trial
from yardwatch.console.backend import Backend
from yardwatch.console.calls import Call, route
from yardwatch.console.editing import Draft, draft_of, edited
from yardwatch.console.site_file import fingerprint
from yardwatch.core.camera import FloorPoint
from yardwatch.core.errors import InvalidInput
from yardwatch.core.floor import Floor
from yardwatch.core.review import Action
from yardwatch.core.rule_types import RULE_TYPES
from yardwatch.core.site import Site
from yardwatch.core.strict import StrictModel
from yardwatch.detection.stage import DetectionStage
from yardwatch.models.detector import Detector
from yardwatch.runtime.failures import NotFound
from yardwatch.runtime.yaml_files import validated

_MAX_GRID_LINES = 60


class _Points(StrictModel):
    floor: list[FloorPoint]
    floor_image: tuple[int, int]


def _rule_types() -> dict[str, object]:
    """What the page needs to offer each type's settings."""
    return {
        name: {
            "about": kind.__doc__,
            "fields": {
                field.alias or key: {
                    "default": None if field.is_required() else field.default,
                    "about": field.description,
                }
                for key, field in kind.model_fields.items()
            },
        }
        for name, kind in RULE_TYPES.items()
    }


def grid(call: Call) -> object:
    """Lines a whole number of metres apart, as fractions of the picture."""
    given = validated(_Points, call.values)
    pixels, metres = np.reshape([(p.pixel, p.metres) for p in given.floor], (-1, 2, 2)).swapaxes(
        0, 1
    )
    floor, size_wh = Floor(pixels, metres, given.floor_image), given.floor_image
    fitted = floor.metres(pixels, size_wh)
    back = cv2.findHomography(fitted - (origin := fitted.mean(0)), pixels / size_wh)[0]
    if back is None:
        raise InvalidInput("the floor points lie too close together")
    reach = 1.5 * np.ptp(fitted, axis=0).max()
    step = 10 ** max(0, math.ceil(math.log10(2 * reach / _MAX_GRID_LINES / 2)))
    xs, ys = (np.arange((c - reach) // step, (c + reach) // step + 1) * step - c for c in origin)
    nodes = np.stack([*np.meshgrid(xs, ys), np.ones((len(ys), len(xs)))], -1) @ back.T
    points = nodes[..., :2] / np.where(nodes[..., 2:] > 0.05, nodes[..., 2:], np.nan)
    seen = [row[np.isfinite(row).all(1)] for row in (*points, *points.swapaxes(0, 1))]
    lines = [row[[0, -1]].round(4).tolist() for row in seen if len(row) > 1]
    return {"step_m": step, "lines": lines, "fit": str(floor).removeprefix("floor: ")}


class Setup:
    def __init__(self, backend: Backend) -> None:
        self._backend, self._load = backend, functools.cache(Detector)

    def routes(self) -> list[web.RouteDef]:
        slow = ThreadPoolExecutor(1, "trial")
        return [
            route("GET", "setup", self._read),
            route("PUT", "setup", self._save),
            route("POST", "setup/check", lambda call: {"text": self._checked(call)[0]}),
            route("POST", "setup/try", self._try, slow),
            route("POST", "setup/grid", grid),
            route("GET", "setup/versions/{number}", self._version),
        ]

    def _read(self, _call: Call) -> object:
        file = self._backend.site_file()
        site = file.site(text := file.keeper.text())
        return {
            "name": file.name,
            "base": fingerprint(text),
            "writable": file.keeper.writable(),
            "draft": draft_of(text),
            "cameras": {name: site.camera(name).groups for name in site.cameras},
            "rule_types": _rule_types(),
            "versions": [one.model_dump(exclude={"text"}) for one in reversed(file.versions())],
        }

    def _version(self, call: Call) -> Draft:
        for version in self._backend.site_file().versions():
            if str(version.number) == call["number"]:
                return draft_of(version.text)
        raise NotFound("that version is no longer kept")

    def _checked(self, call: Call) -> tuple[str, Site]:
        file, draft = self._backend.site_file(), validated(Draft, call.values.get("draft"))
        text = edited(file.text(call["base"]), draft)
        try:
            site = file.site(text)
        except InvalidInput as error:  # The line is one of a text that the user has not seen.
            raise InvalidInput(re.sub(r"^.*?, line \d+: ", "", str(error))) from None
        # If the saved site fails too, its models are not at hand here.
        if (lack := self._lack(site)) and not self._lack(file.site()):
            raise lack
        return text, site

    def _lack(self, site: Site) -> InvalidInput | None:
        """Such as a rule's label that no model of its camera has."""
        try:
            DetectionStage(site, self._backend.model(), self._load)
        except InvalidInput as error:
            return error
        return None

    def _save(self, call: Call) -> Any:
        (text, _), action = self._checked(call), validated(Action, call.signed)
        self._backend.site_file().save(call["base"], text, action.operator, action.note)
        return self._read(call)

    def _try(self, call: Call) -> object:
        saved, camera = self._backend.site_file().site(), call["camera"]
        return trial.compare(saved, self._checked(call)[1], camera, self._backend.tracks(camera))
