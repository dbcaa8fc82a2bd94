"""An app's functions, and a model's calls of them. See docs/tools.md."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from . import _abi
from ._errors import ArgumentError
from ._schemas import JsonSchema, c_json, c_schema
from ._values import c_text, keys_of, text_of


@dataclass(frozen=True, slots=True, kw_only=True)
class Tool:
    """A function that the model may ask to have called. A dict in OpenAI's shape does as well."""

    name: str
    description: str | None = None
    parameters: JsonSchema | None = None
    """The schema of an object. With None it takes no arguments."""


@dataclass(frozen=True, slots=True, kw_only=True)
class ToolCall:
    id: str
    """What the message with its result names."""
    name: str
    arguments_json: str
    """An object that fits the tool's parameters, as the model wrote it."""

    @property
    def arguments(self) -> dict[str, Any]:
        """Parsed, as for `function(**call.arguments)`."""
        arguments: dict[str, Any] = json.loads(self.arguments_json)
        return arguments


def _flattened(given: object, name: str) -> object:
    """OpenAI's chat API puts the fields inside "function", and its other APIs beside "type"."""
    if not isinstance(given, Mapping):
        return given
    fields = dict(given)
    if (kind := fields.pop("type", "function")) != "function":
        raise ArgumentError(f"the type of {name} must be 'function', not {kind!r}")
    if isinstance(fields.get("function"), Mapping):
        fields.update(fields.pop("function"))
    return fields


def c_tool(tool: Tool | Mapping[str, Any]) -> _abi.Tool:
    if not isinstance(tool, Tool):
        fields = keys_of(_flattened(tool, "a tool"), "a tool", ["name"], ["description", "parameters", "strict"])
        fields.pop("strict", None)  # Arguments always fit.
        tool = Tool(**fields)
    return _abi.Tool(
        name=c_text(tool.name, "a tool's name"),
        description=None if tool.description is None else c_text(tool.description, "a tool's description"),
        parameters=c_schema(tool.parameters, f"the schema of {tool.name}"),
    )


def _is_object(text: bytes) -> bool:
    try:
        return isinstance(json.loads(text, parse_int=float), dict)  # Python refuses an int of many digits.
    except (ValueError, RecursionError):
        return False


def c_tool_call(call: Mapping[str, Any]) -> _abi.ToolCall:
    fields = keys_of(_flattened(call, "a tool call"), "a tool call", ["id", "name", "arguments"])
    arguments = c_json(fields["arguments"], "a call's 'arguments'")
    if not _is_object(arguments):
        raise ArgumentError(f"the arguments of the call of {fields['name']} must be a JSON object")
    return _abi.ToolCall(
        id=c_text(fields["id"], "a call's id"),
        name=c_text(fields["name"], "a call's name"),
        arguments=arguments,
    )


def tool_calls_of(raw: _abi.Chunk | _abi.Reply) -> tuple[ToolCall, ...]:
    calls = (pointer.contents for pointer in raw.tool_calls[: raw.tool_call_count])
    return tuple(
        ToolCall(id=text_of(call.id), name=text_of(call.name), arguments_json=text_of(call.arguments)) for call in calls
    )
