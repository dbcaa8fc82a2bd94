"""A model's reply, whole or as it is written."""

from __future__ import annotations

import contextlib
import contextvars
import functools
from collections.abc import Callable
from ctypes import POINTER, byref
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from . import _abi
from ._bundle import library
from ._errors import CancelledError
from ._events import Event
from ._handles import Handle
from ._messages import Message, assistant_message
from ._relay import Relay
from ._scores import Score, scores_at
from ._tools import ToolCall, tool_calls_of
from ._values import text_at, text_of

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from typing_extensions import Self


@dataclass(frozen=True, slots=True, kw_only=True)
class Chunk:
    """The next stretch of a reply. Any part may be empty, but never all."""

    text: str
    """Of the answer."""
    thinking: str
    """Of what a model such as Qwen3 thinks before it answers."""
    tool_calls: tuple[ToolCall, ...] = ()
    """Each comes once, when it is whole."""
    scores: tuple[Score, ...] = ()
    """Of the tokens since the last chunk, with the option `log_probabilities`."""

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True, slots=True, kw_only=True)
class Reply:
    text: str
    thinking: str
    finish_reason: str | None
    """One of "stop", "tool_calls", "length", "cancelled" and "error", or None while it goes on. More may be added."""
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
    tool_calls: tuple[ToolCall, ...] = ()
    scores: tuple[Score, ...] = field(default=(), repr=False)
    """One for each of `tokens`, with the option `log_probabilities`."""

    @property
    def message(self) -> Message:
        """As its conversation keeps it. It can be saved as JSON, and given to a session's `append` or `reset`."""
        return assistant_message(self.text, self.tool_calls, self.thinking)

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
        self._waiter: Executor | None = None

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
        chunk = self._advance(_next_chunk)
        if chunk is None:
            raise StopIteration
        return chunk

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Chunk:
        # These are slow to import, and whoever gets here has done so.
        import asyncio
        from concurrent.futures import ThreadPoolExecutor

        if isinstance(self._state, Reply):
            raise StopAsyncIteration
        # The loop's own executor has a few threads, and only that many streams could share a pass over the weights.
        self._waiter = self._waiter or ThreadPoolExecutor(1, "surefoot-stream")
        advance = functools.partial(contextvars.copy_context().run, self._advance, _next_chunk)
        step = asyncio.get_running_loop().run_in_executor(self._waiter, advance)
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

    def _whole(self) -> Reply:
        with self:
            self._advance(_skip_chunks)
        return self.reply

    def _advance(self, step: Callable[[Handle], Chunk | None]) -> Chunk | None:
        if isinstance(self._state, Reply):
            return None
        with self._relay.turn():
            chunk = None
            try:
                if isinstance(self._state, Handle):
                    chunk = self._relay.run(functools.partial(step, self._state))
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
        self._waiter = None  # Its thread ends with it.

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
            tool_calls=tool_calls_of(raw),
            scores=scores_at(raw.scores, raw.score_count),
        )


def _compute_chunk(session: Handle) -> Any:
    """A pointer, which is null at the reply's end."""
    pointer = POINTER(_abi.Chunk)()
    with contextlib.suppress(CancelledError):  # The reply says so.
        library().sf_session_next(session, byref(pointer))
    return pointer


def _skip_chunks(session: Handle) -> None:
    """All on one thread, so that the session is back in time for each step that it shares with others."""
    while _compute_chunk(session):
        pass


def _next_chunk(session: Handle) -> Chunk | None:
    if not (pointer := _compute_chunk(session)):
        return None
    raw = pointer.contents
    return Chunk(
        text=text_at(raw.text, raw.length),
        thinking=text_at(raw.thinking, raw.thinking_length),
        tool_calls=tool_calls_of(raw),
        scores=scores_at(raw.scores, raw.score_count),
    )
