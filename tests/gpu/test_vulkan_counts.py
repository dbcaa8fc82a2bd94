"""What a decoded token costs, as the mock driver sees it at the Vulkan API and as `surefoot bench` reports it."""

import pytest

# The counts are the same under the sanitizers, which take minutes over them.
pytestmark = pytest.mark.native

TOKENS = 12


@pytest.fixture
def decode(surefoot, faulty, tmp_path):
    """Returns the report of `bench`, and the dispatches of each token, having checked that it makes no other call."""

    def trace(model, tokens, depth, profile):
        path = tmp_path / "trace"
        path.unlink(missing_ok=True)
        options = ("-p", 0, "-n", tokens, "--depth", depth, "-r", 1, "--device", "vulkan", "--strict")
        report = surefoot.json("bench", model, *options, env=faulty(profile=profile, trace=path))
        return report, path.read_text().splitlines()

    def run(model, depth=0, profile="discrete"):
        trace(model, 1, 0, profile)  # The first run checks the device.
        _, shorter = trace(model, 2, depth, profile)
        report, longer = trace(model, 2 + TOKENS, depth, profile)
        name, dispatches = longer[-1].split()
        assert name == "submit"
        assert longer == shorter + [longer[-1]] * TOKENS
        return report, int(dispatches)

    return run


@pytest.mark.parametrize(
    ("mix", "depth", "profile"), [("Q4_0", 0, "discrete"), ("Q4_K_M", 0, "integrated"), ("F16", 200, "discrete")]
)
def test_a_token_is_one_submission_with_at_most_8_dispatches_a_layer(synthesise, decode, mix, depth, profile):
    _, one_layer = decode(synthesise("tiny", mix, 1), depth, profile)
    report, three_layers = decode(synthesise("tiny", mix, 3), depth, profile)
    assert 0 < (three_layers - one_layer) / 2 <= 8

    counts = report["per_token"]
    assert (counts["submissions"], counts["allocations"], counts["recordings"]) == (1, 0, 0)
    assert counts["dispatches"] == three_layers
    assert 0 < counts["dispatches_per_layer"] <= 8


@pytest.mark.parametrize(("mix", "bytes_a_weight"), [("Q4_K", 144 / 256), ("Q8_0", 34 / 32), ("F16", 2)])
def test_a_token_reads_each_weight_byte_once(synthesise, decode, mix, bytes_a_weight):
    # The tiny shape's two layers and output matrix. Beside those a token reads a row of the embedding and five norms.
    matrices = (2 * (2 * 256 * 256 + 2 * 256 * 128 + 3 * 256 * 512) + 256 * 512) * bytes_a_weight
    report, _ = decode(synthesise("tiny", mix))
    assert matrices <= report["per_token"]["weight_bytes_read"] <= matrices + 256 * bytes_a_weight + 5 * 256 * 4


def test_unified_memory_takes_the_weights_without_a_second_copy(surefoot, synthesise, faulty, tmp_path):
    def allocated(layers):
        model, trace = synthesise("tiny", "F32", layers), tmp_path / f"trace-{layers}"
        options = ("-p", 0, "-n", 1, "-r", 1, "--device", "vulkan", "--strict")
        surefoot("bench", model, *options, env=faulty(profile="integrated"))
        report = surefoot.json("bench", model, *options, env=faulty(profile="integrated", trace=trace))
        calls = [line.split() for line in trace.read_text().splitlines()]
        return report["weight_bytes"], sum(int(number) for name, number in calls if name.endswith("_memory"))

    weights, memory = allocated(64)
    assert weights <= memory < 1.5 * weights
