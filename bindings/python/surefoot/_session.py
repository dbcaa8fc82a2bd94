"""Conversations with a language model."""

from __future__ import annotations

import contextlib
import weakref
from collections.abc import Callable, Iterable
from ctypes import byref
from typing import TYPE_CHECKING

from . import _abi
from ._bundle import library
from ._errors import ArgumentError
from ._events import EventCallback, ProgressCallback
from ._handles import Handle, Resource
from ._messages import Message, c_message
from ._model import Model, handle_of
from ._relay import Relay
from ._reply import Reply, ReplyStream
from ._reply_options import ReplyOptions, c_reply_options
from ._tokenizer import Tokenizer
from ._values import c_text, c_tokens, filled

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray
    from typing_extensions import Unpack


class Session(Resource):
    """One conversation: its messages, and the KV cache of what has been evaluated.

    It serves one thread at a time, but any may `cancel()`. The sessions of a model share its weights, and those that
    reply at the same time share each pass over them, unless one is `isolated`: see docs/conversations.md.

    `chat_template` is Jinja source or a name such as "chatml". `draft` says whether a step also checks guesses at the
    next tokens, and `draft_model` is a much smaller model that makes them: see docs/drafting.md. With
    `keep_all_turns`, a conversation that outgrows the context raises ContextFullError and loses no turn.
    """

    def __init__(
        self,
        model: Model,
        *,
        system_prompt: str | None = None,
        chat_template: str | None = None,
        context_length: int | None = None,
        draft: bool | None = None,
        draft_model: Model | None = None,
        keep_all_turns: bool | None = None,
        isolated: bool | None = None,
        on_event: EventCallback | None = None,
    ) -> None:
        weights, drafter = handle_of(model), None if draft_model is None else handle_of(draft_model)
        self._relay = Relay(on_event)
        self._stream: Callable[[], ReplyStream | None] = lambda: None
        self._tokenizer = Tokenizer._of(weights)
        self._logit_count = model.info.logit_count
        raw = _abi.SessionOptions(on_event=self._relay.event_callback, draft_model=drafter)
        filled(raw, {"system_prompt": system_prompt, "chat_template": chat_template})
        filled(raw, {"context_length": context_length, "draft": draft})
        filled(raw, {"keep_all_turns": keep_all_turns, "isolated": isolated})
        handle = Handle(library().sf_session_free, self._relay)
        self._relay.run(lambda: library().sf_session_create(weights, raw, byref(handle)))
        self._open_handle = handle

    def send(self, text: str | None = None, /, **options: Unpack[ReplyOptions]) -> Reply:
        """Adds a user's message, and returns the reply. With no text it replies to the messages so far."""
        return self.stream(text, **options)._whole()

    def stream(self, text: str | None = None, /, **options: Unpack[ReplyOptions]) -> ReplyStream:
        """As `send`, but gives the reply as it is written."""
        message = None if text is None else c_text(text, "the message")
        return self._begin(library().sf_session_send, options, message)

    def complete(self, prompt: str | Iterable[int], /, **options: Unpack[ReplyOptions]) -> Reply:
        """Continues a text or some tokens, with no chat template. The conversation's messages play no part."""
        return self.stream_completion(prompt, **options)._whole()

    def stream_completion(self, prompt: str | Iterable[int], /, **options: Unpack[ReplyOptions]) -> ReplyStream:
        """As `complete`, but gives the continuation as it is written."""
        tokens = c_tokens(self._tokenizer.encode(prompt, add_bos=True) if isinstance(prompt, str) else prompt)
        return self._begin(library().sf_session_complete, options, tokens, len(tokens))

    def append(self, message: Message, /) -> None:
        """Adds a message without replying, such as a tool's result."""
        raw = c_message(message)
        with self._relay.turn():
            library().sf_session_append(self._idle_handle(), raw)

    def reset(self, messages: Iterable[Message] = (), /) -> None:
        """Replaces all messages but `system_prompt`. The KV cache stays, for whatever the next prompt shares."""
        raws = [c_message(message) for message in messages]
        with self._relay.turn():
            handle = self._idle_handle()
            library().sf_session_clear(handle)
            for raw in raws:
                library().sf_session_append(handle, raw)

    def logits(
        self, tokens: Iterable[int], /, *, rows: int = 1, on_progress: ProgressCallback | None = None
    ) -> NDArray[np.float32]:
        """The logits at the last `rows` positions of a whole sequence, of shape (rows, logit_count)."""
        import numpy as np  # It is slow to import, and the command line has no use for it.

        ids = c_tokens(tokens)
        if not 1 <= rows <= len(ids):
            raise ArgumentError(f"{rows} rows of logits cannot come from {len(ids)} tokens")
        logits = np.empty((rows, self._logit_count), np.float32)
        raw = c_reply_options({}, self._relay)
        with self._relay.turn():
            handle = self._idle_handle(on_progress)
            room = logits.ctypes.data, logits.size
            self._relay.run(lambda: library().sf_session_evaluate(handle, ids, len(ids), raw, *room))
        return logits

    def cancel(self) -> None:
        """Stops the reply under way, from any thread. It ends with what it has, and the finish reason "cancelled"."""
        self._relay.cancel()

    def close(self) -> None:
        """Ends any reply, and gives back the memory of the KV cache."""
        super().close()
        self.cancel()
        with contextlib.suppress(RuntimeError), self._relay.turn():  # A thread that is using it will see the flag.
            self._end_stream()

    def _end_stream(self) -> None:
        if stream := self._stream():
            stream._end()

    def _idle_handle(self, on_progress: ProgressCallback | None = None) -> Handle:
        """Ends what went before, in the relay's turn."""
        self._relay.settle()
        self._end_stream()
        self._relay.reset()
        self._relay.on_progress = on_progress
        return self._handle

    def _begin(self, function: Callable[..., None], options: ReplyOptions, *prompt: object) -> ReplyStream:
        raw = c_reply_options(options, self._relay)
        with self._relay.turn():
            handle = self._idle_handle(options.get("on_progress"))
            self._relay.run(lambda: function(handle, *prompt, raw))
            stream = ReplyStream(handle, self._relay)
            self._stream = weakref.ref(stream)
        return stream
