"""Reads YAML into a pydantic model, and reports a mistake by file, line and setting."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError

from yardwatch.core.errors import InvalidInput
from yardwatch.runtime.files import read_text
from yardwatch.runtime.yaml_text import TextLoader

Model = TypeVar("Model", bound=BaseModel)
MAX_BYTES = 2_000_000
_PLAIN_WORDS = {
    "missing": "this is required",
    "model_type": "expected settings, written as `name: value`",
    "dict_type": "expected entries, written as `name: value`",
    "list_type": "expected a list, written as `[a, b]` or as lines that start with `- `",
    "tuple_type": "expected a list, written as `[a, b]`",
    "int_parsing": "expected a whole number",
    "float_parsing": "expected a number, such as 1.5",
}
_ADVICE = {
    "'\\t'": "indent with spaces, not tabs",
    "'`'": "remove the ``` lines around pasted text",
    "mapping values are not": "start a title or remark with #, and quote text that holds a colon",
    "'<document start>'": "start a title or remark with #",
    "escape": "put a path with backslashes in single quotes",
}


def load_yaml(
    path: Path,
    model: type[Model],
    adjust: Callable[[Any], Any] = lambda x: x,
    text: str | None = None,
) -> Model:
    """Check the file, or its `text`, against `model`, after `adjust` has had the plain data."""
    text = read_text(path, MAX_BYTES) if text is None else text
    try:
        loader = TextLoader(text)
        root = loader.get_single_node()
        if root is None:
            raise InvalidInput(f"{path}: the file is empty")
        data = loader.construct_document(root)
    except yaml.MarkedYAMLError as error:
        # PyYAML's own text quotes the line, which may hold a password.
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        advice = (words for sign, words in _ADVICE.items() if sign in str(error.problem))
        problem = "; ".join([str(error.problem), *advice])
        raise InvalidInput(f"{path}, line {line}: {problem}") from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise InvalidInput(f"{path}, line {line}: it holds a control character") from None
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
    if first["type"] == "too_long" and first["ctx"]["field_type"] == "Tuple":
        message = f"expected {first['ctx']['max_length']} values; write decimals with a point"
    elif first["type"] == "too_long":
        message = f"over the limit of {first['ctx']['max_length']:,} items"
    # A stray comma or a missing space turns a URL, with its password, into a key.
    shown = ["<a URL>" if re.search("@|://", str(p)) else p for p in location if p != "[key]"]
    return shown, message[0].lower() + message[1:]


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
