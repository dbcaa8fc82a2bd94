"""ONNX Runtime GenAI folders, against a forward pass in numpy. tests/oracles has those of GenAI's own builder."""

import json
from dataclasses import replace

import numpy as np
import pytest
import tiny_models
from c_abi import Library
from gpu_logits import BYTE_ERROR, FLOAT_ERROR, assert_close, random_tokens
from tiny_onnx import CPU, CUDA, DML, PUBLISHED_DML, SHORT_CONTEXT, Export, Form, field, varied_weights, varints

# Each with the bits that a weight of its matrices takes in memory.
FORMS = {
    "cpu": (CPU, 4.5),
    "cuda": (CUDA, 4.5),
    "dml": (DML, 5),
    "published dml": (PUBLISHED_DML, 5),
    "awq after norms": (replace(CUDA, awq=("norm",)), 4.5),
    "first cpu": (replace(CPU, attention="masked"), 4.5),
    "zero points in odd numbers": (replace(CPU, zero_points="packed", joined_gate=True), 5),
    "float zero points": (replace(CUDA, zero_points="floats", block=64), 5),
    "scales in the graph's file": (replace(DML, inline_below=1024), 5),
    "blocks of 16": (replace(CPU, block=16), 5),
    "blocks of 16 with zero points": (replace(CPU, block=16, zero_points="packed"), 6),
    "blocks of 256": (replace(CPU, block=256), 4.5),
    "8 bits": (replace(CPU, bits=8), 8.5),
    "8 bits with zero points": (replace(CUDA, bits=8, zero_points="packed", block=64), 9),
    "8 bits in blocks of 16": (replace(CPU, bits=8, block=16), 10),
    "tied": (replace(CPU, tied=True, zero_points="packed"), 5),
    "fp32": (Form(joined_gate=True), 32),
    "fp16, tied": (Form("float16", attention="masked", tiles_mask=True, tied=True), 16),
}
TOKENS = random_tokens(40)


@pytest.fixture
def exact_logits(build_dir):
    return lambda folder, tokens: Library(build_dir).logits(folder, "reference", tokens, 3, quantize="none")


@pytest.fixture
def export():
    return Export(varied_weights())


@pytest.fixture
def greeting():
    return Export(tiny_models.reciting_weights("Hi 🎄!"))


@pytest.mark.native
@pytest.mark.parametrize("name", FORMS)
def test_each_form_gives_the_logits_of_its_weights(tmp_path, exact_logits, logits, name):
    form, _ = FORMS[name]
    export = Export(varied_weights(96 if form.bits else 1056), form)  # Floats are read in bands of 1,024 rows.
    folder, expected = export.write(tmp_path / "model"), tiny_models.logits_of(export.weights, TOKENS)
    assert_close(exact_logits(folder, TOKENS), expected, FLOAT_ERROR)
    assert_close(logits(folder, TOKENS, one_by_one=3), expected, BYTE_ERROR if form.bits else FLOAT_ERROR)


@pytest.mark.parametrize("name", FORMS)
def test_each_form_takes_the_memory_that_the_docs_say(surefoot, tmp_path, name):
    form, bits = FORMS[name]
    export = Export(varied_weights(), form)
    report = surefoot.json("bench", export.write(tmp_path / "model"), "-p", 2, "-n", 1, "-r", 1, "--device", "cpu")
    float_bits = 8 * np.dtype(form.floats).itemsize
    special = {"token_embd": 0 if form.tied else 8.5 if form.bits else float_bits}
    sizes = [w.size * special.get(key, bits if w.ndim == 2 else float_bits) for key, w in export.weights.items()]
    sizes += [16 * gains.size for key, gains in export.initializers.items() if key.endswith(".awq")]
    assert report["weight_bytes"] == sum(sizes) / 8


@pytest.mark.native
@pytest.mark.parametrize("device", ["vulkan:0", "cuda:0"])
@pytest.mark.parametrize("name", ["cpu", "scales in the graph's file", "fp16, tied"])
def test_a_gpu_runs_what_was_exported_for_any_device(request, tmp_path, logits, name, device):
    env = request.getfixturevalue("vulkan") if device == "vulkan:0" else request.getfixturevalue("cuda")()
    export = Export(varied_weights(), FORMS[name][0])
    ours = logits(export.write(tmp_path / "model"), TOKENS, env, one_by_one=3, device=device)
    assert_close(ours, tiny_models.logits_of(export.weights, TOKENS), BYTE_ERROR if export.form.bits else FLOAT_ERROR)


@pytest.fixture
def grouped():
    """As Phi-3-medium's. The query heads that share their values have AWQ's gains each for itself."""
    return Export(varied_weights(heads=4, kv_heads=2), PUBLISHED_DML)


@pytest.mark.native
def test_the_published_directml_form_with_grouped_queries(tmp_path, exact_logits, logits, grouped):
    folder, expected = grouped.write(tmp_path / "model"), tiny_models.logits_of(grouped.weights, TOKENS)
    assert_close(exact_logits(folder, TOKENS), expected, FLOAT_ERROR)
    assert_close(logits(folder, TOKENS, one_by_one=3), expected, BYTE_ERROR)


@pytest.mark.native
def test_a_gpu_runs_the_published_directml_form(surefoot, tmp_path, logits, grouped, each_gpu):
    device, env = each_gpu
    folder = grouped.write(tmp_path / "model")
    assert_close(logits(folder, TOKENS, env, 3, device), tiny_models.logits_of(grouped.weights, TOKENS), BYTE_ERROR)
    report = surefoot.json("verify", folder, "--device", device, "-p", "Hi", env=env)
    assert {tensor["status"] for tensor in report["tensors"]} == {"passed"}


def test_the_operands_of_sums_and_of_gains_may_trade_places(surefoot, tmp_path):
    export = Export(varied_weights(), PUBLISHED_DML)
    command = ("-p", "abc", "-n", 8, "--temperature", 0, "--ignore-stop-tokens")
    usual = surefoot.json("generate", export.write(tmp_path / "usual"), *command)
    for name in ("blk.0.ffn_norm/Add", "blk.1.attn_norm/Add", "blk.0.ffn_down/Mul", "blk.1.attn_output/Mul"):
        export.node(name).inputs.reverse()
    assert surefoot.json("generate", export.write(tmp_path / "swapped"), *command)["tokens"] == usual["tokens"]


@pytest.mark.native
def test_listed_rope_tables_may_have_128k_rows(tmp_path, exact_logits):
    export = Export(varied_weights(), replace(PUBLISHED_DML, rope_rows=131072))
    ours = exact_logits(export.write(tmp_path / "model"), TOKENS)
    assert_close(ours, tiny_models.logits_of(export.weights, TOKENS), FLOAT_ERROR)


@pytest.mark.parametrize(
    ("name", "spoil", "words"),
    [
        ("blk.0.ffn_down.awq", lambda data: field(5, data[:-1] + b"\x81"), "lists 95 numbers for its 96 elements"),
        ("cos", lambda data: field(5, b"\x01\x01" + data[2:]), "lists 4097 numbers for its 4096 elements"),
        ("cos", lambda data: field(5, [data[:2], data[4:]]), "are not packed into one list"),
    ],
    ids=["short", "long", "in pieces"],
)
def test_a_damaged_list_is_named(surefoot, tmp_path, name, spoil, words):
    export = Export(varied_weights(), PUBLISHED_DML)
    path, listed = export.write(tmp_path / "model") / "model.onnx", varints(export.initializers[name])
    assert len(spoil(listed)) == len(field(5, listed))
    path.write_bytes(path.read_bytes().replace(field(5, listed), spoil(listed)))
    assert f'tensor "{name}" {words}' in surefoot.fails("generate", path, "-p", "a")


@pytest.mark.native
@pytest.mark.parametrize(
    "form", [replace(CPU, long_rope="if"), replace(DML, long_rope="shifted")], ids=["if", "shifted"]
)
@pytest.mark.parametrize(("usual", "length"), [("short", SHORT_CONTEXT), ("long", SHORT_CONTEXT + 1)])
def test_long_rope_takes_over_one_token_past_the_short_context(build_dir, tmp_path, form, usual, length):
    export = Export(varied_weights(), replace(form, usual_rope=usual, magnitude=1.19024))
    ours = Library(build_dir).logits(export.write(tmp_path / "model"), "reference", TOKENS[:length], 0, quantize="none")
    assert_close(ours, tiny_models.logits_of(export.weights, TOKENS[:length]), FLOAT_ERROR)


@pytest.mark.native
@pytest.mark.parametrize("factor", [1e-6, 1e7])
def test_scales_that_a_half_cannot_hold_lose_nothing(tmp_path, exact_logits, factor):
    weights = varied_weights()
    weights["output"] *= factor
    export = Export(weights)
    ours = exact_logits(export.write(tmp_path / "model"), TOKENS)
    assert_close(ours, tiny_models.logits_of(export.weights, TOKENS), FLOAT_ERROR)


def test_one_huge_scale_among_many_is_an_error_and_not_infinity(surefoot, tmp_path):
    export = Export(varied_weights(1056))
    export.initializers["blk.0.ffn_up.scales"][0] = 1e6
    message = surefoot.fails("generate", export.write(tmp_path / "model"), "-p", "a")
    assert "model.onnx.data" in message and "too large for Q4_0" in message


@pytest.mark.parametrize("name", ["published dml", "awq after norms", "fp32"])
def test_verify_passes(surefoot, tmp_path, name):
    folder = Export(varied_weights(), FORMS[name][0]).write(tmp_path / "model")
    assert surefoot.json("verify", folder, "--device", "cpu")["passed"]


@pytest.mark.parametrize("part", ["", "genai_config.json", "model.onnx", "model.onnx.data"])
def test_the_folder_or_a_file_in_it_chats(surefoot, tmp_path, greeting, part):
    assert (
        surefoot("chat", greeting.write(tmp_path / "model") / part, stdin="Hello\nAgain\n").stdout.count("Hi 🎄!") == 2
    )


def test_provider_options_and_windows_editors_change_nothing(surefoot, tmp_path, export):
    reply = lambda: surefoot.json("generate", tmp_path / "model", "-p", "a", "-n", 12)["tokens"]  # noqa: E731
    folder = export.write(tmp_path / "model")
    plain = reply()
    export.config["model"]["decoder"]["session_options"] = {"provider_options": [{"dml": {}}, {"cuda": {"a": "1"}}]}
    export.config["search"]["past_present_share_buffer"] = True
    for path in export.write(folder).glob("*.json"):
        path.write_bytes(
            b"\xef\xbb\xbf" + json.dumps(json.loads(path.read_bytes()), indent=2).encode().replace(b"\n", b"\r\n")
        )
    assert reply() == plain


def test_the_search_settings_are_the_defaults(surefoot, tmp_path, export):
    def reply(search, *options):
        export.config["search"] = search
        arguments = ("--raw", "-p", "a", "-n", 24, "--ignore-stop-tokens", "--seed", 1, *options)
        return surefoot.json("generate", export.write(tmp_path / "model"), *arguments)["tokens"]

    sampled = {"do_sample": True, "temperature": 1.5, "top_k": 7, "top_p": 0.75, "repetition_penalty": 1.25}
    by_hand = ("--temperature", 1.5, "--top-k", 7, "--top-p", 0.75, "--repetition-penalty", 1.25)
    greedy = reply(sampled, "--temperature", 0, "--repetition-penalty", 1)
    assert reply(sampled) == reply({}, *by_hand) != greedy
    assert reply({"do_sample": False, "temperature": 1.5}) == reply({"do_sample": True, "top_k": 1}) == greedy
    assert reply({"top_k": 1}, "--temperature", 1.5) != greedy
    assert len(reply({"max_length": 12})) < 12 < len(reply({"max_length": 12}, "-c", 64))


def test_any_of_the_listed_stop_tokens_ends_a_reply(surefoot, tmp_path, greeting):
    greeting.config["model"]["eos_token_id"] = [tiny_models.EOS, tiny_models.ids_of("i")[-1]]
    assert surefoot.json("generate", greeting.write(tmp_path / "model"), "-p", "Hello")["text"] == "H"


def test_inspect_and_tokenize(surefoot, tmp_path):
    export = Export(varied_weights(), DML)
    folder = export.write(tmp_path / "model")
    report = surefoot.json("inspect", folder)
    assert (report["container"], report["architecture"], report["supported"]) == ("ONNX Runtime GenAI", "llama", True)
    assert (report["config"]["feed_forward"], report["config"]["norm_epsilon"]) == (96, tiny_models.EPSILON)
    assert report["formats"]["Q4G128Z"]["tensors"] == 15
    assert report["weight_bytes"] == (folder / "model.onnx.data").stat().st_size - 1
    tables = export.initializers["cos"].size * 2
    assert report["parameters"] == sum(array.size for array in export.weights.values()) + tables
    assert "Q4G128Z" in surefoot("inspect", folder).stdout
    assert surefoot.json("tokenize", folder, stdin="Hi")["tokens"] == tiny_models.ids_of("Hi")


@pytest.mark.parametrize("share", [0, 0.001, 0.5, 1])
def test_a_cut_data_file_is_named_with_both_sizes(surefoot, tmp_path, export, share):
    path = export.write(tmp_path / "model") / "model.onnx.data"
    whole = path.read_bytes()
    kept = int(share * (len(whole) - 1))
    path.write_bytes(whole[:kept])
    for command in (["inspect"], ["generate", "-p", "a"]):
        message = surefoot.fails(*command, path.parent)
        assert (
            f"model.onnx.data: the file is truncated: expected at least {len(whole)} bytes, but it has {kept}"
            in message
        )


@pytest.mark.parametrize(
    ("name", "contents", "words"),
    [
        ("model.onnx.data", None, 'the data file "model.onnx.data" is missing'),
        ("model.onnx", None, 'the graph "model.onnx" is missing'),
        ("genai_config.json", None, "an ONNX graph but no genai_config.json"),
        (
            "model.onnx.data",
            b"version https://git-lfs.github.com/spec/v1\n",
            "model.onnx.data: this is a Git LFS pointer",
        ),
        ("model.onnx", b"version https://git-lfs.github.com/spec/v1\n", "model.onnx: this is a Git LFS pointer"),
        ("genai_config.json", b'{"model": {"type": "phi3v", "embedding": {}}}', "separate embedding graph"),
        (
            "genai_config.json",
            b'{"model": {"decoder": {"filename": "../model.onnx"}}}',
            '"../model.onnx" is not a file in',
        ),
        ("genai_config.json", b'{"model": 3}', "model must be an object"),
    ],
)
def test_a_missing_or_wrong_file_is_named(surefoot, tmp_path, export, name, contents, words):
    path = export.write(tmp_path / "model") / name
    path.unlink()
    if contents:
        path.write_bytes(contents)
    assert words in surefoot.fails("generate", path.parent, "-p", "a")


@pytest.mark.parametrize("location", ["../outside", "a/../../outside", "{}/outside", "..\\outside", "C:outside"])
def test_data_cannot_lie_outside_the_folder(surefoot, tmp_path, export, location):
    folder = export.write(tmp_path / "model", location=location.format(tmp_path))
    (folder / "model.onnx.data").rename(tmp_path / "outside")
    message = surefoot.fails("generate", folder, "-p", "a")
    assert "outside\" is not a file in the model's folder" in message


def test_files_may_be_links_as_in_hugging_faces_cache(surefoot, tmp_path, greeting):
    (tmp_path / "snapshot").mkdir()
    for number, path in enumerate(greeting.write(tmp_path / "blobs").glob("*.*")):
        (tmp_path / "snapshot" / path.name).symlink_to(path.rename(path.with_name(str(number))))
    assert surefoot.json("generate", tmp_path / "snapshot", "-p", "Hello")["text"] == "Hi 🎄!"


def change(name, inputs=None, op=None, **attributes):
    def apply(export):
        node = export.node(name)
        node.op, node.attributes = op or node.op, node.attributes | attributes
        for index, value in (inputs or {}).items():
            node.inputs += [""] * (index + 1 - len(node.inputs))
            node.inputs[index] = value

    return apply


def with_groups(groups):
    return lambda export: change(UP, {4: export.stored("groups", groups.astype(np.int32))})(export)


def bend_rope(export):
    for name in ("cos", "sin"):
        export.initializers[name][100:] = export.initializers[name][99]


UP, ATTENTION = "blk.1.ffn_up/MatMul", "blk.0/Attention"
SPOILERS = {
    "2 bits": (change(UP, bits=2), UP, "quantised to 2 bits"),
    "odd blocks": (change(UP, block_size=48), UP, "block_size is 48"),
    "packed for cuda": (change(UP, weight_prepacked=1), UP, "weight_prepacked is 1"),
    "other quantisation": (change(UP, op="MatMulBnb4"), UP, 'of type "MatMulBnb4"'),
    "wrong size": (change(UP, N=97), UP, "where the matrix needs"),
    "reordered groups": (with_groups(np.arange(64) % 2), UP, "g_idx"),
    "other activation": (change("blk.0.Sigmoid", op="Tanh"), "blk.0.Sigmoid", 'of type "Tanh"'),
    "unknown attribute": (change(ATTENTION, smooth_softmax=1), ATTENTION, '"smooth_softmax"'),
    "sinks": (change(ATTENTION, {11: "output_norm"}), ATTENTION, "input 11"),
    "no rope": (change(ATTENTION, do_rotary=0), ATTENTION, "no rope"),
    "another layer's cache": (change(ATTENTION, {3: "past_key_values.1.key"}), ATTENTION, "KV cache"),
    "other lengths": (change("lengths/Sub", op="Add"), "lengths/Sub", "the last position"),
    "a circle": (change("lengths/Sub", {0: "lengths/Sub/out"}), "lengths/Sub", "the last position"),
    "other epsilon": (change("blk.0.ffn_norm/Norm", epsilon=0.5), "blk.0.ffn_norm/Norm", "epsilon differs"),
    "other residual": (change("output_norm/Norm", {0: "blk.0.ffn_norm/sum"}), "output_norm/Norm", "residual stream"),
    "spare node": (lambda export: export.op("Relu", "logits", name="spare"), "spare", "no place"),
    "bent rope": (bend_rope, "blk.1/Attention", "steady rate"),
    "fewer layers": (
        lambda export: export.config["model"]["decoder"].update(num_hidden_layers=1),
        "blk.1/Attention",
        "genai_config.json",
    ),
}


@pytest.mark.parametrize("name", SPOILERS)
def test_what_is_not_recognised_is_refused_by_name(surefoot, tmp_path, export, name):
    spoil, node, words = SPOILERS[name]
    spoil(export)
    report = surefoot.json("inspect", export.write(tmp_path / "model"))
    assert not report["supported"]
    assert f'node "{node}"' in report["reason"] and words in report["reason"]


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (change("blk.1.ffn_norm/Add", {0: "blk.0.ffn_norm/Add/out"}), "residual stream"),
        (change("blk.1.ffn_norm/Add", op="Sub"), "no layer is added before it"),
        (change("blk.0.Sigmoid", {0: "blk.0.ffn_up/out"}), "its own sigmoid"),
        (change("blk.0.ffn_down/Mul", op="Div"), 'node "blk.0.ffn_down/Mul" of type "Div"'),
        (change("blk.0.ffn_down/Mul", {1: "blk.0.attn_output.awq"}), "has the shape [64], but"),
    ],
)
def test_what_only_resembles_the_published_directml_form_is_refused(surefoot, tmp_path, spoil, words):
    export = Export(varied_weights(), PUBLISHED_DML)
    spoil(export)
    assert words in surefoot.fails("generate", export.write(tmp_path / "model"), "-p", "a")


@pytest.mark.parametrize("name", SPOILERS)
def test_a_graph_is_judged_without_its_data_as_far_as_it_can_be(surefoot, tmp_path, export, name):
    spoil, _, words = SPOILERS[name]
    spoil(export)
    (export.write(tmp_path / "model") / "model.onnx.data").unlink()
    shows_in_data = name in ("reordered groups", "bent rope")
    assert ("is missing" if shows_in_data else words) in surefoot.fails("generate", tmp_path / "model", "-p", "a")


def test_a_mask_that_is_not_causal_is_refused(surefoot, tmp_path):
    export = Export(varied_weights(), FORMS["first cpu"][0])
    change("mask/Less", op="Greater")(export)
    assert 'node "mask/Less" of type "Greater"' in surefoot.fails("chat", export.write(tmp_path / "model"))


def test_groups_in_their_usual_order_are_accepted(surefoot, tmp_path, export):
    with_groups(np.arange(64) // 32)(export)
    assert surefoot.json("inspect", export.write(tmp_path / "model"))["supported"]
