"""A tiny model that calls a tool, for the tests of what carries tools to the library and calls back."""

import tiny_models
from tiny_models import EOS, FIRST_BYTE, PIECES, SPACE

CITY = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
WEATHER = {"name": "get_weather", "description": "In a city, é", "parameters": CITY}
TOOLS = [{"type": "function", "function": function} for function in (WEATHER, {"name": "get_time"})]

# They take the places of bytes that no text has. The second call has a line break in its arguments.
FIRST, SECOND, TIME = (FIRST_BYTE + byte for byte in (0xFD, 0xFE, 0xFF))
CALL = '<tool_call>\n{"name": "%s", "arguments": %s}\n</tool_call>'
SPELLINGS = {
    FIRST: CALL % ("get_weather", '{"city": "Oslo"}'),
    SECOND: "\n" + CALL % ("get_weather", '{\n"city": "Köln"}'),
    TIME: CALL % ("get_time", "{}"),
}
TEMPLATE = tiny_models.TEMPLATE.removesuffix("=") + "{{ ':' if 'tool_response' in messages[-1].content else '=' }}"


def token_of(character):
    return FIRST_BYTE + ord(character)


def gguf_bytes():
    """Writes "Hm" and asks for the weather in Oslo and Köln, as far as it may. After a result it writes "OK"."""
    scripts = [[*map(token_of, "=Hm"), FIRST, SECOND, EOS], [*map(token_of, ":OK"), EOS]]
    weights = tiny_models.reciting_weights("x")
    weights["output"][:] = 0
    weights["output"][[EOS, FIRST, TIME]] = [[8], [6], [4]]  # What it likes next best.
    for script in scripts:
        weights["output"][script[1:], script[:-1]] = 10
    pieces = [SPELLINGS.get(token, piece).replace(" ", "▁") for token, piece in enumerate(PIECES)]
    types = tiny_models.metadata_for({"blk.0.ffn_up": (32, 32)})["tokenizer.ggml.token_type"]
    changes = {
        "tokenizer.ggml.tokens": pieces,
        "tokenizer.ggml.token_type": [1 if token in SPELLINGS else kind for token, kind in enumerate(types)],
        "tokenizer.chat_template": TEMPLATE,
        "llama.context_length": 4096,
    }
    return tiny_models.gguf_bytes(weights, changes)


def text_of(tokens):
    spelt = {SPACE: b" "} | {token: text.encode() for token, text in SPELLINGS.items()}
    return b"".join(spelt.get(token) or bytes([token - FIRST_BYTE]) for token in tokens if token >= FIRST_BYTE).decode()
