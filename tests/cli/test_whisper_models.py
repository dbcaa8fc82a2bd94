"""Whisper's model files, in both containers, from a disk and from a hub."""

import json

import pytest
from mock_hub import Hub
from toy_whisper import Whisper, recording

GREEDY = ["--temperature-step", 0, "--no-speech-threshold", 1, "--hear-silence"]
SHAPES = {
    "English only": Whisper(text_tokens=50256),
    "multilingual": Whisper(text_tokens=50257, encoder_layers=2, decoder_layers=2),
    "turbo or distilled": Whisper(text_tokens=50257, languages=100, mels=128, encoder_layers=3),
}


@pytest.fixture
def write(tmp_path):
    (tmp_path / "a.wav").write_bytes(recording(3))

    def write_files(files):
        (tmp_path / "model").mkdir(exist_ok=True)
        for name, data in files.items():
            (tmp_path / "model" / name).write_bytes(data)
        return "model"

    return write_files


def greeter(**shape):
    return Whisper(**shape).reciting(0, " Hello", 2)


@pytest.mark.parametrize(
    ("shape", "languages"), [("English only", 1), ("multilingual", 99), ("turbo or distilled", 100)]
)
def test_both_containers_hold_the_same_model(surefoot, write, shape, languages):
    model = SHAPES[shape]
    write(model.folder(timestamp_tokens=languages == 100) | {"ggml-toy.bin": model.ggml()})
    folder, file = (
        surefoot.json("transcribe", path, "a.wav", "--independent-windows", *GREEDY)
        for path in ("model", "model/ggml-toy.bin")
    )
    assert folder["segments"] and folder["segments"] == file["segments"]
    assert (folder["language"], folder["language_probability"]) == (file["language"], file["language_probability"])
    for path in ("model", "model/ggml-toy.bin"):
        report = surefoot.json("inspect", path)
        assert report["supported"] and report["architecture"] == "whisper"
        assert dict(zip(*map(report["encoder"].get, ["languages", "language_names"]), strict=True))["en"] == "english"
        assert (report["encoder"]["layers"], report["encoder"]["mels"]) == (model.encoder_layers, model.mels)
        assert (report["config"]["layers"], len(report["encoder"]["languages"])) == (model.decoder_layers, languages)


def test_an_english_model_knows_no_other_language(surefoot, write):
    model = write({"ggml-toy.en.bin": greeter(text_tokens=50256).ggml()})
    assert surefoot("transcribe", model, "a.wav").stdout == "Hello\n"
    assert "only English" in surefoot.fails("transcribe", model, "a.wav", "-l", "de", status=2)
    assert "languages      en\n" in surefoot("inspect", model).stdout


def test_a_quantised_file_is_run_as_it_is_stored(surefoot, synthesise, write):
    sizes = []
    for name in ("Q4_0", "Q4_1", "Q5_0", "Q5_1", "Q8_0"):
        model = synthesise("whisper-toy", name.lower())
        assert name in surefoot.json("inspect", model)["formats"]
        assert surefoot.json("transcribe", model, "a.wav", *GREEDY)["windows"] > 0
        sizes.append(surefoot.json("bench", model, "-n", 1, "-r", 1)["weight_bytes"])
    assert sizes == sorted(set(sizes))


def test_floats_become_q8_0_unless_that_is_turned_off(surefoot, write):
    model = write({"ggml-toy.bin": greeter().ggml()})
    default, q8_0, none = (
        surefoot.json("bench", model, "-n", 2, "-r", 1, *options)
        for options in ([], ["--quantize", "q8_0"], ["--quantize", "none"])
    )
    assert default["weight_bytes"] == q8_0["weight_bytes"] < none["weight_bytes"]
    assert default["encoder_ms"] > 0 and default["decoder_ms"] == pytest.approx(1000 / default["decode_tps"])


def test_the_tied_matrix_may_have_either_name(surefoot, write):
    model = greeter()
    model.tensors = [(a, b.replace("model.decoder.embed_tokens", "proj_out"), array) for a, b, array in model.tensors]
    assert surefoot("transcribe", write(model.folder()), "a.wav").stdout == "Hello\n"


def test_a_damaged_file_is_named_with_the_cause(surefoot, write):
    model = greeter()
    whole = model.ggml()
    model.tensors.pop()
    for data, cause in [
        (b"", "empty"),
        (whole[:30], "truncated"),
        (whole[:-1], f"at least {len(whole)} bytes, but it has {len(whole) - 1}"),
        (model.ggml(), "truncated: expected 50 tensors"),
        (whole + bytes(100), f"damaged at byte {len(whole)}"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
    ]:
        message = surefoot.fails("transcribe", write({"ggml-toy.bin": data}), "a.wav")
        assert "ggml-toy.bin" in message and cause in message


def test_a_damaged_folder_is_named_with_the_cause(surefoot, write):
    model = greeter()
    sound = model.folder() | {"generation_config.json": b"{}"}
    for files, cause in [
        ({"model.safetensors": sound["model.safetensors"][:-1]}, "truncated"),
        ({"tokenizer.json": sound["tokenizer.json"].replace(b"<|translate|>", b"<|other|>")}, "<|translate|>"),
        ({"generation_config.json": json.dumps({"alignment_heads": [[0, 7]]}).encode()}, "alignment_heads"),
        (model.folder(num_mel_bins=128), "model.encoder.conv1.weight"),
        (model.folder(decoder_layers=2), "decoder.blocks.1"),
        (model.folder(vocab_size=1000), "special tokens"),
        (model.folder(max_source_positions=500), "30 seconds"),
        (model.folder(tie_word_embeddings=False), "tie_word_embeddings"),
        (model.folder(quantization_config={"quant_method": "bitsandbytes"}), "bitsandbytes"),
    ]:
        assert cause in surefoot.fails("transcribe", write(sound | files), "a.wav")


def test_a_tuned_model_may_have_vocab_json_in_place_of_tokenizer_json(surefoot, write):
    files = greeter().folder() | {"preprocessor_config.json": b"{}"}
    ids = json.loads(files.pop("tokenizer.json"))["model"]["vocab"]
    with Hub(files | {"vocab.json": json.dumps(ids | {"<|endoftext|>": len(ids)}).encode()}) as hub:
        surefoot.environment |= {"HF_ENDPOINT": hub.url, "HF_HUB_OFFLINE": "0"}
        assert surefoot("transcribe", hub.REPOSITORY, "a.wav").stdout == "Hello\n"
    assert surefoot("transcribe", hub.REPOSITORY, "a.wav").stdout == "Hello\n"
    for damaged, cause in [({"a": 0}, "has 1 tokens"), *((ids | {"~~": bad}, "~~") for bad in (97, -1, 1000, "1"))]:
        model = write(files | {"vocab.json": json.dumps(damaged).encode()})
        message = surefoot.fails("transcribe", model, "a.wav")
        assert "vocab.json" in message and cause in message


def test_a_distilled_model_may_keep_its_teachers_alignment_heads(surefoot, write):
    model = write(greeter().folder() | {"generation_config.json": b'{"alignment_heads": [[25, 0]]}'})
    (segment,) = surefoot.json("transcribe", model, "a.wav", "--word-timestamps")["segments"]
    assert [word["text"] for word in segment["words"]] == [" Hello"]


def test_a_model_of_the_other_kind_is_refused(surefoot, write, random_model):
    assert "use a Whisper model" in surefoot.fails("transcribe", random_model, "a.wav")
    assert "transcri" in surefoot.fails("generate", write(greeter().folder()), "-p", "x")


def test_one_ggml_file_is_downloaded_from_a_repository_of_many(surefoot, write):
    files = dict.fromkeys(["ggml-base.bin", "ggml-base.en-q5_1.bin", "ggml-base.en-encoder.mlmodelc.zip"], b"unused")
    with Hub(files | {"ggml-base.en.bin": greeter().ggml()}) as hub:
        surefoot.environment |= {"HF_ENDPOINT": hub.url, "HF_HUB_OFFLINE": "0"}
        assert surefoot("transcribe", f"{hub.REPOSITORY}:base.en", "a.wav").stdout == "Hello\n"
        assert "one of base, base.en, base.en-q5_1" in surefoot.fails("transcribe", hub.REPOSITORY, "a.wav")
        assert hub.downloads() == ["ggml-base.en.bin"]
        hub.requests.clear()
        assert surefoot("transcribe", f"{hub.REPOSITORY}:base.en", "a.wav").stdout == "Hello\n"
        assert hub.requests == []


def test_a_folder_is_preferred_to_the_ggml_file_beside_it(surefoot, write):
    folder = greeter().folder()
    with Hub(folder | {"ggml-model.bin": b"unused"}) as hub:
        surefoot.environment |= {"HF_ENDPOINT": hub.url, "HF_HUB_OFFLINE": "0"}
        assert surefoot("transcribe", hub.REPOSITORY, "a.wav").stdout == "Hello\n"
        assert sorted(hub.downloads()) == sorted(folder)
