"""An exception for each status of the C ABI. Where Python has one of the same meaning, it is a base too."""


class Error(Exception):
    """The base of all of Surefoot's exceptions. Its message names the cause."""

    def __init_subclass__(cls) -> None:
        if cls.__module__ == __name__:
            cls.__module__ = Error.__module__


Error.__module__ = "surefoot"  # As tracebacks show it.


class CancelledError(Error):
    """The work was stopped by `cancel()`."""


class ArgumentError(Error, ValueError):
    """A value is out of range, or a call is out of order."""


class ReadError(Error, OSError):
    """A file could not be read."""


class NotFoundError(ReadError, FileNotFoundError):
    """There is no such file or folder."""


class DownloadError(Error, OSError):
    """A model could not be had from Hugging Face."""


class CorruptError(Error):
    """A model or an audio file is cut, damaged or at odds with itself."""


class UnsupportedError(Error):
    """An intact file has an architecture, format or feature that Surefoot lacks, or a schema has such a keyword."""


class LimitError(Error):
    """The input is past one of the limits in docs/limits.md."""


class TemplateError(Error):
    """The chat template is malformed, or refused the conversation."""


class ContextFullError(Error):
    """The prompt is longer than the context."""


class OutOfMemoryError(Error, MemoryError):
    """The model or its context does not fit."""


class DeviceError(Error):
    """No allowed device can do the work, or the one in use failed."""


class NumericError(Error):
    """The model computed NaN or infinity."""


# Any other status, such as that of a bug in Surefoot, is a plain Error.
BY_STATUS: dict[int, type[Error]] = {
    1: CancelledError,
    2: ArgumentError,
    3: NotFoundError,
    4: ReadError,
    5: CorruptError,
    6: UnsupportedError,
    7: LimitError,
    8: TemplateError,
    9: ContextFullError,
    10: OutOfMemoryError,
    11: DeviceError,
    12: NumericError,
}
