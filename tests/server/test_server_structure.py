"""Schemas and tools in /v1/chat/completions. The model is random, so only the constraint can make its answers fit."""

import json

import jsonschema
import pytest
from server_rig import HELLO
from tiny_models import FIRST_BYTE

SCHEMA = {
    "type": "object",
    "properties": {"zone": {"enum": ["north", "south"]}, "age": {"type": "integer", "minimum": 1, "maximum": 9}},
    "required": ["zone", "age"],
    "additionalProperties": False,
}
TOOLS = [
    {"type": "function", "function": {"name": "survey", "description": "Asks around", "parameters": SCHEMA}},
    {"type": "function", "function": {"name": "clock"}},
]
SURVEY = {"type": "function", "function": {"name": "survey"}}


def fitting(schema, **more):
    return {"type": "json_schema", "json_schema": {"name": "answer", "schema": schema, **more}}


def test_answers_fit_the_schema_in_the_order_of_its_members(server):
    for choice in server.chat("random", response_format=fitting(SCHEMA, strict=True), n=8).json()["choices"]:
        answer = json.loads(choice["message"]["content"])
        jsonschema.validate(answer, SCHEMA)
        assert list(answer) == ["zone", "age"] and choice["finish_reason"] == "stop"


def test_the_model_is_shown_the_schema_and_its_purpose(server):
    def score(messages, **fields):
        fields |= {"max_tokens": 1, "ignore_eos": True}  # A stop token has no score.
        answer = server.chat("random", messages, logprobs=True, top_logprobs=1, **fields).json()
        return answer["choices"][0]["logprobs"]["content"][0]["top_logprobs"][0]["logprob"]

    shape = fitting({"type": "boolean"}, description="A verdict")
    shown = 'A verdict\nAnswer with JSON that fits this schema: {"type":"boolean"}'
    for own, joined in (([], shown), ([{"role": "system", "content": "Judge"}], f"Judge\n\n{shown}")):
        expected = score([{"role": "system", "content": joined}, *HELLO])
        assert score(own + HELLO, response_format=shape) == pytest.approx(expected, abs=1e-3)


def test_a_json_object_may_have_any_members(server):
    ending = {FIRST_BYTE + ord(mark): bias for mark, bias in (('"', 30), ("}", 20))}
    answer = server.chat("random", response_format={"type": "json_object"}, logit_bias=ending, temperature=0).json()
    assert json.loads(answer["choices"][0]["message"]["content"]) == {"": ""}


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(("keyword", "value"), [("uniqueItems", True), ("$ref", "file:///schema.json")])
def test_a_keyword_that_cannot_be_enforced_is_refused_by_name(server, keyword, value, stream):
    error = server.chat("random", response_format=fitting({"type": "array", keyword: value}), stream=stream).error(400)
    assert keyword in error["message"] and error["param"] == "response_format"


BROKEN_CALL = {"id": "a", "type": "function", "function": {"name": "clock", "arguments": '{"zone":'}}


@pytest.mark.parametrize(
    ("param", "value"),
    [
        ("response_format", fitting({"type": "strin"})),
        ("tools", TOOLS * 2),
        ("tools", [{"type": "function", "function": {"name": "f", "parameters": {"type": "string"}}}]),
        ("messages", [*HELLO, {"role": "assistant", "tool_calls": [BROKEN_CALL]}]),
    ],
)
def test_a_malformed_schema_tool_or_call_is_traced_to_its_field(server, param, value):
    error = server.chat("random", **{param: value}).error(400)
    assert (error["param"], error["code"]) == (param, "invalid_value")


def test_a_named_tool_is_called_with_arguments_that_fit(server):
    (choice,) = server.chat("random", tools=TOOLS, tool_choice=SURVEY).json()["choices"]
    (call,) = choice["message"]["tool_calls"]
    assert (choice["message"]["content"], choice["finish_reason"]) == (None, "tool_calls")
    assert call.keys() == {"id", "type", "function"} and (call["type"], call["function"]["name"]) == (
        "function",
        "survey",
    )
    jsonschema.validate(json.loads(call["function"]["arguments"]), SCHEMA)

    result = {"role": "tool", "tool_call_id": call["id"], "content": [{"type": "text", "text": "x" * 50}]}
    before = server.chat("greeter", [*HELLO, choice["message"]], max_tokens=1).json()["usage"]["prompt_tokens"]
    after = server.chat("greeter", [*HELLO, choice["message"], result], max_tokens=1).json()["usage"]["prompt_tokens"]
    assert after >= before + 50


def test_streamed_calls_are_numbered_and_can_be_limited_to_one(server):
    def calls(**fields):
        only = {"mode": "required", "tools": [{"type": "function", "function": {"name": "clock"}}]}
        fields |= {"tools": TOOLS, "tool_choice": {"type": "allowed_tools", "allowed_tools": only}}
        events = server.chat("random", stream=True, max_tokens=250, logit_bias={2: -50}, **fields).events()
        return [call for event in events for call in event["choices"][0]["delta"].get("tool_calls", [])]

    several = calls()
    assert len(several) > 1 and [call["index"] for call in several] == list(range(len(several)))
    assert len({call["id"] for call in several}) == len(several)
    assert all(
        call["function"]["name"] == "clock" and json.loads(call["function"]["arguments"]) == {} for call in several
    )
    assert len(calls(parallel_tool_calls=False)) == 1


@pytest.mark.parametrize("choice", ["auto", "none"])
def test_a_model_that_is_shown_tools_may_just_answer(server, choice):
    answer = server.chat("greeter", tools=TOOLS, tool_choice=choice).json()
    assert answer["choices"][0]["message"] == {"role": "assistant", "content": "Hi 🎄!", "refusal": None}
    assert answer["usage"]["prompt_tokens"] > len(json.dumps(SCHEMA, separators=",:"))
