"""Speech to text, with Whisper."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Generator
from ctypes import POINTER, byref
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, TypedDict

from . import _abi
from ._audio import c_audio
from ._bundle import library
from ._errors import ArgumentError
from ._events import Event, EventCallback, ProgressCallback
from ._handles import Handle, Resource
from ._model import Model, handle_of
from ._relay import Relay
from ._values import StrPath, c_path, filled, refuse_unknown, text_of

if TYPE_CHECKING:
    from numpy.typing import ArrayLike
    from typing_extensions import Unpack

_TIMESTAMPS = {"segments": _abi.TIMESTAMPS_SEGMENTS, "words": _abi.TIMESTAMPS_WORDS, "none": _abi.TIMESTAMPS_NONE}


class TranscriberOptions(TypedDict, total=False):
    """The keywords of `transcribe` and Transcriber. None is the default. docs/speech.md says how they work together."""

    language: str | None
    """A code such as "de", or an English name. By default it is detected."""
    prompt: str | None
    """Text that is taken to come before the recording, for its names and its style."""
    translate: bool | None
    """Into English."""
    timestamps: Literal["segments", "words", "none"] | None
    max_segment_length: int | None
    """In characters."""
    beam_size: int | None
    best_of: int | None
    temperature: float | None
    temperature_step: float | None
    compression_threshold: float | None
    log_probability_threshold: float | None
    no_speech_threshold: float | None
    hear_silence: bool | None
    independent_windows: bool | None
    keep_annotations: bool | None
    seed: int | None
    on_event: EventCallback | None
    on_progress: ProgressCallback | None
    """Gets the milliseconds that have been transcribed, and those that are known of."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Word:
    start: float
    end: float
    text: str
    """With the space before it and the punctuation around it."""
    probability: float


@dataclass(frozen=True, slots=True, kw_only=True)
class Segment:
    start: float
    """In seconds from the start of the recording."""
    end: float
    text: str
    """With the space before it, so that the segments add up to the transcript."""
    words: tuple[Word, ...]
    """With timestamps="words"."""
    mean_log_probability: float
    no_speech_probability: float
    temperature: float

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True, slots=True, kw_only=True)
class TranscriberInfo:
    language: str | None
    """Its code, once there has been speech."""
    language_probability: float
    device: str
    """Where the last step ran."""
    audio_seconds: float
    windows: int
    encoder_seconds: float
    decoder_seconds: float


@dataclass(frozen=True, slots=True, kw_only=True)
class Transcript:
    text: str
    segments: tuple[Segment, ...] = field(repr=False)
    language: str | None
    language_probability: float
    device: str
    audio_seconds: float
    events: tuple[Event, ...]
    """Look here for "audio_damaged": a file that is only partly readable gives what is there."""

    def __str__(self) -> str:
        return self.text


def _segment_of(raw: _abi.Segment) -> Segment:
    words = (pointer.contents for pointer in raw.words[: raw.word_count])
    return Segment(
        start=raw.start,
        end=raw.end,
        text=text_of(raw.text),
        words=tuple(Word(start=w.start, end=w.end, text=text_of(w.text), probability=w.probability) for w in words),
        mean_log_probability=raw.mean_log_probability,
        no_speech_probability=raw.no_speech_probability,
        temperature=raw.temperature,
    )


class _Watch:
    """Copies a transcriber's info at the moments when it may be asked for. A callback can hold no Handle."""

    address: int | None
    info: TranscriberInfo

    def look(self) -> None:
        pointer = POINTER(_abi.TranscriberInfo)()
        library().sf_transcriber_get_info(self.address, byref(pointer))
        raw = pointer.contents
        self.info = TranscriberInfo(
            language=text_of(raw.language) or None,
            language_probability=raw.language_probability,
            device=text_of(raw.device),
            audio_seconds=raw.audio_seconds,
            windows=raw.windows,
            encoder_seconds=raw.encoder_seconds,
            decoder_seconds=raw.decoder_seconds,
        )


class Transcriber(Resource):
    """One recording on its way to text, in memory that does not grow with its length.

    Audio is a file's path, or an array of shape (frames,) or (frames, channels) with its `sample_rate`. Floats have
    their full scale at 1; int16 and int32 use their whole range.

    It serves one thread at a time, but any may `cancel()`. Once interrupted or cancelled, it takes no more audio.
    """

    def __init__(self, model: Model, **options: Unpack[TranscriberOptions]) -> None:
        weights = handle_of(model)
        refuse_unknown(options, TranscriberOptions.__annotations__)
        plain: dict[str, Any] = dict(options)
        if (timestamps := plain.get("timestamps")) is not None:
            if timestamps not in _TIMESTAMPS:
                raise ArgumentError(f"timestamps is one of {list(_TIMESTAMPS)}, not {timestamps!r}")
            plain["timestamps"] = _TIMESTAMPS[timestamps]
        relay = self._relay = Relay(plain.pop("on_event", None), plain.pop("on_progress", None))
        watch = self._watch = _Watch()

        def post_segment(_: object, segment: Any) -> None:
            watch.look()
            relay.post(_segment_of(segment.contents))

        raw = _abi.TranscriberOptions(cancel=relay.flag, on_segment=_abi.SegmentCallback(post_segment))
        raw.on_event, raw.on_progress = relay.event_callback, relay.progress_callback
        filled(raw, plain)
        handle = Handle(library().sf_transcriber_free, relay, raw)
        relay.run(lambda: library().sf_transcriber_create(weights, raw, byref(handle)))
        watch.address = handle.value
        watch.look()
        self._open_handle = handle

    def stream(
        self, audio: StrPath | ArrayLike, /, *, sample_rate: int | None = None
    ) -> Generator[Segment, None, None]:
        """Transcribes all of `audio`, and yields each segment once it is final. Closing it early cancels the rest."""
        return self._segments(_pushing(audio, sample_rate), library().sf_transcriber_flush)

    def push(self, audio: StrPath | ArrayLike, /, *, sample_rate: int | None = None) -> list[Segment]:
        """Adds audio as it is recorded, and returns the segments of each window of 30 seconds that it fills."""
        return list(self._segments(_pushing(audio, sample_rate)))

    def flush(self) -> list[Segment]:
        """Transcribes all that waits. Call it at the end, and at any pause after which you want the text at once."""
        return list(self._segments(library().sf_transcriber_flush))

    @property
    def info(self) -> TranscriberInfo:
        """As of the latest segment or the end of the latest call. Any thread may read it."""
        return self._watch.info

    def cancel(self) -> None:
        """Stops it for good, from any thread. The call under way raises CancelledError."""
        self._relay.cancel()

    def close(self) -> None:
        """Stops any work, and gives back its memory. Audio that has not been flushed is lost."""
        super().close()
        self.cancel()

    def _segments(self, *steps: Callable[[Handle], None]) -> Generator[Segment, None, None]:
        handle = self._handle
        with self._relay.turn():
            for step in steps:
                yield from self._relay.results(functools.partial(step, handle))
                self._watch.look()


def _pushing(audio: StrPath | ArrayLike, sample_rate: int | None) -> Callable[[Handle], None]:
    if not isinstance(audio, str | os.PathLike):
        samples = c_audio(audio, sample_rate)
        return lambda handle: library().sf_transcriber_push(handle, samples)
    if sample_rate is not None:
        raise TypeError("sample_rate is for arrays; a file states its own")
    path = c_path(audio)
    return lambda handle: library().sf_transcriber_push_file(handle, path)


def transcribe(
    model: Model,
    audio: StrPath | ArrayLike,
    /,
    *,
    sample_rate: int | None = None,
    **options: Unpack[TranscriberOptions],
) -> Transcript:
    """The text of a whole recording: an audio or video file, or an array of samples as Transcriber describes."""
    with Transcriber(model, **options) as transcriber:
        segments = tuple(transcriber.stream(audio, sample_rate=sample_rate))
        info = transcriber.info
        return Transcript(
            text="".join(segment.text for segment in segments).strip(),
            segments=segments,
            language=info.language,
            language_probability=info.language_probability,
            device=info.device,
            audio_seconds=info.audio_seconds,
            events=transcriber._relay.take_events(),
        )
