"""The binding's ctypes declarations, against what a C++ compiler makes of the headers."""

import ctypes
import inspect
import re
import subprocess
from pathlib import Path

import pytest
import surefoot
from surefoot import _abi, _errors

pytestmark = pytest.mark.native

INCLUDE = Path(__file__).resolve().parents[2] / "include"
HEADERS = "".join((INCLUDE / f"surefoot/{name}.h").read_text() for name in ("status", "surefoot", "speech"))
HEADERS = re.sub(r"/\*.*?\*/", "", HEADERS, flags=re.DOTALL)
STRUCTS = {
    "sf" + re.sub("[A-Z]", lambda m: f"_{m[0].lower()}", n): s for n, s in vars(_abi).items() if hasattr(s, "_fields_")
}
UNBOUND = {"sf_transcriber_evaluate"}

# `same` says whether a type is what ctypes takes it for, which knows a handle or a buffer only as some pointer.
PREAMBLE = """
#include <surefoot/speech.h>
#include <type_traits>
struct AnyPointer;
template <class Ours, class Theirs> constexpr bool same = std::is_same_v<Ours, std::remove_const_t<Theirs>>;
template <class Theirs> constexpr bool same<AnyPointer, Theirs> = std::is_pointer_v<Theirs>;
template <class Ours, class Theirs> constexpr bool same<Ours*, Theirs*> = same<Ours, std::remove_const_t<Theirs>>;
template <class R, class... A, class S, class... B>
constexpr bool same<R(A...), S(B...)> = same<R, S> && (same<A, B> && ...);
"""


def spelled(kind):
    """As C++."""
    plain = {None: "void", ctypes.c_char_p: "char*", ctypes.c_void_p: "AnyPointer", ctypes.c_float: "float"}
    plain |= {ctypes.c_double: "double", ctypes.c_int32: "int32_t", ctypes.c_uint32: "uint32_t"}
    plain |= {ctypes.c_int64: "int64_t", ctypes.c_uint64: "uint64_t"} | {s: name for name, s in STRUCTS.items()}
    if kind in plain:
        return plain[kind]
    return (
        signature(kind._restype_, *kind._argtypes_).replace("(", "(*)(", 1)
        if hasattr(kind, "_argtypes_")
        else spelled(kind._type_) + "*"
    )


def signature(result, *parameters):
    return f"{spelled(result)}({', '.join(map(spelled, parameters))})"


def claims():
    for name, struct in STRUCTS.items():
        yield f"sizeof({name}) == {ctypes.sizeof(struct)}"
        initial = f"{name.upper()}_INIT"
        for field, kind in struct._fields_:
            yield f"offsetof({name}, {field}) == {getattr(struct, field).offset}"
            yield f"same<{spelled(kind)}, decltype({name}::{field})>"
            if initial in HEADERS:
                yield f"{name} {initial}.{field} == {getattr(struct(), field) or 0}"
    for name, types in _abi.FUNCTIONS.items():
        yield f"same<{signature(*types)}, decltype({name})>"
    for name, value in vars(_abi).items():
        if name.isupper() and isinstance(value, int):
            yield f"SF_{name} == {value}"
    for status, error in _errors.BY_STATUS.items():
        words = re.sub("(?<=.)([A-Z])", r"_\1", error.__name__.removesuffix("Error")).upper()
        yield {"CANCELLED": "SF_CANCELLED", "READ": "SF_ERROR_IO"}.get(words, f"SF_ERROR_{words}") + f" == {status}"


def test_layouts_signatures_defaults_and_constants_are_those_of_the_headers():
    source = PREAMBLE + "".join(f"static_assert({claim});\n" for claim in claims())
    source += "static_assert(!same<int32_t, uint32_t> && !same<void(char*), void(int32_t*)>);\n"
    command = ["c++", "-std=c++20", "-fsyntax-only", f"-I{INCLUDE}", "-xc++", "-"]
    result = subprocess.run(command, input=source, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def test_nothing_in_the_headers_is_left_out():
    assert set(re.findall(r"SF_API [^(#]*\b(sf_\w+)\(", HEADERS)) == set(_abi.FUNCTIONS) | UNBOUND
    bodies = dict(re.findall(r"typedef struct (\w+) \{(.*?)\}", HEADERS, flags=re.DOTALL))
    fields = {name: re.findall(r"(\w+);", body) for name, body in bodies.items()}
    assert fields == {name: [field for field, _ in struct._fields_] for name, struct in STRUCTS.items()}


@pytest.mark.parametrize("name", ["ModelOptions", "ReplyOptions", "TranscriberOptions"])
def test_every_option_is_a_keyword(name):
    plumbing = {"size", "cancel", "user_data", "stop_count", "logit_bias_count", "tool_count", "on_segment"}
    assert set(getattr(surefoot, name).__annotations__) == set(dict(getattr(_abi, name)._fields_)) - plumbing


def test_every_option_of_a_session_is_a_keyword():
    keywords = set(inspect.signature(surefoot.Session).parameters) - {"model"}
    assert keywords == set(dict(_abi.SessionOptions._fields_)) - {"size", "user_data"}
