"""Models, tokenizers and sessions, checked against the command line and a forward pass in NumPy."""

import asyncio
import copy
import gc
import logging
import pickle
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import surefoot as sf
import tiny_models
from mock_hub import Hub
from test_thinking import thinker  # noqa: F401

pytestmark = pytest.mark.native


def test_a_reply_is_that_of_the_command_line(surefoot, random_model):
    options = ("--seed", 3, "--temperature", 0.9, "--top-k", 7, "-n", 20, "--system", "Be brief.")
    theirs = surefoot.json("generate", random_model, "-p", "Hi é", *options)
    session = sf.Session(sf.Model(random_model), system_prompt="Be brief.")
    ours = session.send("Hi é", seed=3, temperature=0.9, top_k=7, max_tokens=20, top_p=None)
    assert (list(ours.prompt_tokens), list(ours.tokens)) == (theirs["prompt_tokens"], theirs["tokens"])
    assert (str(ours), ours.finish_reason, ours.device) == (theirs["text"], theirs["finish_reason"], theirs["device"])
    assert ours.seed == 3 and pickle.loads(pickle.dumps(ours)) == ours


def test_a_stream_gives_whole_characters_and_then_its_reply(greeter):
    stream = sf.Session(sf.Model(greeter)).stream("Hello")
    assert (next(stream).text, stream.reply.text, stream.reply.finish_reason) == ("H", "H", None)
    assert list(map(str, stream)) == ["i", " ", "🎄", "!"]
    assert (stream.reply.text, stream.reply.finish_reason, list(stream)) == ("Hi 🎄!", "stop", [])


def test_thinking_is_apart_from_the_answer(thinker):  # noqa: F811
    session = sf.Session(sf.Model(thinker()))
    chunks = list(stream := session.stream("x"))
    assert ("".join(c.thinking for c in chunks), "".join(c.text for c in chunks)) == ("Hm", "OK")
    assert (stream.reply.thinking, session.send("x", think=False).thinking) == ("Hm", "")


@pytest.mark.parametrize("stop", ["ca", ["zz", "ca"]])
def test_one_stop_string_is_not_taken_for_its_letters(endless, stop):
    assert sf.Session(sf.Model(endless)).send("x", stop=stop, max_tokens=9).text == "ab"


def test_a_conversation_can_be_restored(greeter):
    model = sf.Model(greeter)
    lived, restored = sf.Session(model), sf.Session(model)
    lived.send("One")
    second = lived.send("Two")
    restored.send("Something else")
    restored.reset([{"role": "user", "content": "One"}, {"role": "assistant", "content": "Hi 🎄!"}])
    restored.append({"role": "user", "content": "Two"})
    assert restored.send().prompt_tokens == second.prompt_tokens
    assert second.reused_token_count > 0


@pytest.mark.parametrize("ending", ["close", "with", "send", "close the session", "cancel"])
def test_a_stream_that_is_left_keeps_its_own_reply(endless, ending):
    session = sf.Session(sf.Model(endless))
    stream = session.stream("x")
    next(stream)
    if ending == "with":
        with stream:
            pass
    else:
        ends = {"close": stream.close, "close the session": session.close, "cancel": session.cancel}
        ends.get(ending, lambda: session.stream("y"))()
    assert (list(stream), stream.reply.text, stream.reply.finish_reason) == ([], "a", "cancelled")
    if ending != "close the session":
        assert session.send("z", max_tokens=4).text == "abca"


def test_tokens_completions_and_logits(random_model):
    model = sf.Model(random_model, device="reference")
    ids = model.tokenizer.encode("a\0é b", add_bos=True)
    assert ids[1:] == tiny_models.ids_of("a\0é b") == sf.Tokenizer(random_model).encode("a\0é b")
    assert model.tokenizer.decode(np.array(ids[1:])).lstrip() == "a\0é b"
    assert (model.tokenizer.encode(""), model.tokenizer.decode([])) == ([], "")

    session = sf.Session(model)
    expected = tiny_models.logits_of(tiny_models.random_weights(), ids, stored=np.float16)
    logits = session.logits(ids, rows=3)
    # One unit in the last place of the F16 in which keys and values are kept.
    np.testing.assert_allclose(logits, expected[-3:], atol=2**-10 * np.abs(expected).max())
    for prompt in "a\0é b", ids:
        assert session.complete(prompt, temperature=0, max_tokens=1).tokens == (expected[-1].argmax(),)


def test_sessions_of_one_model_run_on_several_threads(random_model):
    model = sf.Model(random_model)

    def reply(seed):
        return sf.Session(model).send("x", seed=seed, max_tokens=30).tokens

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(reply, range(8))) == list(map(reply, range(8)))


def test_asyncio_streams_and_cancels(endless):
    session = sf.Session(sf.Model(endless))

    async def main():
        assert [chunk.text async for chunk in session.stream("x", max_tokens=3)] == ["a", "b", "c"]
        stream, started = session.stream("x"), asyncio.Event()

        async def read():
            async for _ in stream:
                started.set()

        task = asyncio.create_task(read())
        await started.wait()
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        assert stream.reply.finish_reason == "cancelled"

    asyncio.run(main())
    assert session.send("x", max_tokens=2).text == "ab"


def test_events_reach_the_callback_the_result_and_the_log(greeter, caplog):
    heard, progress = [], []
    with caplog.at_level(logging.INFO, "surefoot"):
        model = sf.Model(greeter, device="vulkan", on_event=heard.append, on_progress=lambda *p: progress.append(p))
    assert tuple(heard) == model.events and {event.kind for event in heard} >= {"rejected", "fallback", "chosen"}
    assert caplog.messages == list(map(str, heard))
    assert [record.levelname == "WARNING" for record in caplog.records] == [e.kind == "fallback" for e in heard]
    assert progress[-1][0] == progress[-1][1] > 0
    assert model.info.device in repr(model) and not model.info.transcribes
    with pytest.raises(sf.DeviceError, match="vulkan"):
        sf.Model(greeter, device="vulkan", strict=True)


def test_a_failover_is_among_the_events_of_its_reply(script, greeter, lavapipe):
    code = """
        import os, signal, processes
        model = surefoot.Model(sys.argv[1], device="vulkan")
        gpu = next(device for device in surefoot.devices(device="vulkan", quick=True).devices if device.kind)
        stream = surefoot.Session(model, draft=False).stream("Hello")
        print(next(stream), model.info.device, gpu.id, gpu.kind)
        for worker in processes.children_of(os.getpid()):
            os.kill(worker, signal.SIGKILL)
        print(*stream, model.info.device[:3], *(e.code for e in stream.reply.events if e.kind == "failover"))
        print(model.info.reason.partition(": ")[0])
    """
    assert script(code, greeter, env=lavapipe.environment()).splitlines() == [
        "H vulkan:0 vulkan:0 software",
        "i   🎄 ! cpu lost",
        "it took over when vulkan:0 failed",
    ]


def test_devices_are_those_of_the_command_line(surefoot, greeter):
    theirs, ours = surefoot.json("devices", greeter), sf.devices(greeter)
    assert [(d.id, d.usable, d.code) for d in ours.devices] == [
        (d["id"], d["usable"], d["code"]) for d in theirs["devices"]
    ]
    assert (ours.chosen, ours.plan.shares[0].weight_bytes) == (theirs["chosen"], theirs["plan"]["weight_bytes"])
    assert set(theirs) <= set(dir(ours)) and set(theirs["plan"]) <= set(dir(ours.plan))
    assert sf.devices(quick=True).plan is None and not sf.has_gpu()
    sf.forget_devices()
    assert sf.inspect(greeter) == surefoot.json("inspect", greeter)
    assert surefoot("--version").stdout.split() == ["surefoot", sf.__version__]


def test_a_profile_counts_the_steps(greeter):
    model = sf.Model(greeter, profile=True)
    reply = sf.Session(model).send("x")
    assert model.profile()["prefill"]["tokens"] == len(reply.prompt_tokens) and model.timeline()["traceEvents"]


def test_a_name_is_downloaded_once(monkeypatch, tmp_path):
    files = tiny_models.hugging_face_files(tiny_models.reciting_weights("OK"))
    with Hub(files) as hub:
        monkeypatch.setenv("HF_ENDPOINT", hub.url)
        monkeypatch.setenv("HF_HUB_OFFLINE", "0")
        monkeypatch.setenv("no_proxy", "*")
        with pytest.raises(ZeroDivisionError):
            sf.download(Hub.REPOSITORY, on_progress=lambda *_: 1 / 0)
        with pytest.raises(sf.DownloadError, match=r"^there is no file or folder acme/absent, and"):
            sf.Model("acme/absent")
        monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "empty"))
        done = {}
        path = sf.download(Hub.REPOSITORY, on_progress=lambda file, *sizes: done.update({file: sizes}))
        assert done == {name: (len(data),) * 2 for name, data in files.items()}
        hub.requests.clear()
        assert sf.Session(sf.Model(Hub.REPOSITORY)).send("x").text == "OK"
        assert sf.download(Hub.REPOSITORY) == path and not hub.requests


def test_an_unsupported_model_is_refused_before_its_weights_come(monkeypatch):
    files = tiny_models.hugging_face_files(tiny_models.random_weights())
    files["config.json"] = files["config.json"].replace(b"llama", b"mamba").replace(b"Llama", b"Mamba")
    with Hub(files) as hub:
        monkeypatch.setenv("HF_ENDPOINT", hub.url)
        monkeypatch.setenv("HF_HUB_OFFLINE", "0")
        monkeypatch.setenv("no_proxy", "*")
        with pytest.raises(sf.DownloadError, match="(?i)mamba"):
            sf.Model(Hub.REPOSITORY)
        assert not hub.store.requests


@pytest.mark.parametrize(
    ("misuse", "error", "message"),
    [
        (lambda s: sf.Model("models/absent.gguf"), FileNotFoundError, "absent.gguf"),
        (lambda s: sf.Model(__file__), sf.Error, "test_python_chat"),
        (lambda s: sf.Model("a\0b"), ValueError, "NUL"),
        (lambda s: sf.Model("x", treads=2), TypeError, "'treads'.*threads"),
        (lambda s: sf.Model("x", memory=-1), ValueError, "memory is out of range"),
        (lambda s: sf.download("no name"), sf.DownloadError, "not a Hugging Face name"),
        (lambda s: sf.Session("model.gguf"), TypeError, "surefoot.Model"),
        (lambda s: s.send("a\0b"), ValueError, "NUL"),
        (lambda s: s.send("\ud800"), sf.ArgumentError, "surrogate"),
        (lambda s: s.send(b"x"), TypeError, "must be a str"),
        (lambda s: s.send("x", max_tokens=2**32 + 1), ValueError, "max_tokens is out of range"),
        (lambda s: s.send("x", max_tokens=1.5), TypeError, "max_tokens must be an int"),
        (lambda s: s.send("x", temperature=-2), sf.ArgumentError, "temperature"),
        (lambda s: s.send("x", logit_biases={"a": 1}), TypeError, "logit_biases must be a dict"),
        (lambda s: s.send("x", logit_biases={2**32 + 1: 1}), ValueError, "vocabulary"),
        (lambda s: s.send("x", alternatives=3), ValueError, "log_probabilities"),
        (lambda s: s.send("x", json_schema=dict), TypeError, "json_schema must be a dict or its JSON"),
        (lambda s: s.send("x", json_schema={"enum": {1, 2}}), TypeError, "json_schema is not JSON: it holds a set"),
        (lambda s: s.send("x", json_schema={"maximum": np.inf}), ValueError, "json_schema is not JSON"),
        (lambda s: s.send("x", tools={"name": "a"}), TypeError, "tools must be a list"),
        (lambda s: s.send("x", tools=[len]), TypeError, "a tool must be a dict"),
        (lambda s: s.send("x", tools=[{"name": "a", "input_schema": {}}]), ValueError, "'input_schema'"),
        (lambda s: s.send("x", tools=[{"type": "web_search"}]), ValueError, "'web_search'"),
        (lambda s: s.send("x", tool_choice="a"), ValueError, "required_tool"),
        (lambda s: s.append({"role": "user"}), ValueError, "lacks 'content'"),
        (lambda s: s.append({"role": "user", "content": "", "tool_call_id": "1"}), ValueError, "only the role 'tool'"),
        (lambda s: s.append({"role": "assistant", "tool_calls": [{"name": "a"}]}), ValueError, "lacks 'id'"),
        (lambda s: s.send("x" * 999), sf.ContextFullError, "shorten"),
        (lambda s: s.send(), sf.ArgumentError, "no message"),
        (lambda s: s.complete([2**40]), ValueError, "vocabulary"),
        (lambda s: s.complete([99999]), ValueError, "99999"),
        (lambda s: s.logits([1], rows=2), ValueError, "2 rows"),
        (lambda s: s.append({"role": "robot", "content": ""}), ValueError, "'robot'"),
        (lambda s: s.append({"role": "user", "content": "", "name": "x"}), ValueError, "'name'"),
        (lambda s: s.send("x", on_progress=lambda *_: s.reset()), RuntimeError, "in use"),
        (copy.copy, TypeError, "cannot be pickled or copied"),
    ],
)
def test_misuse_raises_and_leaves_the_session_sound(greeter, misuse, error, message):
    session = sf.Session(sf.Model(greeter), context_length=200)
    with pytest.raises(error, match=message):
        misuse(session)
    assert session.send("Hello").text == "Hi 🎄!"


def test_memory_goes_back_at_once_and_in_any_order(greeter):
    gc.disable()
    try:
        with sf.Model(greeter) as model:
            session = sf.Session(model)
            handles = [weakref.ref(each._handle) for each in (model, session)]
        with pytest.raises(ValueError, match="Model is closed"):
            sf.Session(model)
        assert session.send("Hello").text == "Hi 🎄!"
        with pytest.raises(sf.ArgumentError):
            session.complete([99999])
        del session
        assert [handle() for handle in handles] == [None, None]
    finally:
        gc.enable()
