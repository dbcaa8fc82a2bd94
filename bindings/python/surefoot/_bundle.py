"""The binaries that the package holds, which `cmake --install` puts in the folder `bundle`."""

import ctypes
import functools
import sys
from pathlib import Path

from . import _abi

_FOLDER = Path(__file__).absolute().with_name("bundle")
LIBRARY = _FOLDER / ("surefoot.dll" if sys.platform == "win32" else "libsurefoot.so.1")
PROGRAM = _FOLDER / ("surefoot.exe" if sys.platform == "win32" else "surefoot")


@functools.cache
def library() -> ctypes.CDLL:
    return _abi.load(LIBRARY)
