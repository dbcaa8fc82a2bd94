"""The comparison of tests/grammar on many more schemas, and schemas and tools on SmolLM2-135M-Instruct."""

import json

import pytest
import surefoot
from random_schemas import Schemas, assert_fits
from schema_oracle import compare_on_random_schemas

CITY = {"type": "object", "properties": {"city": {"type": "string", "maxLength": 30}}, "required": ["city"]}
SUM = {"type": "object", "properties": {"a": {"type": "number"}, "b": {"type": "number"}}, "required": ["a", "b"]}
TOOLS = [
    {"name": "get_weather", "description": "Gives the weather in a city", "parameters": CITY},
    {"name": "add", "description": "Adds two numbers", "parameters": SUM},
]


@pytest.fixture
def session(build_dir, smollm2, tmp_path, monkeypatch):
    monkeypatch.setattr(surefoot._bundle, "LIBRARY", build_dir / "lib/libsurefoot.so")
    with surefoot.Model(smollm2, device="cpu", cache_dir=tmp_path) as model, surefoot.Session(model) as opened:
        yield opened


def test_no_invalid_value_gets_through_many_random_schemas(build_dir):
    seen = compare_on_random_schemas(build_dir, seed=7, count=12_000)
    assert min(seen[True], seen[False], seen["made up"]) > 40_000
    # A value that is made for one branch of a union can be valid only under another, whose layout it does not have.
    assert seen["missed"] < seen[True] / 500


def test_a_real_models_replies_fit_random_schemas(session):
    schemas, finished = Schemas(seed=3), 0
    for seed in range(40):
        schema = schemas.object(2).schema | {"$defs": schemas.definitions}
        session.reset()
        try:
            reply = session.send("Describe a cat in JSON.", json_schema=schema, seed=seed, max_tokens=120)
        except surefoot.ArgumentError as error:
            assert "no value fits" in str(error)
            continue
        if reply.finish_reason == "stop":
            assert_fits(schema, reply.text)
            finished += 1
    assert finished >= 25


@pytest.mark.parametrize(
    ("question", "choice", "name", "arguments"),
    [
        ("Add 17 and 25.", "auto", "add", {"a": 17, "b": 25}),
        ("What is the weather in Paris?", "required", "get_weather", {"city": "Paris"}),
    ],
)
def test_a_model_whose_template_has_no_tools_calls_one_and_reads_its_result(session, question, choice, name, arguments):
    reply = session.send(question, tools=TOOLS, tool_choice=choice, max_tool_calls=1, temperature=0, max_tokens=80)
    [call] = reply.tool_calls
    assert (reply.text, reply.finish_reason, call.name, call.arguments) == ("", "tool_calls", name, arguments)

    session.append({"role": "tool", "content": "42", "tool_call_id": call.id})
    answer = session.send(None, tools=TOOLS, json_schema={"type": "integer"}, tool_choice="none", temperature=0)
    assert answer.reused_token_count >= len(reply.prompt_tokens) + len(reply.tokens) - 1
    assert json.loads(answer.text) == 42
