"""An app on the C ABI, with signal handlers and a child of its own: host_app.py BUILD MODEL DEVICE. It prints JSON.

An event there is its kind, code, device and reason, and the text that had come by then.
"""

import ctypes
import json
import os
import signal
import subprocess
import sys
from ctypes import POINTER, byref, c_char_p, c_int32, c_size_t, c_void_p
from pathlib import Path

OnEvent = ctypes.CFUNCTYPE(None, c_void_p, POINTER(c_char_p * 5))


class ModelOptions(ctypes.Structure):
    _fields_ = [
        ("size", c_size_t),
        ("device", c_char_p),
        ("quantize", c_char_p),
        ("threads_and_strict", c_int32 * 2),
        ("cancel_and_progress", c_void_p * 2),
        ("on_event", OnEvent),
        ("user_data", c_void_p),
    ]


class SessionOptions(ctypes.Structure):
    _fields_ = [
        ("size", c_size_t),
        ("unused", c_void_p * 3),
        ("on_event", OnEvent),
        ("user_data", c_void_p),
        ("draft", ctypes.c_int32),
        ("draft_model", c_void_p),
    ]


def signal_state():
    lines = Path("/proc/self/status").read_text().splitlines()
    # glibc takes signals from 32 up for its threads.
    return [int(line.split()[1], 16) & 0x7FFFFFFF for line in lines if line.startswith(("SigBlk", "SigIgn", "SigCgt"))]


def main(build, path, device):
    library = ctypes.CDLL(f"{build}/lib/libsurefoot.so")
    library.sf_last_error.restype = c_char_p
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    child = subprocess.Popen(["/bin/sh", "-c", "exit 42"])
    handlers, descriptors = signal_state(), len(list(Path("/proc/self/fd").iterdir()))

    def check(status):
        assert status == 0, library.sf_last_error()

    events, text = [], b""
    on_event = OnEvent(
        lambda _, event: events.append([*(event.contents[i].decode() for i in range(1, 5)), text.decode()])
    )
    model, session, chunk = c_void_p(), c_void_p(), POINTER(c_char_p * 2)()
    options = ModelOptions(ctypes.sizeof(ModelOptions), device.encode(), on_event=on_event)
    check(library.sf_model_load(path.encode(), byref(options), byref(model)))
    session_options = SessionOptions(ctypes.sizeof(SessionOptions), on_event=on_event, draft=-1)
    check(library.sf_session_create(model, byref(session_options), byref(session)))
    check(library.sf_session_send(session, b"Hello", None))
    while check(library.sf_session_next(session, byref(chunk))) or chunk:
        text += chunk.contents[1]
    library.sf_session_free(session)
    library.sf_model_free(model)

    report = {"text": text.decode(), "events": events, "child_status": child.wait()}
    report["same_handlers"] = signal_state() == handlers
    report["descriptors_left"] = len(list(Path("/proc/self/fd").iterdir())) - descriptors
    report["shared_memory_left"] = Path("/proc/self/maps").read_text().count("memfd:surefoot")
    try:
        os.waitpid(-1, os.WNOHANG)
        report["children_left"] = 1
    except ChildProcessError:
        report["children_left"] = 0
    print(json.dumps(report))


if __name__ == "__main__":
    main(*sys.argv[1:])
