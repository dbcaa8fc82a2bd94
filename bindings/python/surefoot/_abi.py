"""surefoot.h and speech.h, declared for ctypes. tests/python/test_declarations.py holds these to the headers."""

import ctypes
from ctypes import (
    CFUNCTYPE,
    POINTER,
    c_char_p,
    c_double,
    c_float,
    c_int32,
    c_int64,
    c_size_t,
    c_uint32,
    c_uint64,
    c_void_p,
)
from pathlib import Path
from typing import Any, ClassVar

from ._errors import BY_STATUS, Error

DEFAULT = -1
TOKENIZE_ADD_BOS, TOKENIZE_PARSE_SPECIAL = 1, 2
TOOL_CHOICE_AUTO, TOOL_CHOICE_NONE, TOOL_CHOICE_REQUIRED = 0, 1, 2
SAMPLES_F32, SAMPLES_S16, SAMPLES_S32 = 0, 1, 2
TIMESTAMPS_SEGMENTS, TIMESTAMPS_WORDS, TIMESTAMPS_NONE = 0, 1, 2


class Struct(ctypes.Structure):
    """It begins with its size, and starts as its SF_..._INIT does."""

    defaults: ClassVar[dict[str, float]] = {}

    def __init__(self, **fields: object) -> None:
        super().__init__(ctypes.sizeof(self), **(self.defaults | fields))


def _fields(**types: Any) -> list[tuple[str, Any]]:
    return [("size", c_size_t), *types.items()]


class Event(Struct):
    _fields_ = _fields(kind=c_char_p, code=c_char_p, device=c_char_p, reason=c_char_p)


ProgressCallback = CFUNCTYPE(None, c_void_p, c_uint64, c_uint64)
EventCallback = CFUNCTYPE(None, c_void_p, POINTER(Event))


class ModelOptions(Struct):
    _fields_ = _fields(
        device=c_char_p,
        strict=c_int32,
        gpu_layers=c_int32,
        in_process=c_int32,
        threads=c_int32,
        numa=c_char_p,
        cache_dir=c_char_p,
        quantize=c_char_p,
        kv_cache=c_char_p,
        context_length=c_size_t,
        memory=c_uint64,
        gpu_memory=c_uint64,
        profile=c_int32,
        cancel=c_void_p,
        on_progress=ProgressCallback,
        on_event=EventCallback,
        user_data=c_void_p,
    )
    defaults = {"gpu_layers": DEFAULT, "in_process": DEFAULT}


class ModelInfo(Struct):
    _fields_ = _fields(
        name=c_char_p,
        device=c_char_p,
        reason=c_char_p,
        weight_bytes=c_uint64,
        context_length=c_uint32,
        logit_count=c_uint32,
        threads=c_uint32,
        layers=c_uint32,
        gpu_layers=c_uint32,
        transcribes=c_int32,
    )


class SessionOptions(Struct):
    _fields_ = _fields(
        system_prompt=c_char_p,
        chat_template=c_char_p,
        context_length=c_size_t,
        on_event=EventCallback,
        user_data=c_void_p,
        draft=c_int32,
        draft_model=c_void_p,
        keep_all_turns=c_int32,
        isolated=c_int32,
    )
    defaults = {"draft": DEFAULT}


class Tool(Struct):
    _fields_ = _fields(name=c_char_p, description=c_char_p, parameters=c_char_p)


class ToolCall(Struct):
    _fields_ = _fields(id=c_char_p, name=c_char_p, arguments=c_char_p)


class LogitBias(ctypes.Structure):
    _fields_ = [("token", c_int32), ("bias", c_float)]


class ReplyOptions(Struct):
    _fields_ = _fields(
        max_tokens=c_int32,
        top_k=c_int32,
        temperature=c_float,
        top_p=c_float,
        min_p=c_float,
        repetition_penalty=c_float,
        repetition_window=c_int32,
        ignore_stop_tokens=c_int32,
        think=c_int32,
        seed=c_int64,
        stop=POINTER(c_char_p),
        stop_count=c_size_t,
        cancel=c_void_p,
        on_progress=ProgressCallback,
        user_data=c_void_p,
        presence_penalty=c_float,
        frequency_penalty=c_float,
        logit_biases=POINTER(LogitBias),
        logit_bias_count=c_size_t,
        log_probabilities=c_int32,
        alternatives=c_int32,
        json_schema=c_char_p,
        tools=POINTER(POINTER(Tool)),
        tool_count=c_size_t,
        required_tool=c_char_p,
        tool_choice=c_int32,
        max_tool_calls=c_int32,
    )
    defaults = {
        "max_tokens": DEFAULT,
        "top_k": DEFAULT,
        "temperature": DEFAULT,
        "top_p": DEFAULT,
        "min_p": DEFAULT,
        "repetition_penalty": DEFAULT,
        "repetition_window": DEFAULT,
        "think": DEFAULT,
        "seed": DEFAULT,
    }


class Message(Struct):
    _fields_ = _fields(
        role=c_char_p,
        text=c_char_p,
        tool_calls=POINTER(POINTER(ToolCall)),
        tool_call_count=c_size_t,
        tool_call_id=c_char_p,
        thinking=c_char_p,
    )


class Score(Struct):
    """Its fields follow, since one points to others of its kind."""


Score._fields_ = _fields(
    token=c_int32,
    log_probability=c_float,
    bytes=c_void_p,
    length=c_size_t,
    alternatives=POINTER(POINTER(Score)),
    alternative_count=c_size_t,
)


# A text that comes with its length may hold NULs, at which c_char_p would end it.
class Chunk(Struct):
    _fields_ = _fields(
        text=c_void_p,
        length=c_size_t,
        thinking=c_void_p,
        thinking_length=c_size_t,
        tool_calls=POINTER(POINTER(ToolCall)),
        tool_call_count=c_size_t,
        scores=POINTER(POINTER(Score)),
        score_count=c_size_t,
    )


class Reply(Struct):
    _fields_ = _fields(
        text=c_void_p,
        length=c_size_t,
        thinking=c_void_p,
        thinking_length=c_size_t,
        finish_reason=c_char_p,
        device=c_char_p,
        prompt_tokens=POINTER(c_int32),
        prompt_token_count=c_size_t,
        reused_token_count=c_size_t,
        tokens=POINTER(c_int32),
        token_count=c_size_t,
        seed=c_int64,
        prompt_seconds=c_double,
        generation_seconds=c_double,
        drafted_token_count=c_size_t,
        accepted_token_count=c_size_t,
        tool_calls=POINTER(POINTER(ToolCall)),
        tool_call_count=c_size_t,
        scores=POINTER(POINTER(Score)),
        score_count=c_size_t,
    )


class Audio(Struct):
    _fields_ = _fields(
        samples=c_void_p, frames=c_size_t, sample_rate=c_uint32, channels=c_uint32, format=c_int32, reserved=c_int32
    )
    defaults = {"sample_rate": 16000, "channels": 1}


class Word(Struct):
    _fields_ = _fields(start=c_double, end=c_double, text=c_char_p, probability=c_double)


class Segment(Struct):
    _fields_ = _fields(
        start=c_double,
        end=c_double,
        text=c_char_p,
        words=POINTER(POINTER(Word)),
        word_count=c_size_t,
        mean_log_probability=c_double,
        no_speech_probability=c_double,
        temperature=c_double,
    )


SegmentCallback = CFUNCTYPE(None, c_void_p, POINTER(Segment))


class TranscriberOptions(Struct):
    _fields_ = _fields(
        language=c_char_p,
        prompt=c_char_p,
        translate=c_int32,
        timestamps=c_int32,
        beam_size=c_int32,
        best_of=c_int32,
        temperature=c_float,
        temperature_step=c_float,
        compression_threshold=c_float,
        log_probability_threshold=c_float,
        no_speech_threshold=c_float,
        hear_silence=c_int32,
        independent_windows=c_int32,
        keep_annotations=c_int32,
        max_segment_length=c_int32,
        seed=c_int64,
        cancel=c_void_p,
        on_segment=SegmentCallback,
        on_progress=ProgressCallback,
        on_event=EventCallback,
        user_data=c_void_p,
    )
    defaults = {
        "beam_size": 1,
        "best_of": 5,
        "temperature_step": 0.2,
        "compression_threshold": 2.4,
        "log_probability_threshold": -1.0,
        "no_speech_threshold": 0.6,
    }


class TranscriberInfo(Struct):
    _fields_ = _fields(
        language=c_char_p,
        language_probability=c_double,
        device=c_char_p,
        audio_seconds=c_double,
        windows=c_uint64,
        encoder_seconds=c_double,
        decoder_seconds=c_double,
    )


class AudioFileOptions(Struct):
    _fields_ = _fields(cancel=c_void_p)


_STATUS = c_int32
_OUT = POINTER(c_void_p)
_TOKENS = POINTER(c_int32)

# The result, and then the parameters.
FUNCTIONS: dict[str, tuple[Any, ...]] = {
    "sf_last_error": (c_char_p,),
    "sf_version": (c_char_p,),
    "sf_free": (None, c_void_p),
    "sf_cancel_create": (_STATUS, _OUT),
    "sf_cancel_raise": (None, c_void_p),
    "sf_cancel_reset": (None, c_void_p),
    "sf_cancel_free": (None, c_void_p),
    "sf_model_load": (_STATUS, c_char_p, POINTER(ModelOptions), _OUT),
    "sf_model_get_info": (_STATUS, c_void_p, POINTER(POINTER(ModelInfo))),
    "sf_model_get_profile": (_STATUS, c_void_p, _OUT),
    "sf_model_get_timeline": (_STATUS, c_void_p, _OUT),
    "sf_model_get_tokenizer": (_STATUS, c_void_p, _OUT),
    "sf_model_free": (None, c_void_p),
    "sf_inspect": (_STATUS, c_char_p, _OUT),
    "sf_devices": (_STATUS, c_char_p, POINTER(ModelOptions), _OUT),
    "sf_plan": (_STATUS, c_char_p, POINTER(ModelOptions), _OUT),
    "sf_has_gpu": (_STATUS, POINTER(ModelOptions), POINTER(c_int32)),
    "sf_forget_devices": (_STATUS, POINTER(ModelOptions)),
    "sf_tokenizer_load": (_STATUS, c_char_p, _OUT),
    "sf_tokenize": (_STATUS, c_void_p, c_char_p, c_size_t, c_uint32, _OUT, POINTER(c_size_t)),
    "sf_detokenize": (_STATUS, c_void_p, _TOKENS, c_size_t, _OUT, POINTER(c_size_t)),
    "sf_tokenizer_free": (None, c_void_p),
    "sf_session_create": (_STATUS, c_void_p, POINTER(SessionOptions), _OUT),
    "sf_session_append": (_STATUS, c_void_p, POINTER(Message)),
    "sf_session_send": (_STATUS, c_void_p, c_char_p, POINTER(ReplyOptions)),
    "sf_session_complete": (_STATUS, c_void_p, _TOKENS, c_size_t, POINTER(ReplyOptions)),
    "sf_session_next": (_STATUS, c_void_p, POINTER(POINTER(Chunk))),
    "sf_session_stop": (_STATUS, c_void_p),
    "sf_session_get_reply": (_STATUS, c_void_p, POINTER(POINTER(Reply))),
    "sf_session_evaluate": (_STATUS, c_void_p, _TOKENS, c_size_t, POINTER(ReplyOptions), c_void_p, c_size_t),
    "sf_session_clear": (_STATUS, c_void_p),
    "sf_session_free": (None, c_void_p),
    "sf_transcriber_create": (_STATUS, c_void_p, POINTER(TranscriberOptions), _OUT),
    "sf_transcriber_push": (_STATUS, c_void_p, POINTER(Audio)),
    "sf_transcriber_push_file": (_STATUS, c_void_p, c_char_p),
    "sf_transcriber_flush": (_STATUS, c_void_p),
    "sf_transcriber_get_info": (_STATUS, c_void_p, POINTER(POINTER(TranscriberInfo))),
    "sf_transcriber_free": (None, c_void_p),
    "sf_audio_file_open": (_STATUS, c_char_p, POINTER(AudioFileOptions), _OUT),
    "sf_audio_file_read": (_STATUS, c_void_p, POINTER(POINTER(Audio))),
    "sf_audio_file_free": (None, c_void_p),
}


def load(path: Path) -> ctypes.CDLL:
    """Its functions release the GIL, and raise an exception in place of returning a status."""
    library = ctypes.CDLL(str(path))

    def check(status: Any, *_: Any) -> Any:
        if status != 0:
            raise BY_STATUS.get(status, Error)(library.sf_last_error().decode(errors="replace"))

    for name, (result, *parameters) in FUNCTIONS.items():
        function = getattr(library, name)
        function.restype, function.argtypes = result, parameters
        if result is _STATUS:
            function.errcheck = check
    return library
