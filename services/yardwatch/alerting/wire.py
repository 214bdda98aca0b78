"""The store's types to and from protobuf, whose fields have the same names."""

from typing import TypeVar

from google.protobuf import json_format
from google.protobuf.message import Message
from pydantic import BaseModel

from yardwatch.core.errors import InvalidInput
from yardwatch.runtime.yaml_files import validated

Packed = TypeVar("Packed", bound=Message)
Model = TypeVar("Model", bound=BaseModel)


def packed(model: BaseModel, into: Packed) -> Packed:
    return json_format.Parse(model.model_dump_json(), into)


def unpacked(message: Message, kind: type[Model]) -> Model:
    try:
        fields = json_format.MessageToDict(
            message, always_print_fields_with_no_presence=True, preserving_proto_field_name=True
        )
    except json_format.Error as error:  # An impossible time.
        raise InvalidInput(str(error)) from None
    # Protobuf leaves out what is null, and has no other word for a missing box than an empty one.
    absent = {name: None for name, field in kind.model_fields.items() if field.is_required()}
    boxes = {name: None for name in ("box", "spot") if fields.get(name) == []}
    return validated(kind, absent | fields | boxes)
