"""The few calls of the C ABI that the oracles need, through ctypes."""

import ctypes
import json
import platform
from contextlib import ExitStack
from ctypes import POINTER, byref, c_char_p, c_int32, c_size_t, c_void_p
from pathlib import Path

import numpy as np
import pytest
from surefoot._abi import ModelInfo, ModelOptions

X86_TIERS = ["cpu:baseline", "cpu:avx2", "cpu:avxvnni", "cpu:avx512"]
CPU_TIERS = ["cpu:baseline", "cpu:dotprod", "cpu:i8mm"] if platform.machine() == "aarch64" else X86_TIERS
DEVICES = ["reference", *CPU_TIERS]


class Library:
    def __init__(self, build_dir: Path):
        self.c = ctypes.CDLL(str(build_dir / "lib/libsurefoot.so"))
        self.c.sf_last_error.restype = c_char_p

    def check(self, status):
        assert status == 0, self.c.sf_last_error().decode()

    def require(self, device):
        """Skips the test if this processor cannot run `device`. Every processor can run the first two."""
        if device in DEVICES[:2]:
            return
        text = c_char_p()
        self.check(self.c.sf_devices(None, None, byref(text)))
        verdicts = {entry["id"]: entry for entry in json.loads(text.value)["devices"]}
        self.c.sf_free(text)
        verdict = verdicts.get(device, {"usable": False, "reason": "not built for this architecture"})
        if not verdict["usable"]:
            pytest.skip(f"{device}: {verdict['reason']}")

    def logits(self, path, device, tokens, one_by_one, quantize=None):
        """A row of logits for each token. All but the last `one_by_one` are evaluated together, as a prompt is."""
        self.require(device)
        options = ModelOptions(device=device.encode(), quantize=quantize and quantize.encode(), strict=1)
        model, session, info = c_void_p(), c_void_p(), POINTER(ModelInfo)()
        with ExitStack() as cleanup:
            cleanup.callback(self.c.sf_model_free, model)
            cleanup.callback(self.c.sf_session_free, session)
            self.check(self.c.sf_model_load(bytes(path), byref(options), byref(model)))
            self.check(self.c.sf_model_get_info(model, byref(info)))
            assert info.contents.device.decode() == device
            self.check(self.c.sf_session_create(model, None, byref(session)))

            ids = (c_int32 * len(tokens))(*tokens)
            logits = np.full((len(tokens), info.contents.logit_count), np.nan, np.float32)
            done = 0
            for end in range(len(tokens) - one_by_one, len(tokens) + 1):
                rows = c_void_p(logits[done:].ctypes.data), c_size_t(logits[done:end].size)
                self.check(self.c.sf_session_evaluate(session, ids, c_size_t(end), None, *rows))
                done = end
            return logits
