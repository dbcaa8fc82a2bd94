"""A Windows console, which Wine draws on a terminal."""

import re

import pexpect
import pytest

# A template that refuses every message by quoting it, so that a test sees exactly what was sent.
QUOTING = ("--chat-template", "{{ raise_exception('got <' + messages[-1].content | replace('\n', '|') + '>') }}")
# Wine moves the cursor over a space, and hides it while it draws.
BLANK = r"(?:\s|\x1b\[[0-9?;]*[A-Za-z])*"


class Console:
    def __init__(self, surefoot, *arguments):
        program, *words = surefoot.command(*arguments, "--device", "cpu")
        options = {"env": surefoot.environment, "encoding": "utf-8", "dimensions": (50, 200), "timeout": 60}
        self.child = pexpect.spawn(program, words, **options)

    def shows(self, text):
        self.child.expect(BLANK.join(re.escape(letter) for letter in text if not letter.isspace()))

    def answers(self, keys, text):
        self.child.send(keys)
        self.shows(text)

    def ends(self, keys):
        self.child.send(keys)
        self.child.expect(pexpect.EOF)
        return self.child.wait()


@pytest.fixture
def console(surefoot):
    opened = []

    def open_console(*arguments, first="to leave. >"):
        opened.append(Console(surefoot, *arguments))
        opened[-1].shows(first)
        return opened[-1]

    yield open_console
    for each in opened:
        each.child.close(force=True)


def test_it_reads_and_shows_unicode(console, greeter):
    chat = console("chat", greeter, *QUOTING)
    chat.answers("é Ж שלום 模型\r", "got <é Ж שלום 模型>")
    assert chat.ends("\x04") == 0


def test_a_paste_is_one_message_and_up_recalls_a_line(console, greeter):
    chat = console("chat", greeter, *QUOTING)
    chat.answers("first\rsecond\r", "got <first|second> >")
    chat.answers("\x1b[A again\r", "got <second again> >")
    assert chat.ends("/exit\r") == 0


def test_ctrl_c_stops_a_reply(console, random_model):
    """That it drops a line cannot be shown: Wine, unlike Windows, lets the read go on."""
    chat = console("chat", random_model, "--ignore-stop-tokens", "-n", 10**6)
    chat.child.send("Hello\r")
    chat.child.expect(r"(?s)Hello.{100}")
    chat.answers("\x03", "(stopped)")


def test_text_that_is_typed_in_place_of_a_pipe_is_unicode(console, greeter):
    typed = console("generate", greeter, "-f", "-", *QUOTING, first="on a line of its own.")
    typed.answers("é\rЖ\r\x04", "got <é|Ж>")
