"""Log-probabilities."""

import ctypes
from dataclasses import dataclass
from typing import Any

from ._values import text_of


@dataclass(frozen=True, slots=True, kw_only=True)
class Score:
    """How likely the model found a token, before any penalty, bias, temperature or schema."""

    token: int
    log_probability: float
    """Natural."""
    bytes: bytes
    """The token's. They need not be whole characters."""
    alternatives: "tuple[Score, ...]" = ()
    """The likeliest tokens in its place, in falling order."""

    @property
    def text(self) -> str:
        """With U+FFFD for a part of a character."""
        return text_of(self.bytes)


def scores_at(pointers: Any, count: int) -> tuple[Score, ...]:
    return tuple(
        Score(
            token=raw.token,
            log_probability=raw.log_probability,
            bytes=ctypes.string_at(raw.bytes, raw.length),
            alternatives=scores_at(raw.alternatives, raw.alternative_count),
        )
        for raw in (pointer.contents for pointer in pointers[:count])
    )
