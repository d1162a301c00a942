"""What a tool is, whichever way it is called."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

import msgspec

from longthread.errors import UserError
from longthread.jsontext import JsonObject
from longthread.knowledge.history.branch import Branch
from longthread.knowledge.history.images import Image


class Arguments(msgspec.Struct, forbid_unknown_fields=True):
    pass


_Arguments = TypeVar("_Arguments", bound=Arguments)


class Output(NamedTuple):
    text: str
    images: Sequence[Image] = ()
    is_error: bool = False


@dataclass(frozen=True)
class Tool(Generic[_Arguments]):
    """The name, description and schema are paid for in every request, so they are kept short."""

    name: str
    description: str
    arguments: type[_Arguments]
    run: Callable[[Branch, _Arguments], Output]
    read_only: bool = True

    def input_schema(self) -> JsonObject:
        _, components = msgspec.json.schema_components([self.arguments])
        (schema,) = components.values()
        return {key: value for key, value in schema.items() if key != "title"}

    def portable_schema(self) -> JsonObject:
        """Gemini refuses an empty string among an enum's values. Leaving the argument out says the same."""
        schema = self.input_schema()
        for field in schema["properties"].values():
            if "" in field.get("enum", ()):
                field["enum"].remove("")
                del field["default"]
        return schema

    def parse(self, given: JsonObject) -> _Arguments:
        """Models write "2" for 2, and null for what they leave out."""
        try:
            stated = {name: value for name, value in given.items() if value is not None}
            return msgspec.convert(stated, self.arguments, strict=False)
        except (msgspec.ValidationError, UnicodeError) as fault:
            takes = ", ".join(self.arguments.__struct_fields__) or "no arguments"
            raise UserError(f"{str(fault)[:200]}. {self.name} takes {takes}.") from None
