"""The other tests lean on the validation layer's silence and on the mock driver, so these show that both can speak."""

import signal

import pytest
from program import Program


@pytest.fixture
def careless(build_dir, tmp_path):
    path = build_dir / "bin/careless"
    if not path.exists():
        pytest.skip("careless was not built: it needs libvulkan-dev and glslc")
    return Program(path, tmp_path)


def test_a_correct_program_draws_no_message(careless, vulkan):
    assert careless("none", env=vulkan).stdout == "2\n"


@pytest.mark.parametrize(
    ("mistake", "message"),
    [("dispatches", "SYNC-HAZARD-"), ("submissions", "SYNC-HAZARD-"), ("leak", "VUID-vkDestroyDevice-device-")],
)
def test_a_mistake_is_reported_even_if_a_correct_run_follows(careless, vulkan, validation, mistake, message):
    careless(mistake, env=vulkan)
    careless("none", env=vulkan)
    assert message in validation.take()


@pytest.mark.parametrize("profile", ["discrete", "minimal"])
def test_the_memory_of_a_mock_card_must_not_be_mapped(careless, faulty, validation, profile):
    assert careless("none", env=faulty(profile=profile)).stdout == "2\n"
    assert validation.take() == ""
    careless("mapping", env=faulty(profile=profile))
    assert "VUID-vkMapMemory-memory-00682" in validation.take()


def test_the_mock_traces_each_call(careless, faulty, tmp_path):
    careless("none", env=faulty(trace=tmp_path / "trace"))
    names, numbers = zip(*map(str.split, (tmp_path / "trace").read_text().splitlines()), strict=True)
    assert names == (
        "buffer",
        "device_memory",
        "pipelines",
        "descriptor_sets",
        *("command_buffers", "record", "submit") * 2,
    )
    assert (numbers[6], numbers[9]) == ("0", "2")


def test_the_mock_spoils_the_dispatch_that_it_is_told_to(careless, faulty):
    assert careless("none", env=faulty("wrong:2")).stdout == "1\n"


@pytest.mark.parametrize(("mode", "result"), [("oom:0", -2), ("lost:2", -4), ("no-device", -3)])
def test_the_mock_fails_as_it_is_told_to(careless, faulty, mode, result):
    assert f"error: VkResult {result}\n" in careless.fails("none", env=faulty(mode, validate=False))


@pytest.mark.native
@pytest.mark.parametrize("mode", ["crash-init", "crash-pipeline"])
def test_the_mock_crashes(careless, faulty, mode):
    careless("none", env=faulty(mode), status=-signal.SIGSEGV)


@pytest.mark.parametrize("settings", [{"mode": "wrng"}, {"mode": "oom"}, {"mode": "none:1"}, {"profile": "least"}])
def test_the_mock_refuses_a_setting_that_it_does_not_know(careless, faulty, settings):
    assert "faulty_icd: bad " in careless("none", env=faulty(**settings), status=97).stderr
