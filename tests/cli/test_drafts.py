"""--draft, --always-draft and --no-draft. tests/tasks has the corners."""

from collections.abc import Callable
from pathlib import Path

import tiny_models
from program import Program

CYCLE = "0123456789ABCDEFGHIJ"


def test_drafting_is_on_by_default_and_changes_no_token_of_a_story(surefoot: Program, stories: Path) -> None:
    prompt = "Once upon a time, there was a little girl named Lily. She loved to play outside in the park. Once"
    command = ("generate", stories, "--raw", "-p", prompt, "-n", 100, "--seed", 1, "--device", "reference")
    plain, drafted = surefoot.json(*command, "--no-draft"), surefoot.json(*command)
    assert drafted["tokens"] == plain["tokens"]
    assert (plain["drafted_token_count"], plain["accepted_token_count"]) == (0, 0)
    assert 0 < drafted["accepted_token_count"] < drafted["drafted_token_count"]


def test_a_draft_model_serves_generate_and_chat(surefoot: Program, greeter: Path) -> None:
    reply = surefoot.json("generate", greeter, "-p", "x", "--draft", greeter)
    assert reply["text"] == "Hi 🎄!" and reply["accepted_token_count"] > 0
    chat = surefoot("chat", greeter, "--draft", greeter, "-v", stdin="x\n")
    assert chat.stdout == "Hi 🎄!\n" and f"{reply['accepted_token_count']} accepted" in chat.stderr


def test_a_draft_model_that_will_not_do_is_named(
    surefoot: Program, greeter: Path, stories: Path, synthesise: Callable[..., Path]
) -> None:
    command = ("generate", greeter, "-p", "x", "--draft")
    assert "another vocabulary than Tiny (512 tokens and 260" in surefoot.fails(*command, stories)
    assert "cannot draft" in surefoot.fails(*command, synthesise("whisper-toy", "Q8_0", 1))
    assert "absent.gguf" in surefoot.fails(*command, "absent.gguf")
    assert "excludes" in surefoot.fails(*command, greeter, "--no-draft", status=2)


def test_vulkan_checks_drafts_on_request(
    surefoot: Program, write_model: Callable[..., Path], vulkan: dict[str, str]
) -> None:
    model = write_model(tiny_models.reciting_weights(CYCLE, endless=True))
    command = ("generate", model, "-p", CYCLE, "-n", 60, "--device", "vulkan", "--strict")
    assert surefoot.json(*command, env=vulkan)["drafted_token_count"] == 0
    reply = surefoot.json(*command, "--always-draft", env=vulkan)
    assert reply["text"] == 3 * CYCLE and reply["accepted_token_count"] > 30
