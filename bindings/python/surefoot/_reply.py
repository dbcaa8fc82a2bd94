"""A model's reply, whole or as it is written."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Sequence
from ctypes import POINTER, byref, c_char_p
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypedDict

from . import _abi
from ._bundle import library
from ._errors import CancelledError
from ._events import Event, ProgressCallback
from ._handles import Handle
from ._relay import Relay
from ._values import c_text, filled, refuse_unknown, text_at, text_of

if TYPE_CHECKING:
    from typing_extensions import Self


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
    on_progress: ProgressCallback | None
    """Gets the prompt's tokens that have been evaluated, and their number in all."""


def c_reply_options(options: ReplyOptions, relay: Relay) -> _abi.ReplyOptions:
    refuse_unknown(options, ReplyOptions.__annotations__)
    plain: dict[str, Any] = {name: value for name, value in options.items() if name not in ("stop", "on_progress")}
    stop = options.get("stop") or ()
    stops = [c_text(each, "a stop string") for each in ([stop] if isinstance(stop, str) else stop)]
    raw = _abi.ReplyOptions(cancel=relay.flag, on_progress=relay.progress_callback)
    raw.stop, raw.stop_count = (c_char_p * len(stops))(*stops), len(stops)
    return filled(raw, plain)


@dataclass(frozen=True, slots=True, kw_only=True)
class Chunk:
    """The next stretch of a reply. Either text may be empty."""

    text: str
    """Of the answer."""
    thinking: str
    """Of what a model such as Qwen3 thinks before it answers."""

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True, slots=True, kw_only=True)
class Reply:
    text: str
    thinking: str
    finish_reason: str | None
    """One of "stop", "length", "cancelled" and "error", or None while it goes on. Later releases may add more."""
    device: str
    """Where the last step ran."""
    events: tuple[Event, ...]
    """Those of the session since its last reply, such as a failover."""
    prompt_tokens: tuple[int, ...] = field(repr=False)
    tokens: tuple[int, ...] = field(repr=False)
    """What was generated, without the stop token."""
    reused_token_count: int
    """How many of the prompt's tokens were in the KV cache already."""
    drafted_token_count: int
    accepted_token_count: int
    seed: int
    prompt_seconds: float
    generation_seconds: float

    def __str__(self) -> str:
        return self.text


class ReplyStream:
    """A reply's chunks, for `for` or `async for`. Each is computed when the loop asks for it.

    Leaving a loop early pauses the reply. It ends as "cancelled" at `close()`, at the end of a `with` block, at an
    exception such as KeyboardInterrupt while it computes, and at its session's next call.
    """

    def __init__(self, session: Handle, relay: Relay) -> None:
        self._state: Handle | Reply = session  # Its session while it goes on, and then its result.
        self._relay = relay
        self._events: tuple[Event, ...] = ()

    @property
    def reply(self) -> Reply:
        """All of it so far."""
        if isinstance(self._state, Reply):
            return self._state
        with self._relay.turn():
            return self._state if isinstance(self._state, Reply) else self._read(self._state)

    def close(self) -> None:
        """Ends it. What was streamed of the answer stays in the conversation."""
        if not isinstance(self._state, Reply):
            with self._relay.turn():
                self._end()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Chunk:
        chunk = self._advance()
        if chunk is None:
            raise StopIteration
        return chunk

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Chunk:
        import asyncio  # It is slow to import, and whoever gets here has done so.

        step = asyncio.ensure_future(asyncio.to_thread(self._advance))
        try:
            chunk = await asyncio.shield(step)
        except asyncio.CancelledError:
            self._relay.cancel()
            await asyncio.gather(step, return_exceptions=True)
            self.close()
            raise
        if chunk is None:
            raise StopAsyncIteration
        return chunk

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _advance(self) -> Chunk | None:
        if isinstance(self._state, Reply):
            return None
        with self._relay.turn():
            chunk = None
            try:
                if isinstance(self._state, Handle):
                    chunk = self._relay.run(functools.partial(_next_chunk, self._state))
            finally:
                if chunk is None:
                    self._end()
            return chunk

    def _end(self) -> None:
        """In the relay's turn."""
        session = self._state
        if isinstance(session, Reply):
            return
        self._relay.cancel()
        self._relay.settle()
        library().sf_session_stop(session)
        self._state = self._read(session)

    def _read(self, session: Handle) -> Reply:
        self._relay.settle()
        pointer = POINTER(_abi.Reply)()
        library().sf_session_get_reply(session, byref(pointer))
        raw = pointer.contents
        self._events += self._relay.take_events()
        return Reply(
            text=text_at(raw.text, raw.length),
            thinking=text_at(raw.thinking, raw.thinking_length),
            finish_reason=text_of(raw.finish_reason) or None,
            device=text_of(raw.device),
            events=self._events,
            prompt_tokens=tuple(raw.prompt_tokens[: raw.prompt_token_count]),
            tokens=tuple(raw.tokens[: raw.token_count]),
            reused_token_count=raw.reused_token_count,
            drafted_token_count=raw.drafted_token_count,
            accepted_token_count=raw.accepted_token_count,
            seed=raw.seed,
            prompt_seconds=raw.prompt_seconds,
            generation_seconds=raw.generation_seconds,
        )


def _next_chunk(session: Handle) -> Chunk | None:
    pointer = POINTER(_abi.Chunk)()
    with contextlib.suppress(CancelledError):  # The reply says so.
        library().sf_session_next(session, byref(pointer))
    if not pointer:
        return None
    raw = pointer.contents
    return Chunk(text=text_at(raw.text, raw.length), thinking=text_at(raw.thinking, raw.thinking_length))
