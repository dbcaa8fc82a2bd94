"""Tiny models whose answers are known, for the server to serve."""

import numpy as np
import tiny_models
from tiny_models import EOS, FIRST_BYTE, PIECES
from toy_whisper import Whisper

GREETING = "Hi 🎄!"
TRANSCRIPT = "Grüß dich. 你好"
# With a context so long that neither a reply nor a long prompt ends while a test waits.
ENDLESS = {"llama.context_length": 1 << 24}


def thinker():
    """Writes "<think>Hm</think>OK", or "OK" where its prompt has closed the thought."""
    opening, closing = FIRST_BYTE + 0xFE, FIRST_BYTE + 0xFF
    script = [opening, *(FIRST_BYTE + byte for byte in b"Hm"), closing, *(FIRST_BYTE + byte for byte in b"OK"), EOS]
    following = dict(zip(script, script[1:], strict=False))
    weights = tiny_models.reciting_weights("x")
    weights["output"] = np.zeros_like(weights["output"])
    for token in range(len(PIECES)):
        weights["output"][following.get(token, opening), token] = 10
    types = tiny_models.metadata_for({"blk.0.ffn_up": (32, 32)})["tokenizer.ggml.token_type"]
    types[opening] = types[closing] = 4
    spellings = {opening: "<think>", closing: "</think>"}
    unless_thinking = "{% if enable_thinking is defined and not enable_thinking %}<think></think>{% endif %}"
    changes = {
        "tokenizer.ggml.tokens": [spellings.get(token, piece) for token, piece in enumerate(PIECES)],
        "tokenizer.ggml.token_type": types,
        "tokenizer.chat_template": tiny_models.TEMPLATE + unless_thinking,
    }
    return tiny_models.gguf_bytes(weights, changes)


def write_models(folder):
    """Their paths, by the names that the server gives them."""
    files = {
        "greeter.gguf": tiny_models.gguf_bytes(tiny_models.reciting_weights(GREETING)),
        "endless.gguf": tiny_models.gguf_bytes(tiny_models.reciting_weights("abc", endless=True), ENDLESS),
        "random.gguf": tiny_models.gguf_bytes(tiny_models.random_weights()),
        "thinker.gguf": thinker(),
        "whisper.bin": Whisper().reciting(0.5, " Grüß", " dich.", 1.24, 1.24, " 你好", 2.5).ggml(),
    }
    for name, data in files.items():
        (folder / name).write_bytes(data)
    return {name.partition(".")[0]: folder / name for name in files}
