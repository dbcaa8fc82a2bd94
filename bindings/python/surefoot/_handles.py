"""Who frees what the library hands out."""

from __future__ import annotations

import ctypes
import json
import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ._bundle import library
from ._errors import ArgumentError

if TYPE_CHECKING:
    from typing_extensions import Self


class Handle(ctypes.c_void_p):
    """A pointer for the library to fill in. It is freed with its last reference, and so never during a call.

    `needs` is what the library's object points to, such as callbacks.
    """

    def __init__(self, free: Callable[[Handle], None], *needs: object) -> None:
        super().__init__()
        self._needs = needs
        self._free = free
        self._process = os.getpid()

    def __del__(self, getpid: Callable[[], int] = os.getpid) -> None:  # At exit, `os` may be gone.
        # A forked child has none of the threads and workers that freeing would wait for.
        if self._process == getpid():
            self._free(self)


def json_from(function: Callable[..., None], *arguments: object) -> dict[str, Any]:
    text = Handle(library().sf_free)
    function(*arguments, ctypes.byref(text))
    result: dict[str, Any] = json.loads(ctypes.string_at(text))
    return result


class Resource:
    """An object with a handle, which `close()`, the end of a `with` block or garbage collection gives back."""

    _open_handle: Handle | None = None

    @property
    def _handle(self) -> Handle:
        handle = self._open_handle
        if handle is None:
            raise ArgumentError(f"the {type(self).__name__} is closed")
        return handle

    def close(self) -> None:
        """Gives its memory back, once nothing else needs it. Closing twice does no harm."""
        self._open_handle = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> str:
        raise TypeError(f"a {type(self).__name__} cannot be pickled or copied; make one in each process")
