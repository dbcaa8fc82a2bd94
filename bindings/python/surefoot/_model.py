"""Loading and describing models."""

from __future__ import annotations

from ctypes import POINTER, byref
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, TypedDict

from . import _abi
from ._bundle import library
from ._download import model_path
from ._events import Event, EventCallback, ProgressCallback
from ._handles import Handle, Resource, json_from
from ._relay import Relay
from ._tokenizer import Tokenizer
from ._values import StrPath, c_path, filled, refuse_unknown, text_of

if TYPE_CHECKING:
    from typing_extensions import Unpack


class ModelOptions(TypedDict, total=False):
    """The keywords of Model and of the questions about devices. None is the default."""

    device: str | None
    """An order of preference such as "vulkan,cpu:avx2". The default is SUREFOOT_DEVICE, or else "auto"."""
    strict: bool | None
    """Raise DeviceError rather than fall back to a device that `device` does not name."""
    quantize: Literal["q8_0", "q4_0", "none"] | None
    """Converts float weights as they load. The default is "q8_0" for Whisper, and otherwise "none"."""
    kv_cache: Literal["f16", "q8_0"] | None
    context_length: int | None
    """That of sessions which set none. The default is the model's own."""
    threads: int | None
    """The default is one for each physical core."""
    gpu_layers: int | None
    """How many layers run on a GPU. The default is as many as fit."""
    gpu_memory: int | None
    """The most bytes to take on a GPU."""
    memory: int | None
    """The most bytes of the host's memory to take."""
    numa: str | None
    """One of "auto", "system", "interleave" and "node:N"."""
    in_process: bool | None
    """Whether GPU drivers run in this process. By default they do only where no worker may start."""
    cache_dir: StrPath | None
    """The folder for what is learnt about devices."""
    profile: bool | None
    """Time every op, for `Model.profile()` and `Model.timeline()`."""
    on_event: EventCallback | None
    on_progress: ProgressCallback | None
    """Gets the bytes of weights so far, and in all. Raise an exception in it to stop."""


def c_model_options(options: ModelOptions) -> tuple[_abi.ModelOptions, Relay]:
    refuse_unknown(options, ModelOptions.__annotations__)
    plain: dict[str, Any] = dict(options)
    relay = Relay(plain.pop("on_event", None), plain.pop("on_progress", None))
    raw = _abi.ModelOptions(cancel=relay.flag, on_event=relay.event_callback, on_progress=relay.progress_callback)
    if (cache_dir := plain.pop("cache_dir", None)) is not None:
        raw.cache_dir = c_path(cache_dir)
    return filled(raw, plain), relay


@dataclass(frozen=True, slots=True, kw_only=True)
class ModelInfo:
    name: str
    device: str
    """Such as "cpu:avx2", or for a split "vulkan:0+cpu:avx2"."""
    reason: str
    """Why it is there, for a person."""
    weight_bytes: int
    context_length: int
    """The length that it was trained for."""
    logit_count: int
    threads: int
    layers: int
    gpu_layers: int
    transcribes: bool
    """True for Whisper, which takes a Transcriber and no Session."""


class Model(Resource):
    """A language model or Whisper, loaded on the fastest device that gives right answers.

    `model` is a file, a folder, or as a str a Hugging Face name. Any number of threads may use it at once.
    """

    events: tuple[Event, ...]
    """Which device was chosen as it loaded, and why the others were passed over."""
    tokenizer: Tokenizer

    def __init__(self, model: StrPath, **options: Unpack[ModelOptions]) -> None:
        raw, relay = c_model_options(options)
        path = model_path(model, to_run=True)
        handle = Handle(library().sf_model_free)
        relay.run(lambda: library().sf_model_load(path, raw, byref(handle)))
        self._open_handle = handle
        self.events = relay.take_events()
        self.tokenizer = Tokenizer._of(handle)

    @property
    def info(self) -> ModelInfo:
        """As it is now: a failover changes the device."""
        handle, pointer = self._handle, POINTER(_abi.ModelInfo)()
        library().sf_model_get_info(handle, byref(pointer))
        raw = pointer.contents
        return ModelInfo(
            name=text_of(raw.name),
            device=text_of(raw.device),
            reason=text_of(raw.reason),
            weight_bytes=raw.weight_bytes,
            context_length=raw.context_length,
            logit_count=raw.logit_count,
            threads=raw.threads,
            layers=raw.layers,
            gpu_layers=raw.gpu_layers,
            transcribes=bool(raw.transcribes),
        )

    def profile(self) -> dict[str, Any]:
        """What its GPU was asked to do and, with the option `profile`, each op's time: see docs/api.md."""
        return json_from(library().sf_model_get_profile, self._handle)

    def timeline(self) -> dict[str, Any]:
        """The kernels that were timed, in Chrome's Trace Event Format."""
        return json_from(library().sf_model_get_timeline, self._handle)

    def __repr__(self) -> str:
        if self._open_handle is None:
            return "<surefoot.Model, closed>"
        info = self.info
        return f"<surefoot.Model {info.name!r} on {info.device}>"


def handle_of(model: Model) -> Handle:
    if not isinstance(model, Model):
        raise TypeError(f"a surefoot.Model is needed, not {type(model).__name__}")
    return model._handle


def inspect(model: StrPath) -> dict[str, Any]:
    """Describes a model from its headers, even one that cannot run. docs/models.md lists the keys."""
    return json_from(library().sf_inspect, model_path(model))
