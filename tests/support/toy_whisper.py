"""Small Whisper models, as whisper.cpp's files and as Hugging Face folders, and a recording for them to hear."""

import io
import json
import struct
import wave
from dataclasses import dataclass

import numpy as np
from tiny_models import safetensors_bytes

WIDTH, HEADS, CONTEXT = 32, 1, 48
PRINTABLE = [*range(33, 127), *range(161, 173), *range(174, 256)]
SPELLING = {byte: chr(byte) for byte in PRINTABLE}
SPELLING |= {byte: chr(256 + i) for i, byte in enumerate(sorted(set(range(256)) - set(PRINTABLE)))}


def recording(seconds):
    """A WAV of beeps, which rise and fall as speech does."""
    time = np.arange(round(seconds * 16000)) / 16000
    samples = 8000 * np.sin(2 * np.pi * 440 * time) * (time % 0.5 > 0.25)
    with wave.open(buffer := io.BytesIO(), "wb") as file:
        file.setparams((1, 2, 16000, 0, "NONE", ""))
        file.writeframes(samples.astype("<i2").tobytes())
    return buffer.getvalue()


@dataclass
class Whisper:
    """Its weights are random, until it is given something to recite."""

    text_tokens: int = 300
    languages: int = 99
    mels: int = 80
    encoder_layers: int = 1
    decoder_layers: int = 1

    def __post_init__(self):
        self.pieces = [bytes([byte]) for byte in range(256)] + [b" w%d" % i for i in range(256, self.text_tokens)]
        self.first_timestamp = self.text_tokens + self.languages + 8
        self.vocabulary = self.first_timestamp + 1501
        random = np.random.default_rng(1)
        self.tensors = [(*names, random.normal(0, 0.3, shape).astype("<f4")) for *names, shape in self.layout()]

    def layout(self):
        """OpenAI's name, transformers' name and the shape of each tensor."""

        def part(ours, theirs, *shape, bias=True):
            yield f"{ours}.weight", f"model.{theirs}.weight", shape
            if bias:
                yield f"{ours}.bias", f"model.{theirs}.bias", shape[:1]

        yield from part("encoder.conv1", "encoder.conv1", WIDTH, self.mels, 3)
        yield from part("encoder.conv2", "encoder.conv2", WIDTH, WIDTH, 3)
        yield from part("encoder.ln_post", "encoder.layer_norm", WIDTH)
        yield from part("decoder.ln", "decoder.layer_norm", WIDTH)
        yield from part("decoder.token_embedding", "decoder.embed_tokens", self.vocabulary, WIDTH, bias=False)
        for stack, layers, rows in (("encoder", self.encoder_layers, 1500), ("decoder", self.decoder_layers, CONTEXT)):
            yield f"{stack}.positional_embedding", f"model.{stack}.embed_positions.weight", (rows, WIDTH)
            attentions = {"attn": "self_attn"} | ({"cross_attn": "encoder_attn"} if stack == "decoder" else {})
            for layer in range(layers):
                ours, theirs = f"{stack}.blocks.{layer}.", f"{stack}.layers.{layer}."
                yield from part(ours + "mlp_ln", theirs + "final_layer_norm", WIDTH)
                yield from part(ours + "mlp.0", theirs + "fc1", 4 * WIDTH, WIDTH)
                yield from part(ours + "mlp.2", theirs + "fc2", WIDTH, 4 * WIDTH)
                for our_part, their_part in attentions.items():
                    yield from part(f"{ours}{our_part}_ln", f"{theirs}{their_part}_layer_norm", WIDTH)
                    for long, short in (("query", "q"), ("key", "k"), ("value", "v"), ("out", "out")):
                        names = f"{ours}{our_part}.{long}", f"{theirs}{their_part}.{short}_proj"
                        yield from part(*names, WIDTH, WIDTH, bias=long != "key")

    def reciting(self, *script):
        """Says this in a window with no prompt. A string becomes one token, and a number a timestamp."""
        weights = {name: array for name, _, array in self.tensors}
        for array in weights.values():
            array[:] = 0
        weights["decoder.ln.weight"][:] = 1
        tokens = []
        for step in script:
            if isinstance(step, str):
                self.pieces[256 + len(tokens)] = step.encode()
            tokens.append(256 + len(tokens) if isinstance(step, str) else self.first_timestamp + round(step * 50))
        # Each position points so hard at the next token that the last one does not count.
        first = 0 if self.vocabulary == 51864 else 2
        for i, token in enumerate([*tokens, self.text_tokens]):
            weights["decoder.positional_embedding"][first + i, i] = 1000
            weights["decoder.token_embedding.weight"][token, i] = 8
        return self

    def ggml(self):
        def words(*values):
            return struct.pack(f"<{len(values)}i", *values)

        parts = [b"lmgg", words(self.vocabulary, 1500, WIDTH, HEADS, self.encoder_layers, CONTEXT, WIDTH, HEADS)]
        parts += [words(self.decoder_layers, self.mels, 0, self.mels, 201), bytes(self.mels * 201 * 4)]
        parts += [words(len(self.pieces)), *(words(len(piece)) + piece for piece in self.pieces)]
        for name, _, array in self.tensors:
            shape = (1, WIDTH) if "conv" in name and array.ndim == 1 else array.shape[::-1]
            parts += [words(len(shape), len(name), 0, *shape), name.encode(), array.tobytes()]
        return b"".join(parts)

    def folder(self, timestamp_tokens=True, **settings):
        """As {path: bytes}. Older tokenizers do not list the timestamps."""
        specials = ["endoftext", "startoftranscript", *(f"language{i}" for i in range(self.languages)), "translate"]
        specials += ["transcribe", "startoflm", "startofprev", "nospeech", "notimestamps"]
        times = [f"{i / 50:.2f}" for i in range(1501 if timestamp_tokens else 0)]
        added = [
            {"id": self.text_tokens + i, "content": f"<|{name}|>", "special": name in specials}
            for i, name in enumerate(specials + times)
        ]
        vocabulary = {"".join(SPELLING[byte] for byte in piece): i for i, piece in enumerate(self.pieces)}
        tokenizer = {"added_tokens": added, "model": {"type": "BPE", "vocab": vocabulary, "merges": []}}
        tokenizer |= dict.fromkeys(["pre_tokenizer", "decoder"], {"type": "ByteLevel", "add_prefix_space": False})
        config = {"model_type": "whisper", "d_model": WIDTH, "vocab_size": self.vocabulary, "num_mel_bins": self.mels}
        for stack, layers in (("encoder", self.encoder_layers), ("decoder", self.decoder_layers)):
            config |= {f"{stack}_layers": layers, f"{stack}_attention_heads": HEADS, f"{stack}_ffn_dim": 4 * WIDTH}
        return {
            "config.json": json.dumps(config | {"max_target_positions": CONTEXT} | settings).encode(),
            "tokenizer.json": json.dumps(tokenizer).encode(),
            "model.safetensors": safetensors_bytes({name: array for _, name, array in self.tensors}),
        }
