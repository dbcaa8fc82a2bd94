"""Several sessions of one model at the same time."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import surefoot as sf
from surefoot._relay import Relay

pytestmark = pytest.mark.native


def rows_per_step(path, answer, **options):
    """Of four replies that begin together. The reference is slow enough for a step to outlast Python's part."""
    model = sf.Model(path, device="reference", profile=True)
    start = threading.Barrier(4)

    def reply(_):
        session = sf.Session(model, draft=False, **options)
        start.wait()
        return answer(session)

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(reply, range(4))) == ["abc" * 20] * 4
    decode = model.profile()["decode"]
    return decode["tokens"] / decode["steps"]


def sent(session):
    return session.send("x", max_tokens=60).text


def streamed(session):
    return "".join(chunk.text for chunk in session.stream("x", max_tokens=60))


@pytest.mark.parametrize("answer", [sent, streamed])
def test_threads_share_passes_over_the_weights(endless, answer):
    assert rows_per_step(endless, answer) > 1


def test_isolated_sessions_share_none(endless):
    assert rows_per_step(endless, sent, isolated=True) == 1


def test_each_object_keeps_to_one_thread_of_the_package():
    relays, meeting = [Relay(), Relay()], threading.Barrier(2, timeout=30)

    def own_thread():
        meeting.wait()
        return threading.get_ident()

    with ThreadPoolExecutor(2) as pool:
        threads = list(pool.map(lambda relay: relay.run(own_thread), relays))
    for number in 0, 1, 1, 0, 0:
        assert relays[number].run(threading.get_ident) == threads[number]


def test_more_streams_run_at_once_than_asyncio_has_threads(greeter):
    model, meeting = sf.Model(greeter), threading.Barrier(40, timeout=30)

    def meet(done, total):
        if done == total:
            meeting.wait()

    async def answer():
        return "".join([chunk.text async for chunk in sf.Session(model).stream("x", on_progress=meet)])

    async def main():
        return await asyncio.gather(*(answer() for _ in range(meeting.parties)))

    assert asyncio.run(main()) == ["Hi 🎄!"] * 40


def test_one_that_is_cancelled_leaves_the_other_alone(endless):
    model = sf.Model(endless)
    doomed, begun = sf.Session(model), threading.Event()
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(doomed.send, "x", on_progress=lambda *_: begun.set())
        assert begun.wait(30)
        stream = sf.Session(model).stream("x", max_tokens=30)
        next(stream)
        doomed.cancel()
        assert future.result().finish_reason == "cancelled"
    list(stream)
    assert (stream.reply.text, stream.reply.finish_reason) == ("abc" * 10, "length")


def test_all_turns_can_be_kept(greeter):
    model = sf.Model(greeter)
    dropping, keeping = (sf.Session(model, context_length=64, keep_all_turns=keep) for keep in (None, True))
    for session in dropping, keeping:
        session.send("a" * 20)
    assert [event.code for event in dropping.send("b" * 20).events] == ["context_trimmed"]
    with pytest.raises(sf.ContextFullError):
        keeping.send("b" * 20)
