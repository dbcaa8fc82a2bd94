"""Token ids equal those of Hugging Face's tokenizers, and of sentencepiece, on seeded random text."""

import json
import random
import unicodedata
from ctypes import POINTER, byref, c_int32, c_size_t, c_void_p
from pathlib import Path

import gguf
import pytest
import sentencepiece
import tokenizers
from huggingface_hub import hf_hub_download

PARSE_SPECIAL = 2
PHI3 = "onnx-genai/phi3-mini-cpu-int4"

CONTRACTIONS = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)"
SPACES = r"\s*[\r\n]+|\s+(?!\S)|\s+"
LLAMA3 = CONTRACTIONS + r"|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|" + SPACES
LEAD, UPPER, LOWER = r"[^\r\n\p{L}\p{N}]?", r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
TEKKEN = rf"{LEAD}{UPPER}*{LOWER}+|{LEAD}{UPPER}+{LOWER}*|" + r"\p{N}| ?[^\s\p{L}\p{N}]+[\r\n/]*|" + SPACES
O200K = (
    rf"{LEAD}{UPPER}*{LOWER}+{CONTRACTIONS}?|{LEAD}{UPPER}+{LOWER}*{CONTRACTIONS}?|"
    r"\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|" + SPACES
)

FRAGMENTS = [
    *" \t\n\r\v\f\x00\x04\x1c\x1f\x7f\x85\xa0\xad\u1680\u180e\u2003\u200b\u200d\u2028\u2029\u202f\u3000\ufeff\u2581",
    *"0123456789²½Ⅷ٣.,!?/_-'\"<>|Ġéßſİǅ\u212a\u212b\u0301\u0323\u0307\u1112\u1161\u11ab\u11a7한語。🎄",
    *["  ", "    ", "\r\n", "\n\n", "'s", "'S", "'ſ", "'LL", "'Re", "2024", "<0x41>", "👨‍👩‍👧", "ภาษาไทย", "हिन्दी"],
    *["the", " the", "Hello", " world", "camelCase", "HTTPServer", "ing", " нещо", "naïve", " don't", "e\u0301"],
]
# Characters that were assigned long ago, since each library has the tables of another version of Unicode.
CHARACTERS = [chr(c) for c in range(0x20000) if unicodedata.ucd_3_2_0.category(chr(c)) not in ("Cn", "Cs", "Co")]


def texts(markers=()):
    generator = random.Random(1)
    pools = [FRAGMENTS] * 6 + [CHARACTERS[:4000], CHARACTERS] + ([list(markers)] if markers else [])
    for _ in range(3000):
        yield "".join(generator.choice(generator.choice(pools)) for _ in range(generator.randrange(30)))


@pytest.fixture
def load(library):
    """Gives a function from text to ids for the tokenizer at a path."""
    handle = c_void_p()

    def encode(text, flags=0):
        data, tokens, count = text.encode(), POINTER(c_int32)(), c_size_t()
        library.check(library.c.sf_tokenize(handle, data, c_size_t(len(data)), flags, byref(tokens), byref(count)))
        ids = tokens[: count.value]
        library.c.sf_free(tokens)
        return ids

    def open_tokenizer(path):
        library.check(library.c.sf_tokenizer_load(bytes(path), byref(handle)))
        return encode

    yield open_tokenizer
    library.c.sf_tokenizer_free(handle)


def byte_level(**settings):
    return {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True, "use_regex": True} | settings


def split(regex, **settings):
    step = {"type": "Split", "pattern": {"Regex": regex}, "behavior": "Isolated", "invert": False} | settings
    return {"pre_tokenizer": {"type": "Sequence", "pretokenizers": [step, byte_level(use_regex=False)]}}


def metaspace(scheme, splits=False):
    step = {"type": "Metaspace", "replacement": "▁", "prepend_scheme": scheme, "split": splits}
    return {"normalizer": None, "pre_tokenizer": step}


# Ordinary added tokens with each of their flags, two of them overlapping.
ADDED = {
    "<x>": "",
    "<x>y": "",
    "[left]": "lstrip",
    "[right]": "rstrip",
    "wholly_so": "single_word",
    "é!?": "normalized",
}

GEMMA = {
    "normalizer": {"type": "Replace", "pattern": {"String": " "}, "content": "▁"},
    "pre_tokenizer": {"type": "Split", "pattern": {"String": " "}, "behavior": "MergedWithPrevious", "invert": False},
    "added_tokens": [],  # Phi-3's swallow white space, and Gemma's do not.
    "added": dict.fromkeys(["\n", "\n\n", "\t", "▁▁", "▁▁▁▁", "<table>"], ""),
}

# A published tokenizer.json, and the changes that give it the steps of another family.
VARIANTS = {
    "smollm2": ("smollm2", {}),
    "gpt2": ("gpt2", {}),
    "phi3": ("phi3", {}),
    "prefix-space": ("gpt2", {"pre_tokenizer": byte_level(add_prefix_space=True), "added": ADDED}),
    "llama3": ("gpt2", split(LLAMA3) | {"model": {"ignore_merges": True}, "merges": 20000}),
    "qwen2": ("gpt2", split(LLAMA3.replace("{1,3}", "")) | {"normalizer": {"type": "NFC"}, "added": ADDED}),
    "tekken": ("gpt2", split(TEKKEN) | {"model": {"ignore_merges": True}}),
    "phi4-mini": ("gpt2", split(O200K, behavior="Removed", invert=True)),
    "gemma": ("phi3", GEMMA),
    "only-matches": ("gpt2", split(r"\p{Han}+| ?\p{L}+|\d+|\s+$", behavior="Removed", invert=True)),
    "legacy-added": ("phi3", {"added": ADDED}),
    "no-byte-fallback": ("phi3", {"model": {"byte_fallback": False}}),
    "metaspace-first": ("phi3", metaspace("first") | {"added": ADDED}),
    "metaspace-always": ("phi3", metaspace("always") | {"added": ADDED}),
    "metaspace-never": ("phi3", metaspace("never")),
    "metaspace-split": ("phi3", metaspace("always", splits=True)),
}


def published(name, request):
    if name == "smollm2":
        return request.getfixturevalue("smollm2") / "tokenizer.json"
    if name == "phi3":
        return request.getfixturevalue("data_dir") / PHI3 / "tokenizer.json"
    return Path(hf_hub_download("openai-community/gpt2", "tokenizer.json"))


def derived(path, changes):
    changes, description = dict(changes), json.loads(path.read_bytes())
    description["model"] |= changes.pop("model", {})
    description["model"]["merges"] = description["model"]["merges"][: changes.pop("merges", None)]
    added = changes.pop("added", {})
    oracle = tokenizers.Tokenizer.from_str(json.dumps(description | changes))
    for content, flag in added.items():
        oracle.add_tokens([tokenizers.AddedToken(content, **{"normalized": False} | ({flag: True} if flag else {}))])
    return oracle


@pytest.mark.parametrize("variant", VARIANTS)
def test_ids_equal_those_of_tokenizers(variant, load, request, tmp_path):
    name, changes = VARIANTS[variant]
    path = published(name, request)
    oracle = derived(path, changes)
    if changes:
        path = tmp_path / "tokenizer.json"
        oracle.save(str(path))
    encode = load(path)
    for text in texts(token.content for token in oracle.get_added_tokens_decoder().values()):
        assert encode(text, PARSE_SPECIAL) == oracle.encode(text, add_special_tokens=False).ids, ascii(text)


def test_ids_from_gguf_merges_equal_those_of_tokenizers(load, data_dir, request):
    oracle = derived(published("gpt2", request), {})
    encode = load(data_dir / "tokenizers/ggml-vocab-gpt-2.gguf")
    for text in texts(["<|endoftext|>"]):
        assert encode(text, PARSE_SPECIAL) == oracle.encode(text).ids, ascii(text)


def test_ids_from_a_gguf_file_of_phi4_minis_kind_equal_those_of_tokenizers(load, request, tmp_path):
    oracle = derived(published("gpt2", request), split(O200K))
    model = json.loads(oracle.to_str())["model"]
    writer = gguf.GGUFWriter(tmp_path / "vocabulary.gguf", "phi3")
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("gpt-4o")
    writer.add_token_list(sorted(model["vocab"], key=model["vocab"].get))
    writer.add_token_merges([" ".join(pair) for pair in model["merges"]])
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.close()
    encode = load(tmp_path / "vocabulary.gguf")
    for text in texts():
        assert encode(text) == oracle.encode(text).ids, ascii(text)


def test_ids_from_gguf_scores_equal_those_of_sentencepiece(load, data_dir):
    """sentencepiece never reads a special token from text, and neither does Surefoot from a user's."""
    oracle = sentencepiece.SentencePieceProcessor(str(data_dir / PHI3 / "tokenizer.model"))
    encode = load(data_dir / "tokenizers/ggml-vocab-phi-3.gguf")
    for text in texts(["<s>", "</s>", "<unk>", "<|end|>", "<|user|>"]):
        assert encode(text) == oracle.encode(text), ascii(text)
