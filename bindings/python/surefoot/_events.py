"""The decisions that the library takes for you."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

_LOG = logging.getLogger("surefoot")
_LOG.addHandler(logging.NullHandler())


@dataclass(frozen=True, slots=True, kw_only=True)
class Event:
    """Programs go by `kind` and `code`, which docs/api.md lists. Later releases add more of both."""

    kind: str
    """Such as "chosen", "rejected", "fallback", "failover" or "note"."""
    code: str
    """The cause, as a stable word such as "no_driver"."""
    device: str | None
    reason: str
    """The cause, for a person."""

    def __str__(self) -> str:
        return f"{self.kind} {self.device}: {self.reason}" if self.device else f"{self.kind}: {self.reason}"


EventCallback: TypeAlias = Callable[[Event], object]
ProgressCallback: TypeAlias = Callable[[int, int], object]


def log(event: Event) -> None:
    is_trouble = event.kind in ("fallback", "failover") or event.code == "audio_damaged"
    _LOG.log(logging.WARNING if is_trouble else logging.INFO, "%s", event)
