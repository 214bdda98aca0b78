"""Builds the site from its file and the sources on the command line."""

from collections.abc import Sequence
from os.path import expanduser
from pathlib import Path, PurePosixPath
from typing import Any

from yardwatch.core import urls
from yardwatch.core.errors import InvalidInput
from yardwatch.core.site import Site
from yardwatch.runtime.yaml_files import load_yaml, validated


def load_site(
    path: Path | None,
    sources: Sequence[str] = (),
    analyse_fps: float | None = None,
    text: str | None = None,
) -> Site:
    """The site, with its recordings' paths resolved. Without a file, `no_helmet` applies.

    A source is added as a camera, or replaces the source of the camera that has its name.
    `text` stands in for the file's content.
    """
    named = _named(sources)

    def beside(text: str) -> str:
        return str(path.parent / expanduser(text.replace("\\", "/"))) if path else text

    def with_model(settings: Any) -> Any:
        """A copy, since an alias may share the settings with another camera."""
        if not isinstance(settings, dict):
            return settings
        models = {key: settings.get(key) for key in ("model", "scene_model", "handheld_model")}
        return settings | {k: beside(str(m)) for k, m in models.items() if str(m).endswith(".onnx")}

    def complete(data: Any) -> Any:
        cameras = (data.get("cameras") or {}) if isinstance(data, dict) else None
        if not isinstance(cameras, dict):
            return data
        cameras = {name: cameras.get(name) or {} for name in cameras | named}
        for name, settings in cameras.items():
            if not isinstance(settings, dict):
                continue
            cameras[name] = settings = with_model(settings)
            source = settings.get("source")
            if name in named:
                settings["source"] = named[name]
            elif isinstance(source, str) and source and not urls.is_url(source):
                settings["source"] = beside(source)
            if analyse_fps is not None:
                settings["analyse_fps"] = analyse_fps
        return {
            **data,
            "camera_defaults": with_model(data.get("camera_defaults")),
            "cameras": cameras,
        }

    if path:
        return load_yaml(path, Site, complete, text)
    if not sources:
        raise InvalidInput("nothing to watch: give a video file or a camera URL, or --config")
    return validated(Site, complete({"rules": [{"type": "no_helmet"}]}))


def _named(sources: Sequence[str]) -> dict[str, str]:
    """Each source by its stem. Cameras often share a path, so their hosts then tell them apart."""
    shown = [urls.public(source) if urls.is_url(source) else source for source in sources]
    stems = [PurePosixPath(source.replace("\\", "/")).stem for source in shown]
    named: dict[str, str] = {}
    for source, stem in zip(sources, stems, strict=True):
        name = stem or "camera"
        if urls.is_url(source):
            host = urls.host(source).replace(":", "-")
            if not host or urls.public(source).rstrip("/").count("/") == 2:
                name = host or "camera"
            elif stems.count(stem) > 1:
                name = f"{host}-{stem}"
        if name in named:
            raise InvalidInput(
                f"{shown[sources.index(named[name])]} and {shown[len(named)]} would both be camera "
                f"{name!r}; rename one, or name the cameras in a site file"
            )
        named[name] = source
    return named
