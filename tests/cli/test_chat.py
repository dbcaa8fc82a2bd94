"""`chat`, through a pipe and at a terminal."""

import re
import stat
import time
from pathlib import Path

import pexpect
import pytest
import tiny_models

# A template that refuses every message by quoting it, so that a test sees exactly what was sent.
QUOTING = ("--chat-template", "{{ raise_exception('got <' + messages[-1].content + '>') }}")
UP, LEFT, HOME, BACKSPACE, DELETE = "\x1b[A", "\x1b[D", "\x01", "\x7f", "\x1b[3~"


def turns(errors):
    """The prompt's tokens, those reused and those evaluated, for each turn that -v reports."""
    return [tuple(map(int, found)) for found in re.findall(r"prompt: (\d+) tokens, (\d+) reused, (\d+) eval", errors)]


class Terminal:
    def __init__(self, surefoot, *arguments):
        program, *words = surefoot.command("chat", *arguments)
        self.child = pexpect.spawn(program, words, env=surefoot.environment, encoding="utf-8", timeout=60)
        self.child.delaybeforesend = None
        self.wait_for_prompt()

    def wait_for_prompt(self):
        self.child.expect(r"\x1b\[\?2004h[>.] ")
        return self.child.before.replace("\r\n", "\n")

    def wait_until_reading(self):
        """libedit misses a signal that comes while it is still drawing."""
        while Path(f"/proc/{self.child.pid}/stat").read_text().rpartition(") ")[2][0] == "R":
            time.sleep(0.01)

    def type(self, keys):
        """What the screen gains before the next prompt."""
        self.child.send(keys)
        return self.wait_for_prompt()

    def leave(self, keys="\x04"):
        self.child.send(keys)
        self.child.expect(pexpect.EOF)
        assert self.child.wait() == 0, self.child.before


@pytest.fixture
def terminal(surefoot):
    opened = []

    def open_terminal(*arguments):
        opened.append(Terminal(surefoot, *arguments))
        return opened[-1]

    yield open_terminal
    for each in opened:
        each.child.close(force=True)


def test_piped_lines_get_a_reply_each(surefoot, greeter):
    result = surefoot("chat", greeter, stdin="one\n\n  \ntwo\n/exit\nthree\n")
    assert (result.stdout, result.stderr) == ("Hi 🎄!\n" * 2, "")


def test_piped_text_arrives_as_written(surefoot, greeter):
    lines = '\ufeffone\r\n/etc/hosts\nC:\\\n"""\ntwo\n\n/exit\n"""\nlast'
    errors = surefoot("chat", greeter, *QUOTING, stdin=lines, status=1).stderr
    assert re.findall("got <(.*?)>", errors, re.DOTALL) == ["one", "/etc/hosts", "C:\\", "two\n\n/exit", "last"]


def test_a_later_turn_evaluates_only_its_new_tokens(surefoot, greeter):
    first, second, cleared = turns(surefoot("chat", greeter, "-v", stdin="one\ntwo\n/clear\nsix\n").stderr)
    assert first[1] == 0
    assert second[1:] == (first[0] + len("Hi 🎄!".encode()), len(";user=two;assistant="))
    assert cleared[0] == first[0]


def test_a_full_context_drops_the_oldest_turns_and_says_so(surefoot, greeter):
    result = surefoot("chat", greeter, "-v", "-c", 100, "--system", "Be brief.", stdin="a question\n" * 5)
    assert result.stdout == "Hi 🎄!\n" * 5
    assert re.search("note: .*oldest.*the system prompt is kept", result.stderr)
    assert max(prompt for prompt, _, _ in turns(result.stderr)) <= 100


@pytest.mark.parametrize(
    ("line", "cause"), [(b"x" * 200, "context"), (b"caf\xe9", "UTF-8"), (b"a\0b", "NUL"), (b"/claer", "no command")]
)
def test_a_bad_message_does_not_end_the_chat(surefoot, greeter, line, cause):
    result = surefoot("chat", greeter, "-c", 64, stdin=line + b"\nshort\n", status=1)
    assert cause in result.stderr
    assert result.stdout == "Hi 🎄!\n"


def test_a_conversation_at_a_terminal(terminal, greeter):
    chat = terminal(greeter, "-c", 64)
    assert "Hi 🎄!\n" in chat.type("hello\r")
    assert "error: the prompt has" in chat.type("x" * 70 + "\r")
    assert "/clear" in chat.type("/help\r")
    assert "cleared" in chat.type("/clear\r")
    assert "Hi 🎄!\n" in chat.type("again\r")
    chat.leave("/exit\r")


def test_lines_are_edited_by_character_in_any_locale(terminal, greeter):
    chat = terminal(greeter, *QUOTING)
    assert "got <¿模型 é?>" in chat.type(f"x模型 é🎄?{LEFT}{BACKSPACE}{HOME}{DELETE}¿\r")
    chat.leave()


def test_a_message_can_have_several_lines(terminal, greeter):
    chat = terminal(greeter, *QUOTING)
    assert "got <a\n\tb\n/exit c>" in chat.type("\x1b[200~a\r\tb\r/exit\x1b[201~ c\r")
    assert "got <d\ne>" in chat.type("d\x1b\re\r")
    chat.type("f\\\r")
    assert "got <f\ng>" in chat.type("g\r")
    chat.type('"""h\r')
    assert "got <h\ni>" in chat.type('i"""\r')
    assert "got <h\ni>" in chat.type(f"{UP}\r")
    chat.leave()


def test_history_outlasts_the_chat_unless_it_is_turned_off(terminal, greeter, tmp_path):
    for options, message in [((), "模型 \\n one"), (("--no-history",), "secret")]:
        chat = terminal(greeter, *QUOTING, *options)
        chat.type(message + "\r")
        assert f"got <{message}>" in chat.type(f"{UP}\r")
        chat.leave()
    assert "got <模型 \\n one>" in terminal(greeter, *QUOTING).type(f"{UP}\r")
    assert stat.S_IMODE((tmp_path / ".local/state/surefoot/history").stat().st_mode) == 0o600


def test_ctrl_c_stops_the_reply_and_not_the_chat(terminal, write_model):
    chat = terminal(write_model(tiny_models.reciting_weights("LA", endless=True), {"llama.context_length": 1 << 20}))
    for _ in range(2):
        chat.child.send("sing\r")
        chat.child.expect("LALALALA")
        assert "(stopped)" in chat.type("\x03")
    chat.leave()


@pytest.mark.parametrize(("keys", "echo"), [("unwanted", "unwanted"), ("\x12", "bck")], ids=["typing", "searching"])
def test_ctrl_c_at_the_prompt_drops_the_line(terminal, greeter, keys, echo):
    chat = terminal(greeter, *QUOTING)
    chat.child.send(keys)
    chat.child.expect(echo)
    chat.wait_until_reading()
    chat.type("\x03")
    assert "got <wanted>" in chat.type("wanted\r")
    chat.leave()


def test_a_note_in_the_middle_of_a_reply_starts_its_own_line(terminal, write_model):
    chat = terminal(write_model(tiny_models.reciting_weights("LA", endless=True)), "-c", 32)
    assert re.search("LAL?\nnote: .*context", chat.type("sing\r"))


def test_the_prompt_names_the_tool_whose_result_is_awaited(terminal, caller):
    chat = terminal(caller, "--tools", '[{"name": "get_time"}]', "--tool-choice", "required", "--max-tool-calls", 1)
    chat.child.send("x\r")
    chat.child.expect("result of get_time> ")
    chat.wait_until_reading()
    assert "OK\n" in chat.type("noon\r")
    chat.leave()


def test_a_model_cannot_steer_the_terminal(terminal, write_model):
    chat = terminal(write_model(tiny_models.reciting_weights("A\x1b[2J\x07\r\x9b\tB")))
    assert "A\\u001b[2J\\u0007\\u009b\tB\n" in chat.type("x\r")
