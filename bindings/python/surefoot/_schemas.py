"""JSON schemas, in each form in which Python programs have them."""

import json
from collections.abc import Mapping
from typing import Any, Protocol, TypeAlias

from ._errors import ArgumentError
from ._values import c_text


class _HasSchema(Protocol):
    def model_json_schema(self) -> Mapping[str, Any]: ...


JsonSchema: TypeAlias = Mapping[str, Any] | str | _HasSchema
"""A dict, its JSON, or a class with `model_json_schema()`, as pydantic's models are."""


def _as_dict(value: object) -> dict[Any, Any]:
    if not isinstance(value, Mapping):
        raise TypeError(f"it holds a {type(value).__name__}")
    return dict(value)


def c_json(value: object, name: str) -> bytes:
    """Of a dict, or of a str that is JSON already."""
    if not isinstance(value, Mapping | str):
        raise TypeError(f"{name} must be a dict or its JSON, not {type(value).__name__}")
    try:
        text = (
            value
            if isinstance(value, str)
            else json.dumps(value, ensure_ascii=False, allow_nan=False, default=_as_dict)
        )
    except TypeError as error:
        raise TypeError(f"{name} is not JSON: {error}") from None
    except (ValueError, RecursionError) as error:
        raise ArgumentError(f"{name} is not JSON: {error}") from None
    return c_text(text, name)


def c_schema(schema: JsonSchema | None, name: str) -> bytes | None:
    if schema is None:
        return None
    return c_json(schema.model_json_schema() if hasattr(schema, "model_json_schema") else schema, name)
