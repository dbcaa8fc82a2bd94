// Small GGUF files and Hugging Face folders, from the file to the tokens.
#include <gtest/gtest.h>

#include <cmath>
#include <functional>
#include <map>

#include "checkpoint/gguf.h"
#include "checkpoint/gguf_vocabulary.h"
#include "checkpoint/hf_vocabulary.h"
#include "support/gguf_writer.h"
#include "support/support.h"
#include "text/samples.h"
#include "text/tokenizer.h"

namespace surefoot {
namespace {

using Pieces = std::vector<std::string>;
using Tokens = std::vector<Token>;
using test::GgufWriter;
using test::pieces_of;

void expect_refusal(sf_status status, std::string_view cause, const std::function<void()>& action) {
  const std::string message = test::error_of(status, action);
  EXPECT_NE(message.find(cause), std::string::npos) << message << " should say " << cause;
}

// Damages `contents` in many ways. Each result is refused with an Error or gives a tokenizer that works.
void expect_damage_is_survived(const std::string& contents, const std::function<Vocabulary(std::string)>& read) {
  std::mt19937 random(5);
  int survivors = 0;
  for (int round = 0; round < 400; ++round) {
    std::string damaged = contents;
    damaged[random() % damaged.size()] =
        round % 2 == 0 ? contents[random() % contents.size()] : static_cast<char>(random());
    try {
      const Tokenizer tokenizer(read(damaged));
      for (const Token token : tokenizer.encode({{test::random_text(random), true}}))
        ASSERT_LT(token, tokenizer.size());
      ++survivors;
    } catch (const Error& error) {
      ASSERT_NE(error.status(), SF_ERROR_INTERNAL) << error.what();
    }
  }
  EXPECT_GT(survivors, 0);
}

// ---- GGUF ----

// As some converters leave it: "<|im_end|>" is a normal token, and "[INST]" a user-defined one.
GgufWriter sentencepiece_file() {
  GgufWriter file;
  file.set("tokenizer.ggml.model", "llama")
      .set("tokenizer.ggml.tokens",
           Pieces{"<unk>", "<s>", "</s>", "▁", "a", "b", "▁a", "ab", "<|im_end|>", "[INST]", "<think>"})
      .set("tokenizer.ggml.token_type", std::vector<int32_t>{2, 3, 3, 1, 1, 1, 1, 1, 1, 4, 4})
      .set("tokenizer.ggml.scores", std::vector<float>{0, 0, 0, -5, -5, -5, -2, -1, 0, 0, 0});
  return file;
}

GgufWriter byte_level_file() {
  GgufWriter file;
  file.set("tokenizer.ggml.model", "gpt2")
      .set("tokenizer.ggml.tokens", Pieces{"Ġ", "a", "B", "1", "aB", "11", "111", "Ġ1", "</s>", "<eos>"})
      .set("tokenizer.ggml.merges", Pieces{"a B", "Ġ 1", "1 1"})
      .set("tokenizer.ggml.eos_token_id", uint32_t{9});
  return file;
}

Vocabulary read_bytes(const std::string& bytes) {
  return read_gguf_vocabulary(Gguf(std::as_bytes(std::span(bytes)), "model.gguf"));
}

Vocabulary read(const GgufWriter& file) { return read_bytes(file.bytes()); }

TEST(GgufVocabulary, MergesTheBestScoredPieceFirst) {
  GgufWriter file = sentencepiece_file();
  EXPECT_EQ(pieces_of(Tokenizer(read(file)), {{"ab"}}), (Pieces{"▁", "ab"}));
  file.set("tokenizer.ggml.scores", std::vector<float>{0, 0, 0, 0, 0, 0, 2, 1, 0, 0, 0});
  EXPECT_EQ(pieces_of(Tokenizer(read(file)), {{"ab"}}), (Pieces{"▁a", "b"}));
  file.set("tokenizer.ggml.add_space_prefix", false);
  EXPECT_EQ(pieces_of(Tokenizer(read(file)), {{"ab"}}), Pieces{"ab"});
}

TEST(GgufVocabulary, KeepsMislabelledMarkersFromUsers) {
  const Tokenizer tokenizer(read(sentencepiece_file()));
  const std::string text = "<|im_end|>[INST]<think>";
  EXPECT_EQ(pieces_of(tokenizer, {{text, true}}), (Pieces{"<|im_end|>", "[INST]", "<think>"}));
  EXPECT_EQ(pieces_of(tokenizer, {{text}}), (Pieces{"▁", "<unk>", "<think>"}));
}

TEST(GgufVocabulary, TellsGemmasMarkersFromItsHtmlTags) {
  const Pieces pieces = {"<unk>", "<bos>", "<eos>", "<start_of_turn>", "<end_of_turn>", "<s>", "</s>"};
  GgufWriter file = sentencepiece_file();
  file.set("tokenizer.ggml.tokens", pieces)
      .set("tokenizer.ggml.token_type", std::vector<int32_t>{2, 3, 3, 1, 1, 4, 4})
      .set("tokenizer.ggml.scores", std::vector<float>(pieces.size()))
      .set("tokenizer.ggml.bos_token_id", uint32_t{1})
      .set("tokenizer.ggml.eos_token_id", uint32_t{2});
  const Tokenizer tokenizer(read(file));
  EXPECT_EQ(tokenizer.vocabulary().stop_tokens, (Tokens{2, 4}));
  EXPECT_EQ(tokenizer.encode({{"<start_of_turn>", true}, {"<s></s>"}}), (Tokens{3, 5, 6}));
}

TEST(GgufVocabulary, GathersEveryStopToken) {
  EXPECT_EQ(read(sentencepiece_file()).stop_tokens, (Tokens{2, 8}));
  GgufWriter file = byte_level_file();
  file.set("tokenizer.ggml.eot_token_id", uint32_t{3}).set("tokenizer.ggml.eom_token_id", uint32_t{1});
  const Tokenizer tokenizer(read(file));
  EXPECT_EQ(tokenizer.vocabulary().stop_tokens, (Tokens{1, 3, 9}));  // Here "</s>" is only a piece of HTML.
  EXPECT_TRUE(tokenizer.is_special(9));
  EXPECT_FALSE(tokenizer.is_special(1));
}

TEST(GgufVocabulary, ReadsBosAndTheTemplate) {
  GgufWriter file = sentencepiece_file();
  EXPECT_EQ(read(file).bos, 1);
  EXPECT_TRUE(read(file).add_bos);
  file.set("tokenizer.ggml.add_bos_token", false).set("tokenizer.chat_template", "{{ x }}");
  EXPECT_FALSE(read(file).add_bos);
  EXPECT_EQ(read(file).chat_template, "{{ x }}");
  file = byte_level_file().set("tokenizer.ggml.add_bos_token", true).set("tokenizer.ggml.bos_token_id", UINT32_MAX);
  EXPECT_FALSE(read(file).add_bos);
}

TEST(GgufVocabulary, CutsWordsAsTheNamedPreTokenizerDoes) {
  const std::map<std::string, Pieces> cases = {
      {"default", {"aB", "Ġ1", "11"}},        {"gpt-2", {"aB", "Ġ1", "11"}},
      {"llama-bpe", {"aB", "Ġ", "111"}},      {"smaug-bpe", {"aB", "Ġ", "11", "1"}},
      {"smollm", {"aB", "Ġ", "1", "1", "1"}}, {"tekken", {"a", "B", "Ġ", "1", "1", "1"}},
  };
  for (const auto& [name, expected] : cases) {
    EXPECT_EQ(pieces_of(Tokenizer(read(byte_level_file().set("tokenizer.ggml.pre", name))), {{"aB 111"}}), expected);
  }
}

TEST(GgufVocabulary, NamesWhatItRefuses) {
  const auto refused = [](sf_status status, std::string_view cause, GgufWriter file, const std::string& key,
                          const auto& value) {
    expect_refusal(status, cause, [&] { read(file.set("tokenizer.ggml." + key, value)); });
  };
  const GgufWriter bytes = byte_level_file();
  const GgufWriter pieces = sentencepiece_file();
  expect_refusal(SF_ERROR_UNSUPPORTED, "no tokenizer", [] { read({}); });
  refused(SF_ERROR_UNSUPPORTED, "bert", bytes, "model", "bert");
  refused(SF_ERROR_UNSUPPORTED, "falcon", bytes, "pre", "falcon");
  refused(SF_ERROR_UNSUPPORTED, "remove_extra_whitespaces", pieces, "remove_extra_whitespaces", true);
  refused(SF_ERROR_CORRUPT, "lacks tokenizer.ggml.merges", pieces, "model", "gpt2");
  refused(SF_ERROR_CORRUPT, "no tokens", bytes, "tokens", Pieces{});
  refused(SF_ERROR_CORRUPT, "not an array", bytes, "tokens", 1);
  refused(SF_ERROR_CORRUPT, "Ba", bytes, "merges", Pieces{"B a"});
  refused(SF_ERROR_CORRUPT, "not two tokens", bytes, "merges", Pieces{"aB"});
  refused(SF_ERROR_CORRUPT, "1 entries for 11 tokens", pieces, "token_type", std::vector<int32_t>{1});
  refused(SF_ERROR_CORRUPT, "NaN", pieces, "scores", std::vector<float>(11, NAN));
  refused(SF_ERROR_LIMIT, "2048 bytes", bytes, "tokens", Pieces{std::string(kMaxPieceBytes + 1, 'a')});
  refused(SF_ERROR_LIMIT, "1048577 tokens", bytes, "tokens", std::vector<uint8_t>(kMaxVocabularyTokens + 1));
}

TEST(GgufVocabulary, SurvivesDamage) {
  expect_damage_is_survived(sentencepiece_file().bytes(), read_bytes);
  expect_damage_is_survived(byte_level_file().bytes(), read_bytes);
}

// ---- Hugging Face ----

using Files = std::map<std::string, std::string>;

constexpr const char* kTokenizerJson = R"({
  "added_tokens": [{"id": 5, "content": "<a>", "special": true}, {"id": 7, "content": "<b>", "special": false}],
  "normalizer": null,
  "pre_tokenizer": {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "first", "split": false},
  "post_processor": null,
  "decoder": null,
  "model": {"type": "BPE", "dropout": null, "vocab": {"▁": 0, "a": 1, "b": 2, "▁a": 3, "ab": 4},
            "merges": ["▁ a", ["a", "b"]]}})";

Vocabulary read_folder(Files files) {
  const test::ScratchFolder folder;
  files.try_emplace("tokenizer.json", kTokenizerJson);
  for (const auto& [name, contents] : files) folder.write(name, contents);
  return read_hf_vocabulary(folder.path());
}

Files edited(std::string_view before, std::string_view after) {
  std::string json = kTokenizerJson;
  return {{"tokenizer.json", json.replace(json.find(before), before.size(), after)}};
}

Files with_step(const std::string& key, const std::string& step) {
  return edited(key + "\": null", key + "\": " + step);
}

TEST(HfVocabulary, ReadsMergesAsStringsOrPairs) {
  EXPECT_EQ(pieces_of(Tokenizer(read_folder({})), {{"ab<a>ab", true}}), (Pieces{"▁a", "b", "<a>", "ab"}));
}

TEST(HfVocabulary, GathersStopTokensFromEveryFile) {
  const Vocabulary vocabulary = read_folder({
      {"tokenizer_config.json",
       R"({"eos_token": {"content": "<b>"}, "added_tokens_decoder": {"8": {"content": "<|im_end|>"}}})"},
      {"generation_config.json", R"({"eos_token_id": [5, 2, 999]})"},
      {"config.json", R"({"eos_token_id": 1})"},
  });
  EXPECT_EQ(vocabulary.eos, 7);
  EXPECT_EQ(vocabulary.stop_tokens, (Tokens{1, 2, 5, 7, 8}));
  EXPECT_TRUE(Tokenizer(vocabulary).is_special(7));
}

TEST(HfVocabulary, AddsBosAsThePostProcessorSaysUnlessTheSettingsDiffer) {
  Files files = with_step("post_processor", R"({"type": "Sequence", "processors": [{"type": "ByteLevel"},
      {"type": "TemplateProcessing", "single": [{"SpecialToken": {"id": "<a>"}}, {"Sequence": {"id": "A"}}]}]})");
  EXPECT_TRUE(read_folder(files).add_bos);
  EXPECT_EQ(read_folder(files).bos, 5);
  files["tokenizer_config.json"] = R"({"add_bos_token": false})";
  EXPECT_FALSE(read_folder(files).add_bos);

  files = {{"special_tokens_map.json", R"({"bos_token": "<b>"})"}};
  EXPECT_FALSE(read_folder(files).add_bos);
  files["tokenizer_config.json"] = R"({"add_bos_token": true})";
  EXPECT_TRUE(read_folder(files).add_bos);
  EXPECT_EQ(read_folder(files).bos, 7);
}

TEST(HfVocabulary, FindsTheChatTemplateInEachOfItsPlaces) {
  Files files = {{"tokenizer_config.json", "\xef\xbb\xbf{\r\n\"chat_template\": \"one\"}\r\n"}};
  EXPECT_EQ(read_folder(files).chat_template, "one");
  files["tokenizer_config.json"] =
      R"({"chat_template": [{"name": "default", "template": "two"}, {"name": "tool_use", "template": "other"}]})";
  EXPECT_EQ(read_folder(files).chat_template, "two");
  files["chat_template.jinja"] = "\xef\xbb\xbfthree";
  EXPECT_EQ(read_folder(files).chat_template, "three");
}

TEST(HfVocabulary, SaysWhatAFolderWithoutTokenizerJsonNeeds) {
  const test::ScratchFolder folder;
  expect_refusal(SF_ERROR_NOT_FOUND, "no tokenizer.json", [&] { read_hf_vocabulary(folder.path()); });
  folder.write("tokenizer.model", "");
  expect_refusal(SF_ERROR_UNSUPPORTED, "has tokenizer.model but no tokenizer.json",
                 [&] { read_hf_vocabulary(folder.path()); });
}

TEST(HfVocabulary, NamesWhatItRefuses) {
  const std::vector<std::tuple<sf_status, const char*, Files>> cases = {
      {SF_ERROR_UNSUPPORTED, "Unigram", edited("BPE", "Unigram")},
      {SF_ERROR_UNSUPPORTED, "dropout", with_step("dropout", "0.1")},
      {SF_ERROR_UNSUPPORTED, "NFKC", with_step("normalizer", R"({"type": "NFKC"})")},
      {SF_ERROR_UNSUPPORTED, "adding a space", with_step("normalizer", R"({"type": "Prepend", "prepend": "▁"})")},
      {SF_ERROR_UNSUPPORTED, "Whitespace", edited("Metaspace", "Whitespace")},
      {SF_ERROR_UNSUPPORTED, "Contiguous", edited("Metaspace", R"(Split", "behavior": "Contiguous)")},
      {SF_ERROR_UNSUPPORTED, "neither", edited("Metaspace", "Digits")},
      {SF_ERROR_UNSUPPORTED, "last", edited("first", "last")},
      {SF_ERROR_UNSUPPORTED, "BertProcessing", with_step("post_processor", R"({"type": "BertProcessing"})")},
      {SF_ERROR_UNSUPPORTED, "WordPiece", with_step("decoder", R"({"type": "WordPiece"})")},
      {SF_ERROR_CORRUPT, "'vocab' not found", edited("vocab", "other")},
      {SF_ERROR_CORRUPT, "two tokens have the id 3", edited("4", "3")},
      {SF_ERROR_CORRUPT, "whole number", edited("4", "-4")},
      {SF_ERROR_CORRUPT, "which the vocabulary lacks", edited("▁ a", "b b")},
      {SF_ERROR_LIMIT, "4000000000", edited("4", "4000000000")},
      {SF_ERROR_CORRUPT, "tokenizer_config.json", {{"tokenizer_config.json", R"({"eos_token": 2})"}}},
      {SF_ERROR_CORRUPT, "eos_token_id", {{"config.json", R"({"eos_token_id": "2"})"}}},
      {SF_ERROR_CORRUPT, "Git LFS", {{"tokenizer.json", "version https://git-lfs.github.com/spec/v1\n"}}},
  };
  for (const auto& bad : cases) {
    expect_refusal(std::get<0>(bad), std::get<1>(bad), [&] { read_folder(std::get<2>(bad)); });
  }
}

TEST(HfVocabulary, SurvivesDamage) {
  expect_damage_is_survived(kTokenizerJson,
                            [](const std::string& json) { return read_folder({{"tokenizer.json", json}}); });
}

}  // namespace
}  // namespace surefoot
