"""OpenAI's own Python client, unchanged, against `surefoot serve` with trained models."""

import json
from concurrent.futures import ThreadPoolExecutor
from typing import Literal

import openai
import pydantic
import pytest
from huggingface_hub import snapshot_download
from program import Program
from server_rig import Server

pytestmark = [pytest.mark.xdist_group("openai"), pytest.mark.filterwarnings("ignore:deprecated")]

KEY = "sk-local"
QUESTION = [{"role": "user", "content": "What is the capital of France?"}]
ANSWER = "The capital of France is Paris."
SPEECH = "ask not what your country can do for you"
GREEDY = {"model": "smol", "temperature": 0}


class Capital(pydantic.BaseModel):
    city: Literal["Berlin", "Paris", "Rome"]
    millions_of_people: int = pydantic.Field(ge=1, le=20)


class Weather(pydantic.BaseModel):
    """Gives the weather in a city."""

    city: str = pydantic.Field(max_length=20)
    unit: Literal["celsius", "fahrenheit"]


@pytest.fixture(scope="module")
def client(build_dir, smollm2, tmp_path_factory):
    whisper = snapshot_download("openai/whisper-tiny", allow_patterns=["*.json", "*.txt", "model.safetensors"])
    program = Program(build_dir / "bin/surefoot", tmp_path_factory.mktemp("home"))
    with Server(program, f"smol={smollm2}", f"whisper-1={whisper}", "-c", 1024, "--api-key", KEY) as server:
        # With no second tries, and with each answer held to the types that are generated from the specification.
        yield openai.OpenAI(base_url=f"{server.url}/v1", api_key=KEY, max_retries=0, _strict_response_validation=True)


@pytest.fixture(scope="module")
def jfk(data_dir):
    return data_dir / "speech/jfk/jfk.mp3"


def test_models(client):
    assert [model.id for model in client.models.list()] == ["smol", "whisper-1"]
    assert client.models.retrieve("smol").object == "model"


def test_chat(client):
    reply = client.chat.completions.create(messages=QUESTION, stop=". ", logprobs=True, top_logprobs=2, **GREEDY)
    (choice,) = reply.choices
    assert choice.message.content.startswith(ANSWER[:-1]) and choice.finish_reason == "stop"
    assert "".join(entry.token for entry in choice.logprobs.content).startswith(ANSWER)
    assert reply.usage.completion_tokens == len(choice.logprobs.content)
    again = client.chat.completions.create(messages=QUESTION, max_completion_tokens=1, **GREEDY)
    assert again.usage.prompt_tokens_details.cached_tokens == reply.usage.prompt_tokens - 1


def test_a_stream_adds_up_to_the_same_reply(client):
    fields = {"messages": QUESTION, "max_tokens": 7, "n": 2, "logprobs": True, **GREEDY}
    with client.chat.completions.stream(stream_options={"include_usage": True}, **fields) as stream:
        texts = [event.delta for event in stream if event.type == "content.delta"]
        reply = stream.current_completion_snapshot
    assert len(texts) >= 14 and reply.usage.completion_tokens == 14
    assert [(choice.message.content, len(choice.logprobs.content)) for choice in reply.choices] == [(ANSWER, 7)] * 2


def test_completions(client):
    fields = {"prompt": "1, 2, 3, 4,", "max_tokens": 6, **GREEDY}
    (choice,) = client.completions.create(logprobs=1, **fields).choices
    assert choice.text == "".join(choice.logprobs.tokens) == " 5, 6,"
    # The specification gives events the type of a whole completion, whose finish_reason cannot be null as theirs is.
    lenient = openai.OpenAI(base_url=client.base_url, api_key=KEY)
    assert "".join(event.choices[0].text for event in lenient.completions.create(stream=True, **fields)) == choice.text


def test_output_parses_into_a_pydantic_model(client):
    reply = client.chat.completions.parse(messages=QUESTION, response_format=Capital, **GREEDY)
    assert reply.choices[0].message.parsed.city == "Paris"


def test_a_tool_is_called_and_its_result_is_read(client):
    messages = [{"role": "user", "content": "What is the weather in Paris?"}]
    fields = {"tools": [openai.pydantic_function_tool(Weather)], "parallel_tool_calls": False, **GREEDY}
    (choice,) = client.chat.completions.parse(messages=messages, tool_choice="required", **fields).choices
    (call,) = choice.message.tool_calls
    assert choice.finish_reason == "tool_calls" and call.function.parsed_arguments.city == "Paris"

    with client.chat.completions.stream(messages=messages, tool_choice="required", **fields) as stream:
        (streamed,) = stream.get_final_completion().choices[0].message.tool_calls
    assert (streamed.function.name, streamed.function.arguments) == ("Weather", call.function.arguments)

    result = {"role": "tool", "tool_call_id": call.id, "content": json.dumps({"temperature": 23, "sky": "sunny"})}
    messages += [choice.message, result]
    answer = client.chat.completions.create(messages=messages, tool_choice="none", max_tokens=60, **fields)
    assert "23" in answer.choices[0].message.content


def test_transcriptions(client, jfk):
    def transcribe(**fields):
        return client.audio.transcriptions.create(model="whisper-1", file=jfk, **fields)

    text = transcribe().text
    assert SPEECH in text and transcribe(response_format="text", language="en") == text + "\n"
    assert transcribe(response_format="srt").startswith("1\n00:00:00,")
    assert transcribe(response_format="vtt").startswith("WEBVTT\n")
    verbose = transcribe(response_format="verbose_json", timestamp_granularities=["word", "segment"])
    assert (verbose.language, round(verbose.duration)) == ("english", 11)
    assert [word.word for word in verbose.words] == text.split() and verbose.segments[-1].end <= verbose.duration
    *deltas, done = transcribe(stream=True)
    assert "".join(event.delta for event in deltas) == done.text == text


def test_translations(client, data_dir):
    reply = client.audio.translations.create(model="whisper-1", file=data_dir / "speech/fleurs/fleurs-fr-000.ogg")
    assert "the" in reply.text.lower().split()


def test_several_clients_at_once(client, jfk):
    def capital_of(country):
        messages = [{"role": "user", "content": f"What is the capital of {country}?"}]
        events = client.chat.completions.create(messages=messages, max_tokens=10, stream=True, **GREEDY)
        return "".join(event.choices[0].delta.content or "" for event in events)

    capitals = {"France": "Paris", "Italy": "Rome", "Japan": "Tokyo", "Germany": "Berlin", "Spain": "Madrid"}
    with ThreadPoolExecutor(8) as pool:
        heard = pool.submit(client.audio.transcriptions.create, model="whisper-1", file=jfk)
        parsed = pool.submit(client.chat.completions.parse, messages=QUESTION, response_format=Capital, **GREEDY)
        for answer, city in zip(pool.map(capital_of, capitals), capitals.values(), strict=True):
            assert city in answer
    assert SPEECH in heard.result().text and parsed.result().choices[0].message.parsed.city == "Paris"


def test_errors_become_the_clients_exceptions(client):
    with pytest.raises(openai.AuthenticationError):
        client.with_options(api_key="wrong").models.list()
    with pytest.raises(openai.NotFoundError, match="gpt-4o"):
        client.chat.completions.create(model="gpt-4o", messages=QUESTION)
    with pytest.raises(openai.BadRequestError) as refusal:
        client.chat.completions.create(messages=QUESTION * 200, stream=True, **GREEDY)
    assert (refusal.value.code, refusal.value.param) == ("context_length_exceeded", "messages")
