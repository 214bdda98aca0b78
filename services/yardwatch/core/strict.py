"""The base of every model that users type."""

import difflib
from collections.abc import Iterable
from typing import Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, model_validator
from pydantic_core import PydanticCustomError

AnyCase = BeforeValidator(lambda word: word.lower() if isinstance(word, str) else word)
OneOrMore = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)


def mistake(message: str, *at: str | int) -> PydanticCustomError:
    """A validation error for a value at the path `at` below the model being checked."""
    return PydanticCustomError("mistake", "{message}", {"at": at, "message": message})


def hint(word: str, choices: Iterable[str]) -> str:
    """Name the choice that was probably meant, or else all of them."""
    names = sorted(choices)
    if close := difflib.get_close_matches(word[:200].lower(), names, 1):
        return f"did you mean {close[0]!r}?"
    return f"choose from {', '.join(names)}" if names else "there is none to choose from"


class StrictModel(BaseModel):
    """Frozen, and refuses unknown keys so that a typo cannot pass as a default."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True
    )

    @model_validator(mode="before")
    @classmethod
    def _keys_are_known(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        known = {field.alias or name: field for name, field in cls.model_fields.items()}
        for key, value in data.items():
            if value is None and str(key).isdigit():  # What is left of {a: 1,5}.
                raise mistake("a comma ends a value here; write decimals with a point")
            if key not in known:
                raise mistake(f"unknown setting; {hint(str(key), known)}", key)
            # An empty section is harmless. An empty `zone:` must not come to mean "everywhere".
            if value is None and not isinstance(known[key].default, list | dict | BaseModel):
                raise mistake("it has no value; give one, or remove it", key)
        return {key: value for key, value in data.items() if value is not None}
