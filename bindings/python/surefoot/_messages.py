"""The messages of a conversation."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, TypeAlias, TypedDict, get_args

from . import _abi
from ._errors import ArgumentError
from ._tools import ToolCall, c_tool_call
from ._values import c_pointers, c_text, keys_of, listed

_Role: TypeAlias = Literal["system", "user", "assistant", "tool"]


class _RequiredKeys(TypedDict):
    role: _Role
    content: str | None
    """None only beside `tool_calls`."""


class Message(_RequiredKeys, total=False):
    """A plain dict, as OpenAI's API and transformers have it."""

    tool_calls: Sequence[Mapping[str, Any]]
    """An assistant's, each {"id": ..., "type": "function", "function": {"name": ..., "arguments": ...}}."""
    tool_call_id: str
    """For the role "tool": the call whose result `content` is."""
    reasoning_content: str
    """What an assistant thought before its `tool_calls`."""


def c_message(message: Message) -> _abi.Message:
    optional = ["content", "tool_calls", "tool_call_id", "reasoning_content"]
    if isinstance(message, Mapping) and message.get("role") == "tool":
        optional.append("name")  # The call gives it.
    fields = keys_of(message, "a message", ["role"], optional)
    role, call_id = fields["role"], fields.get("tool_call_id")
    if role not in get_args(_Role):
        raise ArgumentError(f"the role is one of {list(get_args(_Role))}, not {role!r}")
    calls = [c_tool_call(call) for call in listed(fields.get("tool_calls"), "tool_calls")]
    # The library refuses these too, but `reset` must know before it has forgotten anything.
    if calls and role != "assistant":
        raise ArgumentError(f"only the role 'assistant' has tool_calls, not {role!r}")
    if call_id is not None and role != "tool":
        raise ArgumentError(f"only the role 'tool' has a tool_call_id, not {role!r}")
    if not calls and "content" not in fields:
        raise ArgumentError("a message lacks 'content'")
    return _abi.Message(
        role=c_text(role, "the role"),
        text=c_text(fields.get("content", ""), "the content"),
        tool_calls=c_pointers(_abi.ToolCall, calls),
        tool_call_count=len(calls),
        tool_call_id=None if call_id is None else c_text(call_id, "the tool_call_id"),
        thinking=c_text(fields.get("reasoning_content", ""), "the reasoning_content"),
    )


def assistant_message(text: str, calls: Iterable[ToolCall], thinking: str) -> Message:
    message: Message = {"role": "assistant", "content": text}
    entries = [
        {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments_json}}
        for call in calls
    ]
    if entries:
        message["tool_calls"] = entries
        if thinking:
            message["reasoning_content"] = thinking
    return message
