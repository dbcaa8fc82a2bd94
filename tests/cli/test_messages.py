"""`generate --messages`, and what it shares with the other options that take JSON."""

import json

import pytest
from tiny_models import text_of

MESSAGES = [
    {"role": "developer", "content": "é"},
    {"role": "user", "content": [{"type": "text", "text": "a\n"}, {"type": "text", "text": "b"}]},
    {"role": "assistant", "content": "c", "refusal": None, "tool_calls": []},
]
SHOWN = " system=é;user=a\nb;assistant=c;"


def prompt_of(surefoot, model, *arguments, **options):
    return text_of(surefoot.json("generate", model, "-n", 1, *arguments, **options)["prompt_tokens"])


def test_a_prompt_follows_the_messages(surefoot, greeter):
    assert prompt_of(surefoot, greeter, "--messages", json.dumps(MESSAGES), "-p", "d") == SHOWN + "user=d;assistant="
    lines = surefoot(
        "generate", greeter, "--messages", json.dumps(MESSAGES), "--each-line", "--parallel", 1, "--json", stdin="d\ne"
    )
    shown = [text_of(json.loads(line)["prompt_tokens"]) for line in lines.stdout.splitlines()]
    assert shown == [f"{SHOWN}user={text};assistant=" for text in "de"]


@pytest.mark.parametrize(("start", "line_end"), [("", "\n"), ("\ufeff", "\r\n")])
def test_they_read_the_same_however_they_were_saved(surefoot, greeter, tmp_path, start, line_end):
    saved = (start + json.dumps(MESSAGES[:2], indent=2, ensure_ascii=False) + "\n").replace("\n", line_end).encode()
    (tmp_path / "[1] chat.json").write_bytes(saved)
    assert prompt_of(surefoot, greeter, "--messages", "[1] chat.json") == " system=é;user=a\nb;assistant="
    assert prompt_of(surefoot, greeter, "--messages", "-", stdin=saved) == " system=é;user=a\nb;assistant="


def test_all_turns_can_be_kept(surefoot, greeter):
    turns = json.dumps([{"role": role, "content": "x" * 20} for role in ("user", "assistant", "user")])
    assert "note: " in surefoot("generate", greeter, "--messages", turns, "-c", 64).stderr
    assert "64" in surefoot.fails("generate", greeter, "--messages", turns, "-c", 64, "--keep-all-turns")


@pytest.mark.parametrize(
    ("option", "saved", "message"),
    [
        ("--json-schema", b"", "given.json is empty"),
        ("--json-schema", b'{\n"type": "object",\n}', "given.json is not JSON: parse error at line 3"),
        ("--json-schema", "{}".encode("utf-16"), "given.json is UTF-16"),
        ("--json-schema", b"[]", "given.json must be an object, and is a JSON array"),
        pytest.param("--json-schema", b"[" * 100_000, "nested deeper than the limit of 256", id="deep"),
        ("--tools", b'{"name": "a"}', "given.json must be an array of tools"),
        ("--tools", b'[{"name": "a"}, {"function": {}}]', 'tool 2 of given.json lacks "name"'),
        ("--tools", b'[{"name": "a", "input_schema": {}}]', 'has "input_schema", which is none of: name,'),
        ("--tools", b'[{"type": "web_search"}]', '"type" of tool 1 of given.json must be "function"'),
        ("--messages", b'["Hello"]', "message 1 of given.json must be an object"),
        ("--messages", b'[{"role": "robot"}]', 'not "robot"'),
        ("--messages", b'[{"role": "user"}]', 'lacks "content"'),
        ("--messages", b'[{"role": "user", "content": "a\\u0000"}]', "holds a NUL"),
        ("--messages", b'[{"role": "user", "content": [{"type": "image_url"}]}]', 'must be "text"'),
        ("--messages", b'[{"role": "assistant", "tool_calls": [{"arguments": "{"}]}]', '"arguments" of call 1 of'),
    ],
)
def test_a_wrong_file_is_refused_before_the_model_is_opened(surefoot, tmp_path, option, saved, message):
    (tmp_path / "given.json").write_bytes(saved)
    assert message in surefoot.fails("generate", "absent.gguf", "-p", "x", option, "given.json")
