"""Runs language models and Whisper on the fastest device that gives right answers.

    model = surefoot.Model("HuggingFaceTB/SmolLM2-135M-Instruct")
    for chunk in surefoot.Session(model).stream("Why is the sky blue?"):
        print(chunk.text, end="", flush=True)

Every call releases the GIL, and Ctrl-C interrupts it. The guide is docs/python.md.
"""

import typing as _typing

from . import _bundle
from ._audio import read_audio
from ._devices import Device, DeviceReport, Plan, Share, devices, forget_devices, has_gpu
from ._download import download
from ._errors import (
    ArgumentError,
    CancelledError,
    ContextFullError,
    CorruptError,
    DeviceError,
    DownloadError,
    Error,
    LimitError,
    NotFoundError,
    NumericError,
    OutOfMemoryError,
    ReadError,
    TemplateError,
    UnsupportedError,
)
from ._events import Event
from ._messages import Message
from ._model import Model, ModelInfo, ModelOptions, inspect
from ._reply import Chunk, Reply, ReplyStream
from ._reply_options import ReplyOptions
from ._schemas import JsonSchema
from ._scores import Score
from ._session import Session
from ._speech import Segment, Transcriber, TranscriberInfo, TranscriberOptions, Transcript, Word, transcribe
from ._tokenizer import Tokenizer
from ._tools import Tool, ToolCall

__all__ = [
    "ArgumentError",
    "CancelledError",
    "Chunk",
    "ContextFullError",
    "CorruptError",
    "Device",
    "DeviceError",
    "DeviceReport",
    "DownloadError",
    "Error",
    "Event",
    "JsonSchema",
    "LimitError",
    "Message",
    "Model",
    "ModelInfo",
    "ModelOptions",
    "NotFoundError",
    "NumericError",
    "OutOfMemoryError",
    "Plan",
    "ReadError",
    "Reply",
    "ReplyOptions",
    "ReplyStream",
    "Score",
    "Segment",
    "Session",
    "Share",
    "TemplateError",
    "Tokenizer",
    "Tool",
    "ToolCall",
    "Transcriber",
    "TranscriberInfo",
    "TranscriberOptions",
    "Transcript",
    "UnsupportedError",
    "Word",
    "devices",
    "download",
    "forget_devices",
    "has_gpu",
    "inspect",
    "read_audio",
    "transcribe",
]

__version__: str

if not _typing.TYPE_CHECKING:

    def __getattr__(name: str) -> str:
        # Importing the package does not load the library.
        if name == "__version__":
            return _bundle.library().sf_version().decode()
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
