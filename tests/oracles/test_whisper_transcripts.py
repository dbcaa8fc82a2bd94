"""What `surefoot transcribe` writes with trained weights, at its default precision, against transformers in fp32."""

import functools
import itertools
import json
import wave

import jiwer
import numpy as np
import pytest
from program import Program
from transformers.models.whisper.english_normalizer import BasicTextNormalizer
from whisper_oracle import RATE, Whisper, clips_in, folder_of, samples_of

pytestmark = pytest.mark.xdist_group("transcripts")

SIZES = ["tiny", "base", "small"]
UNSPACED = ("zh", "ja")
MINUTES = 20 * 60


@pytest.fixture(scope="module")
def transcripts(build_dir, data_dir, tmp_path_factory):
    """Ours and theirs, by clip. Both are greedy, are told the language, and never read a window again."""
    surefoot = Program(build_dir / "bin/surefoot", tmp_path_factory.mktemp("home"))
    clips = clips_in(data_dir / "speech")

    @functools.cache
    def of(size):
        ours = {}
        for language in sorted({clip.language for clip in clips}):
            own = [clip for clip in clips if clip.language == language]
            options = ("--language", language, "--temperature-step", 0, "--device", "cpu", "--json")
            output = surefoot("transcribe", folder_of(size), *(clip.path for clip in own), *options, timeout=MINUTES)
            ours |= zip(own, (json.loads(line)["text"] for line in output.stdout.splitlines()), strict=True)
        return ours, Whisper(size).transcripts(clips, build_dir / "tests/transcripts")

    return of


@pytest.mark.parametrize("size", SIZES)
def test_the_pooled_word_error_rate_is_at_most_a_point_worse(transcripts, size):
    english, other = Whisper(size).processor.tokenizer.normalize, BasicTextNormalizer()

    def rate(texts):
        spaced = [clip for clip in texts if clip.language not in UNSPACED]
        pairs = [map(english if clip.language == "en" else other, (clip.text, texts[clip])) for clip in spaced]
        return 100 * jiwer.wer(*map(list, zip(*pairs, strict=True)))

    ours, theirs = map(rate, transcripts(size))
    print(f"{size}: {ours:.2f}% against {theirs:.2f}%")
    assert 0 < theirs < 30, "the comparison means nothing"
    assert ours <= theirs + 1


@pytest.mark.parametrize("language", UNSPACED)
@pytest.mark.parametrize("size", SIZES)
def test_chinese_and_japanese_differ_by_at_most_two_characters(transcripts, size, language):
    ours, theirs = transcripts(size)
    [clip] = [clip for clip in ours if clip.language == language]
    edits = jiwer.process_characters(theirs[clip], ours[clip])
    print(f"{size}: {ours[clip]} against {theirs[clip]}")
    assert edits.substitutions + edits.deletions + edits.insertions <= 2


@pytest.mark.parametrize("clip", ["jfk/jfk.wav", "librispeech/1089-134686-0000.flac", "ljspeech/LJ001-0003.flac"])
def test_words_end_about_when_they_do_for_transformers(surefoot, data_dir, clip):
    """Ends, since a start is moved up after a pause. A tenth of a second is under the median filter's width.

    The first word always differs: transformers leaves the prompt out of the warping, so its first token ends at 0.
    """
    path, whisper = data_dir / "speech" / clip, Whisper("base")
    result = surefoot.json("transcribe", whisper.folder, path, "--word-timestamps", "--language", "en")
    ours = [word for segment in result["segments"] for word in segment["words"]]
    output = whisper.model.generate(**whisper.inputs([samples_of(path)]), language="en", return_token_timestamps=True)
    theirs = []
    for token, end in zip(output["sequences"][0], output["token_timestamps"][0].tolist(), strict=True):
        piece = whisper.processor.decode([token], skip_special_tokens=True)
        if piece.startswith(" "):
            theirs.append({"text": ""})
        if any(map(str.isalnum, piece)):
            theirs[-1] = {"text": theirs[-1]["text"] + piece, "end": end}

    texts = ["".join(filter(str.isalnum, word["text"].lower())) for word in [*theirs, *ours]]
    chunks = jiwer.process_words(" ".join(texts[: len(theirs)]), " ".join(texts[len(theirs) :])).alignments[0]
    pairs = [
        zip(theirs[chunk.ref_start_idx : chunk.ref_end_idx], ours[chunk.hyp_start_idx :], strict=False)
        for chunk in chunks
        if chunk.type == "equal"
    ]
    gaps = np.array([abs(one["end"] - other["end"]) for one, other in itertools.chain(*pairs)])
    print(f"{len(gaps)} of {len(theirs)} words: {np.round(gaps, 2)}")
    assert np.count_nonzero(gaps <= 0.1) >= 0.9 * len(theirs)


def write_wav(path, *parts):
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes((np.concatenate(parts) * 32768).clip(-32768, 32767).astype("<i2").tobytes())
    return path


@pytest.mark.parametrize("size", ["tiny", "base"])
def test_silence_and_noise_add_no_text(surefoot, data_dir, tmp_path, size):
    def text_of(*parts):
        path = write_wav(tmp_path / "made.wav", *parts)
        return BasicTextNormalizer()(surefoot.json("transcribe", folder_of(size), path)["text"]).split()

    jfk = samples_of(data_dir / "speech/jfk/jfk.wav")
    silence, noise = np.zeros(20 * RATE), np.random.default_rng(1).uniform(-1, 1, 40 * RATE)
    assert text_of(np.zeros(30 * RATE)) == text_of(0.5 * noise) == text_of(0.001 * noise) == []
    words = text_of(jfk)
    assert len(words) == 22
    assert text_of(jfk, silence) == text_of(jfk, 0.01 * noise) == text_of(silence, jfk) == words
    assert text_of(jfk, silence, silence, jfk) == words * 2
    knocks = 0.5 * noise * np.exp(-(np.arange(len(noise)) % 5000) / 100)
    assert text_of(knocks) == []
    assert text_of(jfk, knocks) == words


def test_a_long_recording_loses_and_repeats_nothing(surefoot, data_dir, tmp_path):
    """A speech of 69 seconds, six times over, so that the windows cut it in different places."""
    speech, times = samples_of(data_dir / "speech/long/voxpopuli-en-000.ogg"), 6
    result = surefoot.json("transcribe", folder_of("tiny"), write_wav(tmp_path / "long.wav", *[speech] * times))
    marks = [segment[side] for segment in result["segments"] for side in ("start", "end")]
    assert marks == sorted(marks)
    assert marks[-1] <= times * len(speech) / RATE
    # A word from each sentence, each said once.
    landmarks = ["asian", "domestic", "document", "longer", "unanimously", "markets", "stop"]
    assert [word for word in BasicTextNormalizer()(result["text"]).split() if word in landmarks] == landmarks * times


def test_the_language_is_detected_and_translated(surefoot, data_dir):
    clips = {clip.language: clip for clip in clips_in(data_dir / "speech") if 4 < clip.seconds < 14}
    output = surefoot("transcribe", folder_of("base"), *(clip.path for clip in clips.values()), "--translate", "--json")
    results = dict(zip(clips, map(json.loads, output.stdout.splitlines()), strict=True))
    assert [result["language"] for result in results.values()] == list(clips)
    # Every reading of the German is doubtful, so its words are sampled, and differ with a processor's rounding. The
    # fallback must still keep a whole sentence.
    assert len(results["de"]["text"].split()) >= 0.75 * len(clips["de"].text.split())
    assert {"people", "funeral"} <= set(BasicTextNormalizer()(results["es"]["text"]).split())


@pytest.mark.parametrize("clip", ["fleurs-es-000.ogg", "fleurs-es-002.ogg"])
def test_a_greedy_translation_is_that_of_transformers(surefoot, data_dir, clip):
    """In these clips no token wins by under 0.05 of a logit, so rounding decides nothing."""
    path = data_dir / "speech/fleurs" / clip
    options = ("--translate", "--temperature-step", 0, "--no-timestamps", "--quantize", "none", "--device", "cpu")
    whisper = Whisper("base")
    ours = surefoot.json("transcribe", whisper.folder, path, *options)["text"]
    tokens = whisper.model.generate(**whisper.inputs([samples_of(path)]), language="es", task="translate")
    assert ours == whisper.processor.decode(tokens[0], skip_special_tokens=True).strip()


def test_a_beam_search_finds_what_that_of_transformers_does(surefoot, data_dir):
    path, whisper = data_dir / "speech/fleurs/fleurs-en-004.ogg", Whisper("tiny")
    ours, theirs = [], []
    for beams in (1, 5):
        options = ("--beam-size", beams, "--no-timestamps", "--quantize", "none", "--language", "en")
        ours.append(surefoot.json("transcribe", whisper.folder, path, *options)["text"])
        tokens = whisper.model.generate(**whisper.inputs([samples_of(path)]), language="en", num_beams=beams)
        theirs.append(whisper.processor.decode(tokens[0], skip_special_tokens=True).strip())
    assert theirs[0] != theirs[1], "the beams make no difference to this clip"
    assert ours == theirs


def test_vulkan_gives_the_words_of_the_cpu(surefoot, data_dir, vulkan):
    command = ("transcribe", folder_of("tiny"), data_dir / "speech/jfk/jfk.wav", "--word-timestamps")
    gpu = surefoot.json(*command, "--device", "vulkan", "--strict", env=vulkan, timeout=MINUTES)
    cpu = surefoot.json(*command, "--device", "cpu")
    assert gpu["device"] == "vulkan:0"
    words = [BasicTextNormalizer()(result["text"]).split() for result in (gpu, cpu)]
    assert len(words[0]) == 22
    assert words[0] == words[1]
