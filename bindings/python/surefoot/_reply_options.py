"""How a reply is made."""

from collections.abc import Mapping, Sequence
from ctypes import Array, c_char_p
from typing import Any, Literal, TypedDict

from . import _abi
from ._errors import ArgumentError
from ._events import ProgressCallback
from ._relay import Relay
from ._schemas import JsonSchema, c_schema
from ._tools import Tool, c_tool
from ._values import c_pointers, c_text, c_tokens, filled, listed, refuse_unknown

_TOOL_CHOICES = {"auto": _abi.TOOL_CHOICE_AUTO, "none": _abi.TOOL_CHOICE_NONE, "required": _abi.TOOL_CHOICE_REQUIRED}


class ReplyOptions(TypedDict, total=False):
    """The keywords of a reply. None is what the model's files recommend, or else the default in brackets."""

    max_tokens: int | None
    """[until the model stops or the context is full]"""
    temperature: float | None
    """0 always takes the likeliest token. [0.7]"""
    top_k: int | None
    """0 is off. [40]"""
    top_p: float | None
    """1 is off. [0.95]"""
    min_p: float | None
    """0 is off. [0.05]"""
    repetition_penalty: float | None
    """1 is off. [1]"""
    repetition_window: int | None
    """The latest tokens that the penalty counts. 0 is all. [64]"""
    seed: int | None
    """[a new one for each reply]"""
    stop: str | Sequence[str] | None
    """The reply ends before the first of these."""
    ignore_stop_tokens: bool | None
    think: bool | None
    """Asks a model such as Qwen3 to think before it answers, or not to."""
    presence_penalty: float | None
    """Taken from the logit of each token that the reply already holds. [0]"""
    frequency_penalty: float | None
    """The same, for each time that it holds it. [0]"""
    logit_biases: Mapping[int, float] | None
    """Added to these tokens' logits. -math.inf bans one."""
    log_probabilities: bool | None
    """Chunks and the reply give `scores`."""
    alternatives: int | None
    """How many of the likeliest tokens each score lists, up to 20. [0]"""
    json_schema: JsonSchema | None
    """What the answer fits, if it ends with "stop": see docs/structured-output.md."""
    tools: Sequence[Tool | Mapping[str, Any]] | None
    """The functions that the model may ask to have called. Not for a completion."""
    tool_choice: Literal["auto", "none", "required"] | None
    """Whether it calls as it likes, never, or at least once. ["auto"]"""
    required_tool: str | None
    """The name of the one tool that it must call."""
    max_tool_calls: int | None
    """In one reply. [as many as the model's template can show, or 1 of a `required_tool`]"""
    on_progress: ProgressCallback | None
    """Gets the prompt's tokens that have been evaluated, and their number in all."""


def _c_biases(biases: Mapping[int, float]) -> "Array[_abi.LogitBias]":
    try:
        return (_abi.LogitBias * len(biases))(*map(_abi.LogitBias, c_tokens(biases), biases.values()))
    except (TypeError, AttributeError):
        raise TypeError("logit_biases must be a dict from tokens' ids to numbers") from None


def c_reply_options(options: ReplyOptions, relay: Relay) -> _abi.ReplyOptions:
    refuse_unknown(options, ReplyOptions.__annotations__)
    plain: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
    plain.pop("on_progress", None)
    raw = _abi.ReplyOptions(cancel=relay.flag, on_progress=relay.progress_callback)

    stop = plain.pop("stop", None) or ()
    stops = [c_text(each, "a stop string") for each in ([stop] if isinstance(stop, str) else stop)]
    raw.stop, raw.stop_count = (c_char_p * len(stops))(*stops), len(stops)
    biases = _c_biases(plain.pop("logit_biases", {}))
    raw.logit_biases, raw.logit_bias_count = biases, len(biases)
    raw.json_schema = c_schema(plain.pop("json_schema", None), "json_schema")
    tools = [c_tool(tool) for tool in listed(plain.pop("tools", None), "tools")]
    raw.tools, raw.tool_count = c_pointers(_abi.Tool, tools), len(tools)
    choice = plain.pop("tool_choice", "auto")
    if choice not in list(_TOOL_CHOICES):
        raise ArgumentError(f"tool_choice is one of {list(_TOOL_CHOICES)}, not {choice!r}; required_tool takes a name")
    raw.tool_choice = _TOOL_CHOICES[choice]
    return filled(raw, plain)
