"""Schemas and tools in `generate` and `chat`."""

import json

import jsonschema
import pytest
from tool_caller import TOOLS, WEATHER, text_of

SCHEMA = {
    "type": "object",
    "properties": {"é": {"enum": ["🎄", None]}, "n": {"type": "integer", "minimum": 3, "maximum": 40}},
    "required": ["é", "n"],
    "additionalProperties": False,
}
NAMED = {"name": "answer", "strict": True, "schema": SCHEMA}
WITH_TOOLS = ("--tools", json.dumps(TOOLS))
CALLS = [("get_weather", {"city": city}) for city in ("Oslo", "Köln")]


def as_notepad_saves(value):
    return ("\ufeff" + json.dumps(value, indent=2, ensure_ascii=False) + "\n").replace("\n", "\r\n").encode()


def named_calls(calls):
    return [(call["name"], call["arguments"]) for call in calls]


@pytest.mark.parametrize("saved", [SCHEMA, NAMED, {"type": "json_schema", "json_schema": NAMED}])
def test_an_answer_fits_a_schema_from_a_file_or_the_command(surefoot, random_model, tmp_path, saved):
    (tmp_path / "schema.json").write_bytes(as_notepad_saves(saved))
    command = ("generate", random_model, "-p", "x", "--seed", 1, "--json-schema")
    answer = surefoot(*command, "schema.json").stdout
    jsonschema.validate(json.loads(answer), SCHEMA)
    assert surefoot(*command, json.dumps(SCHEMA)).stdout == answer


def test_each_of_several_replies_fits(surefoot, random_model):
    options = ("-p", "x", "--raw", "--replies", 6, "--seed", 1, "--json", "--json-schema", json.dumps(SCHEMA))
    lines = surefoot("generate", random_model, *options).stdout.splitlines()
    answers = [json.loads(json.loads(line)["text"]) for line in lines]
    assert len({answer["n"] for answer in answers}) > 1
    jsonschema.validate(answers, {"items": SCHEMA, "minItems": 6})


def test_each_reply_of_a_chat_fits(surefoot, greeter):
    assert surefoot("chat", greeter, "--json-schema", '{"const": 12}', stdin="a\nb\n").stdout.split() == ["12", "12"]


def test_what_cannot_fit_is_told(surefoot, random_model):
    command = ("generate", random_model, "-p", "x", "--json-schema")
    assert '"if"' in surefoot.fails(*command, '{"if": {}}')
    assert "unfinished" in surefoot(*command, json.dumps(SCHEMA), "-n", 3).stderr


def test_each_call_is_a_line_after_the_text(surefoot, caller):
    text, *lines = surefoot("generate", caller, "-p", "x", *WITH_TOOLS).stdout.splitlines()
    assert (text, named_calls(map(json.loads, lines))) == ("Hm", CALLS)
    [line] = surefoot("generate", caller, "-p", "x", *WITH_TOOLS, "--required-tool", "get_time").stdout.splitlines()
    assert named_calls([json.loads(line)]) == [("get_time", {})]


@pytest.mark.parametrize(
    ("options", "text", "calls"),
    [
        ([], "Hm", CALLS),
        (["--tool-choice", "none"], "Hm", []),
        (["--tool-choice", "required"], "", CALLS),
        (["--max-tool-calls", 1], "Hm", CALLS[:1]),
    ],
)
def test_json_has_the_calls_that_were_allowed(surefoot, caller, options, text, calls):
    [line] = surefoot("generate", caller, "-p", "x", "--json", *WITH_TOOLS, *options).stdout.splitlines()
    reply = json.loads(line)
    assert (reply["text"], named_calls(reply["tool_calls"])) == (text, calls)
    assert reply["finish_reason"] == ("tool_calls" if calls else "stop")


@pytest.mark.parametrize("tool", [TOOLS[0], WEATHER, WEATHER | {"type": "function", "strict": True}])
def test_each_form_of_a_tool_reaches_the_prompt(surefoot, caller, tmp_path, tool):
    (tmp_path / "tools.json").write_bytes(as_notepad_saves([tool]))
    reply = surefoot.json("generate", caller, "-p", "x", "--tools", "tools.json", "-n", 1)
    assert json.dumps(TOOLS[0], ensure_ascii=False) in text_of(reply["prompt_tokens"])


def test_results_go_back_among_the_messages(surefoot, caller):
    [printed] = surefoot.json("generate", caller, "-p", "x", *WITH_TOOLS, "--max-tool-calls", 1)["tool_calls"]
    function = {"name": printed["name"], "arguments": json.dumps(printed["arguments"])}
    for call in printed, {"id": printed["id"], "type": "function", "function": function}:
        messages = [
            {"role": "user", "content": "x"},
            {"role": "assistant", "content": None, "tool_calls": [call]},
            {"role": "tool", "tool_call_id": call["id"], "name": "get_weather", "content": "rain"},
        ]
        reply = surefoot.json("generate", caller, "--messages", json.dumps(messages), *WITH_TOOLS)
        assert reply["text"] == "OK"
        assert '"arguments": {"city": "Oslo"}}\n</tool_call>;user=<tool_response>\nrain\n' in text_of(
            reply["prompt_tokens"]
        )


@pytest.mark.parametrize(("options", "first"), [([], ["Hm"]), (["--tool-choice", "required"], [])])
def test_a_chat_takes_the_next_messages_for_the_results(surefoot, caller, options, first):
    lines = surefoot("chat", caller, *WITH_TOOLS, *options, stdin="x\nrain\nsun\ny\n/clear\nz\n").stdout.splitlines()
    shown = [json.loads(line)["arguments"]["city"] if line.startswith("{") else line for line in lines]
    asking = [*first, "Oslo", "Köln"]
    assert shown == [*asking, "OK", *asking, *asking]
