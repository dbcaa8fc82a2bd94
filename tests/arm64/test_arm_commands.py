"""The command line on each Arm64 tier, against known texts and against this machine's reference back end."""

import pytest
from program import Program
from toy_whisper import Whisper, recording

CPU = ("--device", "cpu", "--strict")
GREEDY = ("--temperature", 0)
TEXT = "Pack my box with five dozen liquor jugs, then the next."
LACKS = {
    "cpu:baseline": {"cpu:i8mm": "dotprod, i8mm", "cpu:dotprod": "dotprod"},
    "cpu:dotprod": {"cpu:i8mm": "i8mm"},
    "cpu:i8mm": {},
}


def test_devices_chooses_the_fastest_tier_and_says_why_not_the_others(surefoot, tier):
    report = surefoot.json("devices", "--device", "cpu")
    tiers = {each["id"]: each for each in report["devices"] if each["id"].startswith("cpu:")}
    assert list(tiers) == ["cpu:i8mm", "cpu:dotprod", "cpu:baseline"]
    assert report["chosen"] == tier
    for name, verdict in tiers.items():
        if name in LACKS[tier]:
            reason = f"the processor or the operating system lacks {LACKS[tier][name]}"
            assert (verdict["usable"], verdict["code"], verdict["reason"]) == (False, "missing_instructions", reason)
        else:
            reason = "it is the fastest tier that this machine can run" if name == tier else f"{tier} comes before it"
            assert (verdict["usable"], verdict["reason"]) == (True, reason)


def test_a_tier_that_the_processor_lacks_is_refused_and_never_run(emulated, greeter):
    surefoot = emulated("surefoot", "cortex-a53")
    assert "lacks dotprod" in surefoot.fails("generate", greeter, "-p", "x", "--device", "cpu:dotprod", "--strict")
    assert "cpu:i8mm, cpu:dotprod" in surefoot.fails("generate", greeter, "-p", "x", "--device", "cpu:avx2", status=2)


def test_chat_gives_the_reply_that_the_model_knows(surefoot, greeter):
    result = surefoot("chat", greeter, *CPU, *GREEDY, "--quantize", "q8_0", stdin="Grüß dich\nAgain\n")
    assert result.stdout.count("Hi 🎄!") == 2


def test_a_trained_model_tells_the_references_story(surefoot, native, stories, tier):
    command = ("generate", stories, "-p", "Once upon a time, there was a little girl named Lily.", "-n", 48, *GREEDY)
    ours = surefoot.json(*command, *CPU)
    assert ours["device"] == tier
    assert len(ours["tokens"]) == 48
    assert ours["text"] == native.json(*command, "--device", "reference", "--strict")["text"]


def test_each_op_agrees_with_a_trace_from_this_machine(surefoot, native, synthesise, tier):
    model = synthesise("tiny", "Q4_K_M", 1)
    native("verify", model, "--device", "cpu:baseline", "-p", "Pack my", "--save", "native.trace")
    report = surefoot.json("verify", model, *CPU, "--against", "native.trace")
    assert (report["device"], report["passed"]) == (tier, True)


@pytest.mark.parametrize("processor", ["max"])
def test_each_op_of_whisper_agrees_with_a_trace_from_this_machine(surefoot, native, synthesise, tier):
    model = synthesise("whisper-toy", "Q8_0")
    native("verify", model, "--device", "cpu:baseline", "-p", "Pack my box", "--save", "native.trace")
    report = surefoot.json("verify", model, *CPU, "--against", "native.trace")
    assert (report["device"], report["passed"]) == (tier, True)


def test_the_matrix_multiply_gives_the_very_bits_of_the_dot_product(emulated, synthesise):
    command = ("perplexity", synthesise("tiny", "Q4_K_M", 1), "-", "--strict", "--device")
    surefoot = emulated("surefoot", "max")
    first, second = (surefoot.json(*command, tier, stdin=TEXT) for tier in ("cpu:dotprod", "cpu:i8mm"))
    assert (first["device"], second["device"]) == ("cpu:dotprod", "cpu:i8mm")
    assert first["perplexity"] == second["perplexity"]


def test_a_model_runs_with_pages_of_64_kib(emulated, greeter):
    # The loader keeps names in the rest of its last page. qemu takes that for unmapped when memcpy reads it with SVE.
    variables = {"QEMU_PAGESIZE": 65536, "QEMU_CPU": "max,pauth=off,sve=off"}
    result = emulated("surefoot", "max")("chat", greeter, *CPU, *GREEDY, stdin="Hello\n", env=variables)
    assert "Hi 🎄!" in result.stdout


def test_transcribe_gives_the_words_that_the_model_knows(surefoot, tmp_path):
    (tmp_path / "a.wav").write_bytes(recording(3))
    (tmp_path / "model.bin").write_bytes(Whisper().reciting(0.5, " Grüß", " dich.", 1.24, 1.24, " 你好", 2.5).ggml())
    assert surefoot("transcribe", "model.bin", "a.wav", "--independent-windows", *CPU).stdout == "Grüß dich.\n你好\n"


def test_vulkan_computes_what_this_machine_does(emulated, build_dir, tmp_path):
    """No model runs there: the LLVM in Debian's lavapipe for Arm64 cannot compile a conversion from F16."""
    driver = {"VK_ICD_FILENAMES": "/usr/share/vulkan/icd.d/lvp_icd.aarch64.json", "MESA_SHADER_CACHE_DIR": tmp_path}
    # qemu starts no program of Arm's for the one that it runs, and so no worker.
    ours = emulated("example_broadcast", "neoverse-n1")("vulkan", env=driver | {"SUREFOOT_IN_PROCESS": 1})
    assert "fallback" not in ours.stderr
    expected = Program(build_dir / "bin/example_broadcast", tmp_path)("reference").stdout
    assert ours.stdout == expected.replace("reference", "vulkan:0")
