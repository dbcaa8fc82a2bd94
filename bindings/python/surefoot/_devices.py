"""Asking which devices there are, and what each is good for."""

from __future__ import annotations

import dataclasses
from ctypes import byref, c_int32
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

from ._bundle import library
from ._download import model_path
from ._handles import json_from
from ._model import ModelOptions, c_model_options
from ._values import StrPath

if TYPE_CHECKING:
    from typing_extensions import Unpack


@dataclass(frozen=True, slots=True, kw_only=True)
class Device:
    id: str
    """As the option `device` takes it."""
    name: str
    usable: bool
    code: str
    """Either "usable" or a rejection's code from docs/api.md."""
    reason: str
    decode_tps: float | None = None
    """Tokens a second, if it was timed."""
    prefill_tps: float | None = None
    kind: str | None = None
    """One of "discrete", "integrated" and "software". Only a GPU has this and the rest."""
    vendor: str | None = None
    driver: str | None = None
    same_card_as: str | None = None
    features: tuple[str, ...] = ()
    subgroup_size: int | None = None
    free_bytes: int | None = None
    total_bytes: int | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Share:
    """One device's part of a model."""

    device: str
    holds: str
    weight_bytes: int
    kv_bytes_per_token: int
    available_bytes: int


@dataclass(frozen=True, slots=True, kw_only=True)
class Plan:
    """Where a model would go."""

    device: str
    fits: bool
    weight_bytes: int
    kv_bytes_per_token: int
    available_bytes: int
    context_length: int
    """The length that it was trained for."""
    context_that_fits: int
    layers: int
    gpu_layers: int
    shares: tuple[Share, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class DeviceReport:
    devices: tuple[Device, ...]
    chosen: str | None
    """The id that a model would load on. With no model it is a guess by kind."""
    reason: str
    threads: int | None = None
    threads_reason: str | None = None
    cache_writable: bool | None = None
    plan: Plan | None = None


_Record = TypeVar("_Record", Device, Share, Plan, DeviceReport)


def _record(kind: type[_Record], values: dict[str, Any], **parts: Any) -> _Record:
    known = {field.name for field in dataclasses.fields(kind)}
    return kind(**{name: value for name, value in values.items() if name in known} | parts)


def devices(model: StrPath | None = None, *, quick: bool = False, **options: Unpack[ModelOptions]) -> DeviceReport:
    """Every device, whether it is usable and why, and the one that would be chosen under `options`.

    With a model it adds the plan, for which it checks and times the devices as a first load would. With `quick` it
    reads no weight, and takes a GPU that it knows nothing against to be right and fast.
    """
    raw, relay = c_model_options(options)
    path = None if model is None else model_path(model, to_run=True)
    report = relay.run(lambda: json_from(library().sf_plan if quick else library().sf_devices, path, raw))
    plan = report.get("plan")
    return _record(
        DeviceReport,
        report,
        devices=tuple(_record(Device, each, features=tuple(each.get("features", ()))) for each in report["devices"]),
        plan=plan and _record(Plan, plan, shares=tuple(_record(Share, share) for share in plan["shares"])),
    )


def has_gpu(**options: Unpack[ModelOptions]) -> bool:
    """Whether `options` lead to a GPU that starts, and did not fail on the last model."""
    raw, relay = c_model_options(options)
    answer = c_int32()
    relay.run(lambda: library().sf_has_gpu(raw, byref(answer)))
    return bool(answer.value)


def forget_devices(*, cache_dir: StrPath | None = None) -> None:
    """Forgets what has been learnt about this machine's devices, so that each gets a new chance."""
    raw, relay = c_model_options({"cache_dir": cache_dir})
    relay.run(lambda: library().sf_forget_devices(raw))
