"""An app on the C ABI, with signal handlers and a child of its own: host_app.py BUILD MODEL DEVICE. It prints JSON.

An event there is its kind, code, device and reason, and the text that had come by then.
"""

import ctypes
import json
import os
import signal
import subprocess
import sys
from ctypes import POINTER, byref, c_void_p
from pathlib import Path

from surefoot import _abi


def signal_state():
    lines = Path("/proc/self/status").read_text().splitlines()
    # glibc takes signals from 32 up for its threads.
    return [int(line.split()[1], 16) & 0x7FFFFFFF for line in lines if line.startswith(("SigBlk", "SigIgn", "SigCgt"))]


def main(build, path, device):
    library = _abi.load(Path(build, "lib/libsurefoot.so"))
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    child = subprocess.Popen(["/bin/sh", "-c", "exit 42"])
    handlers, descriptors = signal_state(), len(list(Path("/proc/self/fd").iterdir()))

    events, text = [], b""

    @_abi.EventCallback
    def on_event(_, pointer):
        event = pointer.contents
        events.append([part.decode() for part in (event.kind, event.code, event.device, event.reason, text)])

    model, session, chunk = c_void_p(), c_void_p(), POINTER(_abi.Chunk)()
    library.sf_model_load(path.encode(), _abi.ModelOptions(device=device.encode(), on_event=on_event), byref(model))
    library.sf_session_create(model, _abi.SessionOptions(on_event=on_event), byref(session))
    library.sf_session_send(session, b"Hello", None)
    while library.sf_session_next(session, byref(chunk)) or chunk:
        text += ctypes.string_at(chunk.contents.text)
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
