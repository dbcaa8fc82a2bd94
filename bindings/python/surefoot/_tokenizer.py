"""Text to tokens, and back."""

from __future__ import annotations

import ctypes
from collections.abc import Iterable
from ctypes import byref

from . import _abi
from ._bundle import library
from ._download import model_path
from ._handles import Handle, Resource
from ._values import StrPath, c_tokens, text_at, utf8


class Tokenizer(Resource):
    """A model's tokenizer, loaded without its weights. Any number of threads may use it at once."""

    def __init__(self, model: StrPath) -> None:
        handle = Handle(library().sf_tokenizer_free)
        library().sf_tokenizer_load(model_path(model), byref(handle))
        self._open_handle = handle

    @classmethod
    def _of(cls, model: Handle) -> Tokenizer:
        tokenizer = cls.__new__(cls)
        tokenizer._open_handle = Handle(library().sf_tokenizer_free)
        library().sf_model_get_tokenizer(model, byref(tokenizer._open_handle))
        return tokenizer

    def encode(self, text: str, *, add_bos: bool = False, parse_special: bool = False) -> list[int]:
        """The ids of a text's tokens.

        `add_bos` starts with the BOS token, if the model starts its texts with one. `parse_special` lets the text
        spell special tokens: never set it for a user's text.
        """
        data = utf8(text, "the text")
        flags = (_abi.TOKENIZE_ADD_BOS if add_bos else 0) | (_abi.TOKENIZE_PARSE_SPECIAL if parse_special else 0)
        tokens, count = Handle(library().sf_free), ctypes.c_size_t()
        library().sf_tokenize(self._handle, data, len(data), flags, byref(tokens), byref(count))
        return (ctypes.c_int32 * count.value).from_address(tokens.value or 0)[:]

    def decode(self, tokens: Iterable[int]) -> str:
        """The text of some tokens, with special ones spelled out. Part of a character becomes U+FFFD."""
        ids = c_tokens(tokens)
        text, length = Handle(library().sf_free), ctypes.c_size_t()
        library().sf_detokenize(self._handle, ids, len(ids), byref(text), byref(length))
        return text_at(text.value, length.value)
