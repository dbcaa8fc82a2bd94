// Real vocabularies, against the ids that their makers' tokenizers give.
#include <gtest/gtest.h>

#include <algorithm>
#include <iterator>
#include <sstream>
#include <thread>

#include "base/environment.h"
#include "base/file.h"
#include "base/path.h"
#include "checkpoint/checkpoint.h"
#include "support/support.h"
#include "text/samples.h"
#include "text/text_stream.h"
#include "text/tokenizer.h"

namespace surefoot {
namespace {

namespace fs = std::filesystem;
using Pieces = std::vector<std::string>;
using Tokens = std::vector<Token>;

constexpr const char* kPhi3Gguf = "tokenizers/ggml-vocab-phi-3.gguf";
constexpr const char* kPhi3Folder = "onnx-genai/phi3-mini-cpu-int4";

Tokenizer open_tokenizer(const char* name) { return Tokenizer(open_vocabulary(test::data_folder() / name)); }

struct Published {
  const char* label;
  const char* cases;       // Under tokenizers/, without ".inp" or ".out".
  const char* vocabulary;  // Under the test data. Null if it is named as the cases are, in the extra folder.
  bool add_bos;
  Tokens stop_tokens;
};

void PrintTo(const Published& published, std::ostream* out) { *out << published.label; }

class PublishedVocabulary : public testing::TestWithParam<Published> {
 protected:
  void SetUp() override {
    SUREFOOT_NEEDS_TEST_DATA();
    if (GetParam().vocabulary != nullptr) {
      tokenizer_.emplace(open_tokenizer(GetParam().vocabulary));
      return;
    }
    const fs::path name = fs::path(GetParam().cases).filename();
    const std::string folder = environment_variable("SUREFOOT_EXTRA_VOCABULARIES");
    if (folder.empty()) GTEST_SKIP() << "set SUREFOOT_EXTRA_VOCABULARIES to a folder that holds " << name;
    tokenizer_.emplace(open_vocabulary(to_path(folder) / name));
  }

  static std::string read_cases(const char* extension) {
    return read_file(test::data_folder() / "tokenizers" / (std::string(GetParam().cases) + extension), 1 << 20);
  }

  std::optional<Tokenizer> tokenizer_;
};

TEST_P(PublishedVocabulary, GivesTheExpectedIds) {
  constexpr std::string_view kEnd = "\n__ggml_vocab_test__\n";
  const std::string texts = read_cases(".inp");
  std::istringstream lines(read_cases(".out"));
  size_t start = 0;
  for (std::string line; std::getline(lines, line);) {
    const size_t end = texts.find(kEnd, start);
    const std::string text = texts.substr(start, end - start);
    std::istringstream ids(line);
    EXPECT_EQ(tokenizer_->encode({{text}}), Tokens(std::istream_iterator<Token>(ids), {})) << text;
    start = end + kEnd.size();
  }
  EXPECT_GT(start, 0);
  EXPECT_EQ(start, texts.size());
  EXPECT_EQ(tokenizer_->vocabulary().add_bos, GetParam().add_bos);
  EXPECT_EQ(tokenizer_->vocabulary().stop_tokens, GetParam().stop_tokens);
}

TEST_P(PublishedVocabulary, KeepsAUsersTextAsTextHoweverItIsCut) {
  std::mt19937 random(1);
  for (int round = 0; round < 500; ++round) {
    const std::string text = test::random_text(random);
    const Tokens tokens = tokenizer_->encode({{text}});
    ASSERT_EQ(tokenizer_->decode(tokens), text);
    ASSERT_TRUE(std::ranges::none_of(tokens, [&](Token token) { return tokenizer_->is_special(token); })) << text;
    const size_t cut = random() % (text.size() + 1);
    ASSERT_EQ(tokenizer_->encode({{text.substr(0, cut)}, {text.substr(cut)}}), tokens) << text;
  }
}

// Quadratic time would take minutes at this size, and a search that recursed would run out of stack.
TEST_P(PublishedVocabulary, EncodesVeryLongWords) {
  for (const std::string_view unit : {"a", " ", "\n ", "7", "語"}) {
    std::string text;
    while (text.size() < 150'000) text += unit;
    EXPECT_TRUE(tokenizer_->decode(tokenizer_->encode({{text}})) == text) << unit;
  }
}

INSTANTIATE_TEST_SUITE_P(
    All, PublishedVocabulary,
    testing::Values(Published{"Gpt2", "ggml-vocab-gpt-2.gguf", "tokenizers/ggml-vocab-gpt-2.gguf", false, {50256}},
                    Published{
                        "StarCoder", "ggml-vocab-starcoder.gguf", "tokenizers/ggml-vocab-starcoder.gguf", false, {0}},
                    Published{"Llama2", "ggml-vocab-llama-spm.gguf", "tokenizers/ggml-vocab-llama-spm.gguf", true, {2}},
                    Published{"Phi3", "ggml-vocab-phi-3.gguf", kPhi3Gguf, true, {2, 32000, 32007}},
                    Published{"Phi3Json", "ggml-vocab-phi-3.gguf", kPhi3Folder, true, {2, 32000, 32001, 32007}},
                    Published{"Llama3", "ids-only/ggml-vocab-llama-bpe.gguf", nullptr, true, {128001, 128009}},
                    Published{"Qwen2", "ids-only/ggml-vocab-qwen2.gguf", nullptr, false, {151643, 151645}}),
    testing::PrintToStringParamName());

TEST(Phi3, GivesTheSamePromptFromGgufAndFromJson) {
  SUREFOOT_NEEDS_TEST_DATA();
  const Prompt prompt = {{"<s><|user|>\n", true}, {"Hi</s>"}, {"<|end|>\n<|assistant|>\n", true}};
  const Pieces expected = {"<s>", "<|user|>", "▁Hi", "</", "s", ">", "<|end|>", "<|assistant|>"};
  EXPECT_EQ(test::pieces_of(open_tokenizer(kPhi3Gguf), prompt), expected);
  EXPECT_EQ(test::pieces_of(open_tokenizer(kPhi3Folder), prompt), expected);
}

TEST(Llama2, StreamsAnEmojiOfFourByteTokensAsOneChunk) {
  SUREFOOT_NEEDS_TEST_DATA();
  const Tokenizer tokenizer = open_tokenizer("tokenizers/ggml-vocab-llama-spm.gguf");
  ASSERT_EQ(test::pieces_of(tokenizer, {{"🎄"}}), (Pieces{"▁", "<0xF0>", "<0x9F>", "<0x8E>", "<0x84>"}));
  const Tokens tokens = tokenizer.encode({{"🎄"}});
  TextStream stream({});
  Pieces chunks;
  for (const Token token : tokens) chunks.push_back(stream.push(tokenizer.bytes(token)));
  EXPECT_EQ(chunks, (Pieces{" ", "", "", "", "🎄"}));
  EXPECT_EQ(tokenizer.decode(std::span(tokens).first(3)), "\ufffd");
}

TEST(SharedTokenizer, GivesEveryThreadTheSameIds) {
  SUREFOOT_NEEDS_TEST_DATA();
  const Tokenizer tokenizer = open_tokenizer("tokenizers/ggml-vocab-starcoder.gguf");
  std::mt19937 random(2);
  std::string text;
  while (text.size() < 20'000) text += test::random_text(random);
  std::array<Tokens, 4> results;
  {
    std::vector<std::jthread> threads;
    threads.reserve(results.size());
    for (Tokens& result : results) threads.emplace_back([&] { result = tokenizer.encode({{text, true}}); });
  }
  for (const Tokens& result : results) EXPECT_EQ(result, tokenizer.encode({{text, true}}));
}

}  // namespace
}  // namespace surefoot
