"""Runs the long calls of one object, and brings their callbacks to the caller's thread."""

import ctypes
import functools
import threading
from collections.abc import Callable, Generator
from contextlib import AbstractContextManager
from typing import Any, NamedTuple, TypeVar, cast

from . import _abi, _events
from ._bundle import library
from ._events import Event, EventCallback, ProgressCallback
from ._handles import Handle
from ._threads import Job, Outcome
from ._values import text_of

T = TypeVar("T")


class _Progress(NamedTuple):
    done: int
    total: int


class Relay:
    """Its `flag` and its two C callbacks go into the options of those calls, and it must outlive their handle.

    An exception on the caller's thread, from a signal or from a callback, cancels the call.
    """

    def __init__(self, on_event: EventCallback | None = None, on_progress: ProgressCallback | None = None) -> None:
        self.on_event = on_event
        self.on_progress = on_progress
        self.flag = Handle(library().sf_cancel_free)
        library().sf_cancel_create(ctypes.byref(self.flag))
        self.cancel: Callable[[], None] = functools.partial(library().sf_cancel_raise, self.flag)
        self.reset: Callable[[], None] = functools.partial(library().sf_cancel_reset, self.flag)
        self.event_callback = _abi.EventCallback(self._post_event)
        self.progress_callback = _abi.ProgressCallback(lambda _, done, total: self.post(_Progress(done, total)))
        self._events: list[Event] = []
        self._job: Job | None = None
        self._turn = threading.Lock()

    def post(self, item: object) -> None:
        """For C callbacks. `results` yields it."""
        if self._job is not None:
            self._job.inbox.put(item)

    def _post_event(self, _: object, pointer: Any) -> None:
        raw = pointer.contents
        kind, code, device, reason = map(text_of, (raw.kind, raw.code, raw.device, raw.reason))
        event = Event(kind=kind, code=code, device=device or None, reason=reason)
        self._events.append(event)
        self.post(event)

    def take_events(self) -> tuple[Event, ...]:
        events, self._events = self._events, []
        return tuple(events)

    def turn(self) -> AbstractContextManager[object]:
        """All use of the handle happens in one, after `settle`.

        It is the lock itself: Ctrl-C could strike in a context manager of Python's own, and leave the lock held.
        """
        if self._turn.locked():
            raise RuntimeError("it is in use by another thread, an unfinished iterator, or the call of this callback")
        return self._turn

    def settle(self) -> None:
        """Waits for a call that an exception left behind."""
        if self._job is not None:
            self._job.abandon(patient=True)

    def results(self, work: Callable[[], T]) -> Generator[Any, None, T]:
        """Yields what `work` posts, as it goes on, and returns its result."""
        self.settle()
        job = self._job = Job(work, self.cancel, after=self._job)
        try:
            job.start()
            while not isinstance(item := job.receive(), Outcome):
                if isinstance(item, Event):
                    _events.log(item)
                    if self.on_event:
                        self.on_event(item)
                elif not isinstance(item, _Progress):
                    yield item
                elif self.on_progress:
                    self.on_progress(*item)
        finally:
            job.abandon()
        if item.error is None:
            return cast(T, item.value)
        try:
            raise item.error
        finally:
            item.error = None  # Or this frame and the exception would hold each other, and the caller's handles.

    def run(self, work: Callable[[], T]) -> T:
        results = self.results(work)
        try:
            while True:
                next(results)
        except StopIteration as end:
            return cast(T, end.value)
        finally:
            results.close()
