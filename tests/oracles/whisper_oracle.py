"""Whisper as transformers runs it, in fp32, on audio that PyAV decodes."""

import csv
import ctypes
import functools
import hashlib
import json
from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np
import torch
import transformers
from huggingface_hub import snapshot_download

RATE = 16000
WINDOW_SECONDS = 30
BATCH = 11
# It keeps its default of prompting no window with the last. Otherwise base loops, and any transcript would beat it.
GREEDY = {"task": "transcribe", "return_timestamps": True, "temperature": 0.0}


@dataclass(frozen=True)
class Clip:
    path: Path
    language: str
    seconds: float
    text: str


def clips_in(folder):
    with (folder / "transcripts.tsv").open(encoding="utf-8") as table:
        rows = csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE)
        return [Clip(folder / row["file"], row["language"], float(row["seconds"]), row["text"]) for row in rows]


def samples_of(path):
    """The mean of the channels, at 16 kHz."""
    resampler = av.AudioResampler("fltp", rate=RATE)
    with av.open(path) as container:
        frames = [each for frame in [*container.decode(audio=0), None] for each in resampler.resample(frame)]
    return np.concatenate([frame.to_ndarray().mean(axis=0) for frame in frames])


@functools.cache
def folder_of(size):
    return Path(snapshot_download(f"openai/whisper-{size}", allow_patterns=["*.json", "*.txt", "model.safetensors"]))


def multiply_with_onednn(linear):
    """Still in fp32. PyTorch's default is MKL, whose kernels for AMD's processors are far slower."""
    weight = torch.ops.mkldnn._reorder_linear_weight(linear.weight.detach(), BATCH)
    linear.forward = lambda x: torch.ops.mkldnn._linear_pointwise(x, weight, linear.bias, "none", [], "")


def reuse_freed_memory():
    """glibc maps each large tensor afresh, and faulting its pages in can take a third of the time."""
    trim_threshold, most_mappings = -1, -4
    ctypes.CDLL(None).mallopt(trim_threshold, 2**31 - 1)
    ctypes.CDLL(None).mallopt(most_mappings, 0)


class Whisper:
    def __init__(self, size):
        self.folder = folder_of(size)
        self.processor = transformers.AutoProcessor.from_pretrained(self.folder)

    @functools.cached_property
    def model(self):
        model = transformers.WhisperForConditionalGeneration.from_pretrained(self.folder, dtype=torch.float32)
        for module in model.modules():
            if isinstance(module, torch.nn.Linear) and torch.backends.mkldnn.is_available():
                multiply_with_onednn(module)
        return model

    def inputs(self, recordings):
        is_long = max(map(len, recordings)) > WINDOW_SECONDS * RATE
        whole = {"truncation": False, "padding": "longest"} if is_long else {}
        return self.processor(recordings, sampling_rate=RATE, return_tensors="pt", return_attention_mask=True, **whole)

    def transcripts(self, clips, cache):
        """Each clip's text. They take minutes, so they are kept in the folder `cache`."""
        short = sorted((clip for clip in clips if clip.seconds <= WINDOW_SECONDS), key=lambda clip: len(clip.text))
        batches = [short[first : first + BATCH] for first in range(0, len(short), BATCH)]
        texts = {}
        for batch in [*batches, [clip for clip in clips if clip not in short]]:
            key = [transformers.__version__, av.__version__, self.folder.name, GREEDY]
            key += [(clip.language, hashlib.sha256(clip.path.read_bytes()).hexdigest()) for clip in batch]
            file = cache / f"{hashlib.sha256(json.dumps(key).encode()).hexdigest()}.json"
            if not file.exists():
                cache.mkdir(parents=True, exist_ok=True)
                file.write_text(json.dumps(self.transcribe(batch)))
            texts |= zip(batch, json.loads(file.read_text()), strict=True)
        return texts

    def transcribe(self, clips):
        reuse_freed_memory()
        inputs = self.inputs([samples_of(clip.path) for clip in clips])
        # Otherwise it goes on into the silence that pads a short clip, and may invent words there.
        once = {"force_unique_generate_call": clips[0].seconds <= WINDOW_SECONDS}
        tokens = self.model.generate(**inputs, language=[clip.language for clip in clips], **GREEDY, **once)
        return self.processor.batch_decode(tokens, skip_special_tokens=True)
