"""Reads YAML into a pydantic model, and reports a mistake by file, line and setting."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError

from yardwatch.core.errors import InvalidInput
from yardwatch.runtime.files import read_text

Model = TypeVar("Model", bound=BaseModel)
MAX_BYTES = 2_000_000
_MAX_VALUES = 500_000  # Aliases can make a short file stand for any number.
_MAX_DEPTH = 20
_PLAIN_WORDS = {
    "missing": "this is required",
    "model_type": "expected settings, written as `name: value`",
    "dict_type": "expected entries, written as `name: value`",
    "list_type": "expected a list, written as `[a, b]` or as lines that start with `- `",
    "tuple_type": "expected a list, written as `[a, b]`",
    "float_parsing": "expected a number, such as 1.5",
}


class TextLoader(yaml.SafeLoader):
    """Leaves scalars as text for the model to convert: YAML would read 19:00 as 1140."""

    yaml_implicit_resolvers = {
        first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith(("null", "merge"))]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }


def load_yaml(
    path: Path,
    model: type[Model],
    adjust: Callable[[Any], Any] = lambda x: x,
    text: str | None = None,
) -> Model:
    """Check the file, or its `text`, against `model`, after `adjust` has had the plain data."""
    try:
        loader = TextLoader(read_text(path, MAX_BYTES) if text is None else text)
        root = loader.get_single_node()
        if root is None:
            raise InvalidInput(f"{path}: the file is empty")
        _check_structure(root)
        data = loader.construct_document(root)
    except yaml.MarkedYAMLError as error:
        # PyYAML's own text quotes the line, which may hold a password.
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        tab = "; indent with spaces, not tabs" if "\\t" in str(error.problem) else ""
        raise InvalidInput(f"{path}, line {line}: {error.problem}{tab}") from None
    except (yaml.YAMLError, RecursionError, ValueError):
        raise InvalidInput(f"{path}: not a YAML file") from None
    try:
        return model.model_validate(adjust(data))
    except ValidationError as error:
        location, message = first_mistake(error)
        setting = "".join(f"[{p}]" if isinstance(p, int) else f".{p}" for p in location)[1:]
        where = f"{path}, line {_line_of(root, location)}"
        raise InvalidInput(": ".join(filter(None, (where, setting, message)))) from None


def validated(model: type[Model], data: object) -> Model:
    """For data that comes from no file."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        location, message = first_mistake(error)
        raise InvalidInput(
            ": ".join(filter(None, (".".join(map(str, location)), message)))
        ) from None


def first_mistake(error: ValidationError) -> tuple[list[str | int], str]:
    """The path to the first wrong value, and what is wrong with it."""
    first = error.errors(include_input=False)[0]
    location = [*first["loc"], *first.get("ctx", {}).get("at", ())]
    message = _PLAIN_WORDS.get(first["type"], first["msg"].removeprefix("Value error, "))
    # A stray comma or a missing space turns a URL, with its password, into a key.
    shown = ["<a URL>" if re.search("@|://", str(p)) else p for p in location if p != "[key]"]
    return shown, message[0].lower() + message[1:]


def _check_structure(root: yaml.Node) -> None:
    """Refuse a key given twice, of which YAML would keep the last, and runaway aliases."""
    pending = [(root, 0)]
    for _ in range(_MAX_VALUES):
        if not pending:
            return
        node, depth = pending.pop()
        if depth > _MAX_DEPTH:
            break
        if not node.tag.endswith((":str", ":null", ":seq", ":map")):
            problem = "tags such as !!int are not supported"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=node.start_mark)
        if isinstance(node, yaml.SequenceNode):
            pending += [(item, depth + 1) for item in node.value]
        elif isinstance(node, yaml.MappingNode):
            seen = set()
            for key, value in node.value:
                if isinstance(key, yaml.ScalarNode):
                    if key.value in seen:
                        problem = f"{key.value!r} is given twice"
                        raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
                    seen.add(key.value)
                pending.append((value, depth + 1))
    problem = f"more than {_MAX_VALUES:,} values, or nested more than {_MAX_DEPTH} deep"
    raise yaml.MarkedYAMLError(problem=problem, problem_mark=root.start_mark)


def _line_of(node: yaml.Node, location: Sequence[str | int]) -> int:
    line = node.start_mark.line
    for part in location:
        if isinstance(node, yaml.MappingNode):
            for key, value in node.value:
                if key.value == part:
                    line, node = key.start_mark.line, value
        elif isinstance(node, yaml.SequenceNode) and part in range(len(node.value)):
            node = node.value[part]
            line = node.start_mark.line
    return int(line) + 1
