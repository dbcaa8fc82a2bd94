"""Threads that make the library's long calls.

Python runs a signal's handler only between the main thread's bytecodes, so a call made there would be deaf to Ctrl-C.
Here the caller waits on a queue, which a signal interrupts, and the package installs no handler of its own.
"""

import atexit
import contextlib
import math
import os
import queue
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass


@dataclass
class Outcome:
    value: object = None
    error: BaseException | None = None


class Job:
    """Does `work` on another thread, and then puts its Outcome in `inbox`. `cancel` makes the work end soon.

    It takes the thread of the job that it comes `after`, if that is idle. The library holds a step back for a session
    that is due, but not if that session's last thread is waiting with another: so sessions must not swap threads.
    """

    def __init__(self, work: Callable[[], object], cancel: Callable[[], None], after: "Job | None" = None) -> None:
        self._thread: queue.SimpleQueue[Job] | None = after._thread if after else None
        self.inbox: queue.SimpleQueue[object] = queue.SimpleQueue()
        self._work: Callable[[], object] | None = work
        self._cancel = cancel
        # No lock, which an interrupted waiter could be left holding. The garbage collector may abandon a job on this
        # very thread.
        self._runner: int | None = None

    def start(self) -> None:
        _unfinished.add(self)
        _end_thread_if_exiting()
        self._thread = _take_thread(self._thread)
        self._thread.put(self)

    def receive(self) -> object:
        while True:
            try:
                item = self.inbox.get(timeout=0.1)  # On Windows no signal interrupts a wait.
            except queue.Empty:
                continue
            _end_thread_if_exiting()
            return item

    def abandon(self, *, patient: bool = False) -> None:
        """Cancels the work, at whatever point `start` was interrupted, and waits for its end.

        Unless it is `patient`, it leaves behind work that does not end soon, such as a read from a silent pipe.
        """
        self._work = None
        if self not in _unfinished:
            return
        self._cancel()
        deadline = time.monotonic() + (math.inf if patient else 1)
        while self._runner not in (None, threading.get_ident()) and time.monotonic() < deadline:
            time.sleep(0.001)
        if self._runner is None:
            _unfinished.discard(self)

    def run(self, then: Callable[[], None]) -> None:
        outcome = Outcome()
        self._runner = threading.get_ident()
        try:
            if (work := self._work) is not None:
                outcome.value = work()
        except BaseException as error:
            outcome.error = error.with_traceback(None)  # Its frames would keep handles alive.
        self._work = work = None
        _unfinished.discard(self)
        self._runner = None
        then()
        self.inbox.put(outcome)


_idle: list[queue.SimpleQueue[Job]] = []
_unfinished: set[Job] = set()
_exiting = False


def _take_thread(wanted: queue.SimpleQueue[Job] | None) -> queue.SimpleQueue[Job]:
    """A thread is known by the queue that it serves."""
    if wanted is not None:
        with contextlib.suppress(ValueError):
            _idle.remove(wanted)
            return wanted
    try:
        return _idle.pop(0)  # The one that has been idle for longest is the least likely to be wanted.
    except IndexError:
        jobs: queue.SimpleQueue[Job] = queue.SimpleQueue()
        threading.Thread(target=_serve, args=(jobs,), name="surefoot", daemon=True).start()
        return jobs


def _serve(jobs: queue.SimpleQueue[Job]) -> None:
    while True:
        jobs.get().run(then=lambda: _idle.append(jobs))


def _end_thread_if_exiting() -> None:
    if _exiting and threading.current_thread() is not threading.main_thread():
        raise SystemExit


@atexit.register
def _abandon_all() -> None:
    # A callback into a finalised interpreter would end its thread in the middle of the library's code.
    global _exiting
    _exiting = True
    for job in _unfinished.copy():
        job.abandon()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)
    os.register_at_fork(after_in_child=_unfinished.clear)
