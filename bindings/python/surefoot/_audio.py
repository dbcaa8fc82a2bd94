"""Audio as NumPy's arrays. NumPy is imported late: that is slow, and the command line has no use for it."""

from __future__ import annotations

import ctypes
from ctypes import POINTER, byref
from typing import TYPE_CHECKING

from . import _abi
from ._bundle import library
from ._errors import ArgumentError, UnsupportedError
from ._handles import Handle
from ._relay import Relay
from ._values import StrPath, c_path, filled

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import ArrayLike, NDArray

_MOST_CHANNELS = 256


def c_audio(samples: ArrayLike, sample_rate: int | None) -> _abi.Audio:
    """It keeps the samples alive, and copies them only if their type or their layout is not one of the library's."""
    import numpy as np

    array = np.asarray(samples)
    formats = {"i2": _abi.SAMPLES_S16, "i4": _abi.SAMPLES_S32, "f4": _abi.SAMPLES_F32}
    kind = "f4" if array.dtype.kind == "f" else array.dtype.str[1:]
    if kind not in formats:
        given = array.dtype if array.ndim else type(samples).__name__
        raise TypeError(f"audio must be a path, or an array of floats, int16 or int32, not {given}")
    if array.ndim not in (1, 2) or array.shape[1:] > (_MOST_CHANNELS,):
        hint = "; transpose it" if array.ndim == 2 else ""
        raise ArgumentError(f"audio has the shape (frames,) or (frames, channels), not {array.shape}{hint}")
    if sample_rate is None:
        raise TypeError("an array of samples needs its sample_rate")
    array = np.require(array, kind, ["C_CONTIGUOUS", "ALIGNED"])
    channels = array.shape[1] if array.ndim == 2 else 1
    raw = _abi.Audio(samples=array.ctypes.data, frames=len(array), channels=channels, format=formats[kind])
    raw.owner = array
    return filled(raw, {"sample_rate": sample_rate})


def read_audio(path: StrPath) -> tuple[NDArray[np.float32], int]:
    """All the samples of an audio or video file, of shape (frames, channels), and their rate."""
    import numpy as np

    name, relay = c_path(path), Relay()

    def read() -> tuple[NDArray[np.float32], int]:
        file, pointer = Handle(library().sf_audio_file_free), POINTER(_abi.Audio)()
        library().sf_audio_file_open(name, _abi.AudioFileOptions(cancel=relay.flag), byref(file))
        data, layouts = bytearray(), set()
        while library().sf_audio_file_read(file, byref(pointer)) or pointer:
            block = pointer.contents
            data += ctypes.string_at(block.samples, 4 * block.frames * block.channels)
            layouts.add((block.channels, block.sample_rate))
        if len(layouts) != 1:
            raise UnsupportedError(f"{path} changes its rate or its channels part-way, so no one array can hold it")
        channels, rate = layouts.pop()
        return np.frombuffer(data, np.float32).reshape(-1, channels), rate

    return relay.run(read)
