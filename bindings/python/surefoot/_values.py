"""Python's values as C's, and back. ctypes alone would wrap a large integer round, and end a text at a NUL."""

import array
import ctypes
import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, TypeAlias, TypeVar

from . import _abi
from ._errors import ArgumentError

StrPath: TypeAlias = str | os.PathLike[str]
StructT = TypeVar("StructT", bound=_abi.Struct)


def utf8(text: object, name: str) -> bytes:
    if not isinstance(text, str):
        raise TypeError(f"{name} must be a str, not {type(text).__name__}")
    try:
        return text.encode()
    except UnicodeEncodeError as error:
        raise ArgumentError(f"{name} has a lone surrogate at index {error.start}") from None


def _without_nul(data: bytes, name: str) -> bytes:
    if b"\0" in data:
        raise ArgumentError(f"{name} holds a NUL character")
    return data


def c_text(text: object, name: str) -> bytes:
    return _without_nul(utf8(text, name), name)


def c_path(path: StrPath) -> bytes:
    return _without_nul(os.fsencode(path), "the path")


def c_tokens(tokens: Iterable[int]) -> "ctypes.Array[ctypes.c_int32]":
    if isinstance(tokens, str | bytes):
        raise TypeError(f"tokens must be integers, not {type(tokens).__name__}")
    try:
        ids = array.array("i", iter(tokens))
    except OverflowError:
        raise ArgumentError("a token is outside the vocabulary") from None
    return (ctypes.c_int32 * len(ids)).from_buffer(ids)


def c_pointers(kind: type[StructT], structs: Sequence[StructT]) -> "ctypes.Array[Any]":
    """It keeps the structs alive."""
    return (ctypes.POINTER(kind) * len(structs))(*map(ctypes.pointer, structs))


def listed(items: object, name: str) -> Iterable[Any]:
    if items is not None and (isinstance(items, str | Mapping) or not isinstance(items, Iterable)):
        raise TypeError(f"{name} must be a list, not {type(items).__name__}")
    return items or ()


def keys_of(given: object, name: str, required: Sequence[str], optional: Sequence[str] = ()) -> dict[str, Any]:
    """A dict's items, less those that are None, which is how clients of OpenAI's API write what is absent."""
    if not isinstance(given, Mapping):
        raise TypeError(f"{name} must be a dict, not {type(given).__name__}")
    items = {key: value for key, value in given.items() if value is not None}
    known = [*required, *optional]
    for key in [*items, *required]:
        if key not in known:
            raise ArgumentError(f"the keys of {name} are among {known}, and {key!r} is not")
        if key not in items:
            raise ArgumentError(f"{name} lacks {key!r}")
    return items


def refuse_unknown(options: Iterable[str], known: Collection[str]) -> None:
    for name in options:
        if name not in known:
            raise TypeError(f"unexpected keyword argument {name!r}; the options are {', '.join(known)}")


def filled(struct: StructT, values: Mapping[str, Any]) -> StructT:
    """Sets the fields that `values` names. None leaves one at its default."""
    for name, value in values.items():
        if value is None:
            continue
        kind = next(field[1] for field in struct._fields_ if field[0] == name)
        if kind is ctypes.c_char_p:
            setattr(struct, name, c_text(value, name))
            continue
        try:
            setattr(struct, name, value)
        except TypeError:
            wanted = "a number" if kind is ctypes.c_float else "an int or a bool"
            raise TypeError(f"{name} must be {wanted}, not {type(value).__name__}") from None
        if kind is not ctypes.c_float and getattr(struct, name) != value:
            raise ArgumentError(f"{name} is out of range: {value}")
    return struct


def text_of(data: bytes | None) -> str:
    return (data or b"").decode(errors="replace")


def text_at(address: int | None, length: int) -> str:
    return text_of(ctypes.string_at(address, length)) if address else ""
