"""Each stage of whisper-tiny against transformers in fp32: features, encoder output, logits and suppressed tokens.

The unit of error is as in test_logits.py: what rounding keys and values to F16 does to transformers' own results.
"""

from contextlib import ExitStack
from ctypes import byref, c_int32, c_size_t, c_void_p

import numpy as np
import pytest
import torch
import transformers
from c_abi import CPU_TIERS
from program import Program
from surefoot._abi import Audio, ModelOptions
from test_logits import UNITS
from whisper_oracle import RATE, Whisper, folder_of, samples_of

TEXT = "<|startoftranscript|><|en|><|transcribe|><|notimestamps|> And so my fellow Americans, ask not what your country"


@pytest.fixture
def stage(build_dir, tmp_path):
    def run(*arguments, samples=None):
        if samples is not None:
            samples.tofile(tmp_path / "samples")
            arguments = (*arguments, "samples")
        Program(build_dir / "bin/whisper_stages", tmp_path)(*arguments, "result")
        return np.fromfile(tmp_path / "result", np.float32)

    return run


@pytest.fixture(scope="module")
def jfk(data_dir):
    return samples_of(data_dir / "speech/jfk/jfk.wav")


def root_mean_square(values):
    return np.sqrt(np.mean(np.square(values)))


class Expected:
    def __init__(self, samples):
        whisper = Whisper("tiny")
        self.tokens = whisper.processor.tokenizer.encode(TEXT, add_special_tokens=False)
        self.results = {}
        for attention in ("sdpa", "f16_cache"):
            whisper.model.set_attn_implementation(attention)
            with torch.no_grad():
                output = whisper.model(**whisper.inputs([samples]), decoder_input_ids=torch.tensor([self.tokens]))
            self.results[attention] = {"encoder": output.encoder_last_hidden_state[0], "logits": output.logits[0]}

    def check(self, name, ours):
        exact, rounded = (results[name].numpy() for results in self.results.values())
        assert 0 < UNITS * root_mean_square(rounded - exact) < 0.01 * exact.std(), "the tolerance means nothing"
        # A few of the encoder's frames magnify any rounding, so the largest error alone would say little of the rest.
        for norm in (root_mean_square, lambda errors: np.abs(errors).max()):
            unit, error = norm(rounded - exact), norm(ours.reshape(exact.shape) - exact)
            print(f"{name}: {error:.2g} is {error / unit:.2f} units; the values' deviation is {exact.std():.2g}")
            assert error <= UNITS * unit


@pytest.fixture(scope="module")
def expected(jfk):
    return Expected(jfk)


@pytest.mark.parametrize("bands", [80, 128])
@pytest.mark.parametrize("clip", ["jfk/jfk.wav", "long/librivox-en.mp3"])
def test_features(stage, data_dir, clip, bands):
    samples = samples_of(data_dir / "speech" / clip)[: 30 * RATE]
    theirs = transformers.WhisperFeatureExtractor(bands)(samples, sampling_rate=RATE).input_features[0].T
    error = np.abs(stage("features", bands, samples=samples).reshape(theirs.shape) - theirs).max()
    print(f"{error:.2g}")
    # Each transform errs by about 2^-24 of the loudest amplitude, which is 10^4 times the faintest that is kept. A
    # feature is half the decimal logarithm of an amplitude.
    assert error <= 2 * 2**-24 * 1e4 / (2 * np.log(10))


@pytest.mark.parametrize("device", CPU_TIERS)
def test_encoder_output(library, stage, jfk, expected, device):
    library.require(device)
    expected.check("encoder", stage("encode", folder_of("tiny"), device, samples=jfk))


@pytest.mark.parametrize("device", CPU_TIERS)
def test_logits(library, jfk, expected, device):
    """The last four tokens are evaluated one by one, as in a search."""
    library.require(device)
    c, count = library.c, len(expected.tokens)
    options = ModelOptions(device=device.encode(), quantize=b"none", strict=1)
    model, transcriber = c_void_p(), c_void_p()
    logits = np.full(expected.results["sdpa"]["logits"].shape, np.nan, np.float32)
    with ExitStack() as cleanup:
        cleanup.callback(c.sf_model_free, model)
        cleanup.callback(c.sf_transcriber_free, transcriber)
        library.check(c.sf_model_load(bytes(folder_of("tiny")), byref(options), byref(model)))
        library.check(c.sf_transcriber_create(model, None, byref(transcriber)))
        audio = Audio(samples=jfk.ctypes.data, frames=len(jfk), sample_rate=RATE)
        library.check(c.sf_transcriber_push(transcriber, byref(audio)))
        ids, done = (c_int32 * count)(*expected.tokens), 0
        for end in range(count - 4, count + 1):
            rows = c_void_p(logits[done:].ctypes.data), c_size_t(logits[done:end].size)
            library.check(c.sf_transcriber_evaluate(transcriber, ids, c_size_t(end), *rows))
            done = end
    expected.check("logits", logits)


@pytest.mark.parametrize("size", ["tiny", "base", "small"])
def test_suppressed_tokens(stage, size):
    """Of the special tokens we allow only the end, which is fewer than they do."""
    config = transformers.GenerationConfig.from_pretrained(folder_of(size))
    ours = np.flatnonzero(stage("suppress", folder_of(size))).tolist()
    text = [token for token in config.suppress_tokens if token <= config.eos_token_id]
    assert ours == [*sorted(text), *range(config.eos_token_id + 1, 51865)]
