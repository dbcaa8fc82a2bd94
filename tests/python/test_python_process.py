"""What a process that uses the binding can count on: Ctrl-C, other threads, forks and a quiet exit."""

import os

import pytest
from toy_whisper import recording

pytestmark = pytest.mark.native

# Each is one call of the library's that would take minutes, or for ever.
LONG_CALLS = {
    "a prompt": "session.send('x' * 200_000)",
    "logits": "session.logits([9] * 200_000)",
    "a silent pipe": "surefoot.transcribe(surefoot.Model(sys.argv[2]), 'pipe')",
}


@pytest.mark.parametrize("call", LONG_CALLS)
def test_ctrl_c_interrupts_a_long_call_during_which_other_threads_run(script, endless, reciter, tmp_path, call):
    os.mkfifo(tmp_path / "pipe")
    code = f"""
        import os, signal, threading, time, numpy
        signal.signal(signal.SIGINT, signal.default_int_handler)
        writer = os.open("pipe", os.O_RDWR)
        session = surefoot.Session(surefoot.Model(sys.argv[1], threads=1))

        def interrupt():
            while not any(time.sleep(0.1) or job._work for job in surefoot._threads._unfinished.copy()):
                time.sleep(0.01)
            os.kill(os.getpid(), signal.SIGINT)

        threading.Thread(target=interrupt, daemon=True).start()
        try:
            {LONG_CALLS[call]}
        except KeyboardInterrupt:
            print(session.send("x", max_tokens=3).text, signal.getsignal(signal.SIGINT) is signal.default_int_handler)
    """
    assert script(code, endless, reciter) == "abc True\n"


def test_exceptions_at_any_moment_leave_a_session_sound(script, endless):
    code = """
        import random, signal
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        session = surefoot.Session(surefoot.Model(sys.argv[1], threads=1))
        random.seed(1)
        for _ in range(200):
            try:
                signal.setitimer(signal.ITIMER_REAL, random.uniform(1e-5, 2e-3))
                session.send("x")
            except KeyboardInterrupt:
                pass
            session.reset()
            assert session.send("x", max_tokens=3).text == "abc"
    """
    script(code, endless)


def test_a_process_ends_quietly_in_the_middle_of_work(script, endless, reciter, tmp_path):
    (tmp_path / "beeps.wav").write_bytes(recording(1))
    code = """
        import threading, numpy
        session, begun = surefoot.Session(surefoot.Model(sys.argv[1])), threading.Event()
        send = lambda: session.send("x" * 200_000, on_progress=lambda *_: begun.set())
        threading.Thread(target=send, daemon=True).start()
        beeps = surefoot.read_audio("beeps.wav")[0][:, 0]
        transcriber = surefoot.Transcriber(surefoot.Model(sys.argv[2]), language="en")
        segments = transcriber.stream(numpy.tile(beeps, 1000), sample_rate=16000)
        print(next(segments), begun.wait())
    """
    assert script(code, endless, reciter) == " Hello. True\n"


def test_a_forked_child_is_told_to_load_again_and_can(script, endless):
    code = """
        import os, warnings
        warnings.simplefilter("ignore", DeprecationWarning)
        session = surefoot.Session(surefoot.Model(sys.argv[1], threads=2))
        session.send("x", max_tokens=3)
        if os.fork():
            sys.exit(os.wait()[1] or print(session.send("x", max_tokens=1)))
        try:
            session.send("x", max_tokens=3)
        except surefoot.Error as error:
            print("fork" in str(error), surefoot.Session(surefoot.Model(sys.argv[1])).send("x", max_tokens=2))
    """
    assert script(code, endless) == "True ab\na\n"


def test_importing_is_light(script):
    assert (
        script("print({'numpy', 'asyncio'} & set(sys.modules), 'libsurefoot' in open('/proc/self/maps').read())")
        == "set() False\n"
    )
