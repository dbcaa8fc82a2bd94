// The headers of whisper.cpp's files. tests/cli/test_whisper_models.py runs whole models.

#include <gtest/gtest.h>

#include "checkpoint/fixtures.h"
#include "checkpoint/whisper_ggml.h"

namespace surefoot::test {
namespace {

// Its tensors are of the right number, but of one block each.
struct GgmlSample {
  uint32_t vocabulary = 1612;
  uint32_t frames = 1500;
  uint32_t width = 64;
  uint32_t heads = 2;
  uint32_t encoder_layers = 1;
  uint32_t context = 448;
  uint32_t decoder_layers = 1;
  uint32_t mels = 1;
  uint32_t file_type = 1;
  uint32_t tensor_type = 0;
  uint32_t block_weights = 1;
  uint32_t block_bytes = 4;

  static std::string words(std::initializer_list<size_t> values) {
    std::string bytes;
    for (const size_t value : values) bytes += bytes_of(static_cast<uint32_t>(value));
    return bytes;
  }

  [[nodiscard]] std::string header() const {
    std::string bytes = "lmgg" + words({vocabulary, frames, width, heads, encoder_layers, context, width, heads,
                                        decoder_layers, mels, file_type, mels, 1});
    bytes += std::string(mels * sizeof(float), '\0') + words({4});
    for (const std::string_view piece : {" ", "a", " a", ""}) bytes += words({piece.size()}).append(piece);
    return bytes;
  }

  [[nodiscard]] std::string bytes() const {
    std::string bytes = header();
    for (uint32_t i = 0; i < 11 + (15 * encoder_layers) + (24 * decoder_layers); ++i) {
      const std::string name = formatted("t{}", i);
      bytes += words({2, name.size(), tensor_type, block_weights, 1}) + name + std::string(block_bytes, '\0');
    }
    return bytes;
  }
};

WhisperGgml parse_ggml(const std::string& bytes) {
  return parse_whisper_ggml(std::as_bytes(std::span(bytes)), "w.bin");
}

// The ids are those of OpenAI's tokenizers.
TEST(WhisperGgml, SpecialTokensFollowFromTheSizeOfTheVocabulary) {
  struct Case {
    uint32_t vocabulary;
    bool multilingual;
    Token end, transcribe, no_speech, first_timestamp;
    const char* last_language;
  };
  for (const Case& each : {Case{51864, false, 50256, 50358, 50361, 50363, "<|su|>"},
                           Case{51865, true, 50257, 50359, 50362, 50364, "<|su|>"},
                           Case{51866, true, 50257, 50360, 50363, 50365, "<|yue|>"}}) {
    const WhisperGgml model = parse_ggml(GgmlSample{.vocabulary = each.vocabulary}.bytes());
    const SpeechTokens& tokens = model.speech.tokens;
    const std::vector<std::string>& pieces = model.vocabulary.pieces;
    EXPECT_EQ(model.speech.multilingual, each.multilingual);
    EXPECT_EQ(tokens.end, each.end);
    EXPECT_EQ(tokens.transcribe(), each.transcribe);
    EXPECT_EQ(tokens.no_speech(), each.no_speech);
    EXPECT_EQ(tokens.first_timestamp(), each.first_timestamp);
    ASSERT_EQ(pieces.size(), each.vocabulary);
    EXPECT_EQ(pieces[tokens.translate() - 1], each.last_language);
    EXPECT_EQ(pieces[each.transcribe], "<|transcribe|>");
    EXPECT_EQ(pieces[each.first_timestamp + 51], "<|1.02|>");
    EXPECT_EQ(pieces.back(), "<|30.00|>");
  }
}

TEST(WhisperGgml, MergesFollowFromTheTokens) {
  const Vocabulary vocabulary = parse_ggml(GgmlSample().bytes()).vocabulary;
  EXPECT_EQ(vocabulary.pieces[2], "Ġa");
  ASSERT_EQ(vocabulary.merges.size(), 1U);
  EXPECT_EQ(vocabulary.merges[0].left, 0);
  EXPECT_EQ(vocabulary.merges[0].right, 1);
  EXPECT_EQ(vocabulary.merges[0].merged, 2);
}

TEST(WhisperGgml, LargeTurboAndDistilledShapesAreRead) {
  struct Case {
    uint32_t decoder_layers;
    size_t alignment_heads;
    uint32_t first_head;
  };
  for (const Case& each : {Case{32, 10, 7 * 20}, Case{4, 6, (2 * 20) + 4}, Case{2, 20, 20}}) {
    const GgmlSample sample{.vocabulary = 51866,
                            .width = 1280,
                            .heads = 20,
                            .encoder_layers = 32,
                            .decoder_layers = each.decoder_layers,
                            .mels = 128};
    const WhisperGgml model = parse_ggml(sample.bytes());
    EXPECT_EQ(model.speech.layers, 32U);
    EXPECT_EQ(model.speech.mels, 128U);
    EXPECT_EQ(model.decoder.layers, each.decoder_layers);
    EXPECT_EQ(model.decoder.head_size, 64U);
    EXPECT_EQ(model.decoder.feed_forward, 5120U);
    ASSERT_EQ(model.speech.alignment_heads.size(), each.alignment_heads);
    EXPECT_EQ(model.speech.alignment_heads.front(), each.first_head);
  }
}

TEST(WhisperGgml, ATensorsTypeIsItsOwnAndNotTheHeaders) {
  struct Case {
    uint32_t file_type, tensor_type, weights, bytes;
    Format format;
  };
  const ScratchFolder folder;
  for (const Case& each :
       {Case{1, 1, 1, 2, Format::kF16}, Case{2002, 2, 32, 18, Format::kQ4_0}, Case{2003, 3, 32, 20, Format::kQ4_1},
        Case{2008, 6, 32, 22, Format::kQ5_0}, Case{2009, 7, 32, 24, Format::kQ5_1},
        Case{2007, 8, 32, 34, Format::kQ8_0}, Case{2010, 10, 256, 84, Format::kQ2_K},
        Case{2011, 11, 256, 110, Format::kQ3_K}, Case{2012, 12, 256, 144, Format::kQ4_K},
        Case{2013, 13, 256, 176, Format::kQ5_K}, Case{2014, 14, 256, 210, Format::kQ6_K}}) {
    const std::string bytes = GgmlSample{.file_type = each.file_type,
                                         .tensor_type = each.tensor_type,
                                         .block_weights = each.weights,
                                         .block_bytes = each.bytes}
                                  .bytes();
    const Tensor last = open_checkpoint(folder.write("w.bin", bytes)).tensors.at("t49");
    EXPECT_EQ(last.format, each.format);
    EXPECT_EQ(last.shape, (std::vector<uint64_t>{1, each.weights}));
    EXPECT_EQ(last.offset, bytes.size() - each.bytes);
  }
}

TEST(WhisperGgml, RefusalsNameTheCause) {
  const ScratchFolder folder;
  const auto refuses = [&](sf_status status, const std::string& cause, const GgmlSample& sample) {
    expect_refusal(status, {cause, "w.bin"}, [&] { open_checkpoint(folder.write("w.bin", sample.bytes())); });
  };
  refuses(SF_ERROR_UNSUPPORTED, "IQ2_XXS",
          {.file_type = 2015, .tensor_type = 16, .block_weights = 256, .block_bytes = 66});
  refuses(SF_ERROR_UNSUPPORTED, "version 1 of ggml's block formats", {.file_type = 1002});
  refuses(SF_ERROR_UNSUPPORTED, "old GGML", {.frames = 4096});
  refuses(SF_ERROR_UNSUPPORTED, "context of 8 tokens", {.context = 8});
  refuses(SF_ERROR_CORRUPT, "cannot be of type 999", {.tensor_type = 999});
  refuses(SF_ERROR_CORRUPT, "cannot be of type 8", {.tensor_type = 8, .block_weights = 33});
  refuses(SF_ERROR_CORRUPT, "no room for Whisper's special tokens", {.vocabulary = 1000});
  refuses(SF_ERROR_CORRUPT, "does not divide into 3 heads", {.heads = 3});
  refuses(SF_ERROR_CORRUPT, "number of heads is 0", {.heads = 0});
  refuses(SF_ERROR_LIMIT, "heads of 2048", {.width = 4096});
  refuses(SF_ERROR_LIMIT, "4000000000 tokens", {.vocabulary = 4'000'000'000});
}

TEST(WhisperGgml, EveryCutIsNoticed) {
  const GgmlSample sample;
  const std::string whole = sample.bytes();
  const size_t header = sample.header().size();
  for (size_t size = 0; size < whole.size(); size += size < header + 60 || size + 60 > whole.size() ? 1 : 53) {
    if (size == header) continue;
    expect_refusal(SF_ERROR_CORRUPT, {"truncated", formatted(" {}", size)}, [&] { parse_ggml(whole.substr(0, size)); });
  }
  EXPECT_TRUE(parse_ggml(sample.header()).file.tensors.empty());
}

TEST(WhisperGgml, AFolderGivesItsOnlyFileByWhatItHolds) {
  const ScratchFolder folder;
  folder.write("ggml-base.bin", GgmlSample().bytes());
  EXPECT_EQ(open_checkpoint(folder.path()).name, "ggml-base");
  folder.write("ggml-base.bin", "");
  expect_refusal(SF_ERROR_CORRUPT, {"empty"}, [&] { open_checkpoint(folder.path()); });
  folder.write("ggml-base.bin", llama_gguf().bytes());
  EXPECT_EQ(open_checkpoint(folder.path()).family, "llama");
  folder.write("ggml-tiny.bin", "");
  expect_refusal(SF_ERROR_ARGUMENT, {"ggml-base.bin, ggml-tiny.bin"}, [&] { open_checkpoint(folder.path()); });
}

TEST(WhisperGgml, MutationsAreReadOrRefused) { read_mutations(GgmlSample().bytes(), parse_ggml, 600); }

}  // namespace
}  // namespace surefoot::test
