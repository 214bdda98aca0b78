"""Changes the drawn parts of a site file's text, and leaves its comments and the rest alone."""

import io
from typing import Any

import yaml
from pydantic import BaseModel
from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import ScalarNode
from ruamel.yaml.resolver import VersionedResolver

from yardwatch.core.errors import InvalidInput
from yardwatch.core.limits import MAX_CORNERS
from yardwatch.results.run_site import FLOOR
from yardwatch.runtime.yaml_text import TextLoader

_MAX_DEPTH = 10


class Draft(BaseModel, extra="forbid"):
    """What the console edits, as the file has it. It holds no source and no login."""

    zones: dict[str, dict[str, Any]] = {}
    lines: dict[str, dict[str, Any]] = {}
    masks: dict[str, dict[str, Any]] = {}
    rules: list[dict[str, Any]] = []
    floors: dict[str, dict[str, Any]] = {}  # By camera.


class _AsText(VersionedResolver):
    """As `TextLoader` reads it: a camera named 007 or true is text."""

    def resolve(self, kind: Any, value: Any, implicit: Any) -> Any:
        tag = super().resolve(kind, value, implicit)
        plain = kind is ScalarNode and not str(tag).endswith(("null", "merge"))
        return self.DEFAULT_SCALAR_TAG if plain else tag


def _node(value: Any, depth: int = 0) -> Any:
    """Every scalar as text, and every collection on one line."""
    if depth > _MAX_DEPTH:
        raise InvalidInput("the settings are nested too deeply")
    node: CommentedMap | CommentedSeq
    if isinstance(value, dict):
        node = CommentedMap((key, _node(item, depth + 1)) for key, item in value.items())
    elif isinstance(value, list):
        if len(value) > MAX_CORNERS and isinstance(value[0], list):
            raise InvalidInput(f"a polygon is over the limit of {MAX_CORNERS:,} corners")
        node = CommentedSeq(_node(item, depth + 1) for item in value)
    else:
        return (
            str(value).lower()
            if isinstance(value, bool)
            else value
            if value is None
            else str(value)
        )
    node.fa.set_flow_style()
    return node


def draft_of(text: str) -> Draft:
    """Of a file that has passed `load_site`."""
    data = yaml.load(text, TextLoader)
    floors = {
        name: own
        for name, camera in (data.get("cameras") or {}).items()
        if (own := {key: camera[key] for key in FLOOR if key in (camera or {})})
    }
    parts = {name: data[name] for name in Draft.model_fields if data.get(name)}
    return Draft.model_validate(parts | {"floors": floors})


def _section(parent: Any, name: str) -> Any:
    if parent.get(name) is None:
        parent[name] = CommentedMap()
    return parent[name]


def _update(section: Any, old: dict[str, Any], new: dict[str, Any]) -> None:
    for name in old.keys() - new.keys():
        del section[name]
    for name in [name for name in new if new[name] != old.get(name)]:
        section[name] = _node(new[name])


def edited(text: str, wanted: Draft) -> str:
    draft, old = Draft.model_validate(_node(wanted.model_dump())), draft_of(text)
    draft.floors = {name: floor for name, floor in draft.floors.items() if floor}
    if draft == old:
        return text
    editor = YAML()
    editor.Resolver, editor.preserve_quotes, editor.width = _AsText, True, 100_000
    editor.indent(mapping=2, sequence=4, offset=2)
    try:
        data = editor.load(TextLoader(text).tidied())
        for name in ("zones", "lines", "masks"):
            if getattr(old, name) != getattr(draft, name):
                _update(_section(data, name), getattr(old, name), getattr(draft, name))
        for name in old.floors | draft.floors:
            before, after = old.floors.get(name, {}), draft.floors.get(name, {})
            if before != after:
                if after.keys() - set(FLOOR):
                    raise InvalidInput(f"a floor has only {', '.join(FLOOR)}")
                _update(_section(_section(data, "cameras"), name), before, after)
        if old.rules != draft.rules:
            _update_rules(data, old.rules, draft.rules)
        editor.dump(data, result := io.StringIO())
        if draft_of(result.getvalue()) == draft:
            return result.getvalue()
    except (YAMLError, yaml.YAMLError, KeyError):
        pass
    raise InvalidInput("the file shares this setting through a YAML alias; change it in the file")


def _update_rules(data: Any, old: list[Any], new: list[Any]) -> None:
    """A rule that stays keeps its form and its comment."""
    rules = data["rules"] = data.get("rules") or CommentedSeq()
    kept, old = list(new), list(old)
    for index in reversed(range(len(old))):
        if old[index] in kept:
            kept.remove(old[index])
        else:
            del rules[index], old[index]
    for index, rule in enumerate(new):
        if old[index : index + 1] != [rule]:
            rules.insert(index, _node(rule))
            old.insert(index, rule)
    while len(rules) > len(new):
        del rules[len(rules) - 1]
