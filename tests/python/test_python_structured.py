"""Schemas and tools, in each form that the binding takes and gives."""

import json
import pickle
import re
from types import MappingProxyType

import jsonschema
import pytest
import surefoot as sf
from tool_caller import CITY, TOOLS, WEATHER, text_of

pytestmark = pytest.mark.native

SCHEMA = {
    "type": "object",
    "properties": {"é": {"enum": ["🎄", None]}, "n": {"type": "integer", "minimum": 3, "maximum": 40}},
    "required": ["é", "n"],
    "additionalProperties": False,
}


class Described:
    @classmethod
    def model_json_schema(cls):
        return SCHEMA


@pytest.fixture
def session(caller):
    return sf.Session(sf.Model(caller))


@pytest.mark.parametrize("schema", [SCHEMA, json.dumps(SCHEMA), MappingProxyType(SCHEMA), Described])
def test_an_answer_fits_its_schema(random_model, schema):
    session = sf.Session(sf.Model(random_model))
    for reply in session.send("x", json_schema=schema, seed=1), session.complete("x", json_schema=schema, seed=2):
        assert reply.finish_reason == "stop"
        jsonschema.validate(json.loads(reply.text), SCHEMA)


def test_what_would_not_be_enforced_is_refused(session):
    with pytest.raises(sf.UnsupportedError, match='"if"'):
        session.send("x", json_schema={"if": {}})
    with pytest.raises(sf.ArgumentError, match="OpenAI's wrapper"):
        session.send("x", json_schema={"name": "answer", "strict": True, "schema": SCHEMA})


def test_calls_come_whole_and_their_results_go_back(session):
    stream = session.stream("x", tools=TOOLS)
    calls = [call for chunk in stream for call in chunk.tool_calls]
    reply = stream.reply
    assert (reply.text, reply.finish_reason, reply.tool_calls) == ("Hm", "tool_calls", tuple(calls))
    assert [(call.name, call.arguments) for call in calls] == [
        ("get_weather", {"city": city}) for city in ("Oslo", "Köln")
    ]
    assert hash(pickle.loads(pickle.dumps(reply))) == hash(reply)

    for call, result in zip(calls, ["rain", "sun"], strict=True):
        session.append({"role": "tool", "tool_call_id": call.id, "content": result})
    answer = session.send(tools=TOOLS)
    assert (answer.message, answer.finish_reason) == ({"role": "assistant", "content": "OK"}, "stop")
    assert re.search("Oslo.*Köln.*rain.*sun", text_of(answer.prompt_tokens), re.DOTALL)


def test_each_form_of_a_tool_gives_the_same_prompt(session):
    def prompt(tool):
        session.reset()
        return text_of(session.send("x", tools=[tool], max_tokens=1).prompt_tokens)

    assert json.dumps(TOOLS[0], ensure_ascii=False) in prompt(TOOLS[0])
    forms = [
        WEATHER,
        WEATHER | {"type": "function", "strict": True},
        sf.Tool(**WEATHER | {"parameters": json.dumps(CITY)}),
    ]
    assert set(map(prompt, forms)) == {prompt(TOOLS[0])}


@pytest.mark.parametrize(
    ("options", "text", "names"),
    [
        ({"tool_choice": "none"}, "Hm", []),
        ({"tool_choice": "required"}, "", ["get_weather"] * 2),
        ({"max_tool_calls": 1}, "Hm", ["get_weather"]),
        ({"required_tool": "get_time"}, "", ["get_time"]),
    ],
)
def test_the_app_decides_what_may_be_called(session, options, text, names):
    reply = session.send("x", tools=TOOLS, **options)
    assert (reply.text, [call.name for call in reply.tool_calls]) == (text, names)


def test_a_conversation_with_calls_is_saved_as_json_and_restored(session):
    reply = session.send("x", tools=TOOLS, tool_choice="required", max_tool_calls=1)
    [call] = reply.tool_calls
    result = {"role": "tool", "tool_call_id": call.id, "name": call.name, "content": "rain"}
    session.append(result)
    lived = text_of(session.send(tools=TOOLS).prompt_tokens)

    flat = {
        "role": "assistant",
        "content": None,
        "tool_calls": [{"id": "1", "name": call.name, "arguments": call.arguments}],
    }
    for message in json.loads(json.dumps(reply.message)), flat:
        session.reset([{"role": "user", "content": "x"}, message, result])
        with pytest.raises(sf.ArgumentError, match="must be a JSON object"):  # And nothing is forgotten.
            session.reset([{"role": "assistant", "tool_calls": [{"id": "1", "name": "a", "arguments": "{"}]}])
        assert text_of(session.send(tools=TOOLS).prompt_tokens) == lived
