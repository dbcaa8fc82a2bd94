"""The manual page and the completions, against `--help`. tests/packages tries them in man and in the shells."""

import re

import pytest


@pytest.mark.parametrize("printer", ["manual", "completions bash", "completions zsh", "completions fish"])
def test_every_command_and_option_is_there(surefoot, printer):
    text = surefoot(*printer.split()).stdout.replace("\\-", "-").replace("\\fB", "").replace(" -l ", " --")
    commands = re.findall(r"^  ([a-z]+)  ", surefoot("--help").stdout, re.MULTILINE)
    helps = "".join(surefoot(command, "--help").stdout for command in commands)
    options = set(re.findall(r"--[a-z-]+", helps))
    assert {"chat", "manual", "--no-think", "--beam-size"} <= {*commands, *options} <= set(re.findall(r"[a-z-]+", text))


def test_an_unknown_shell_is_wrong_usage(surefoot):
    assert "csh" in surefoot.fails("completions", "csh", status=2)
