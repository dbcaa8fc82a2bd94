#include "checkpoint/gguf_vocabulary.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <utility>

#include "checkpoint/bad_file.h"
#include "checkpoint/gguf.h"
#include "checkpoint/vocabulary_builder.h"

namespace surefoot {
namespace {

constexpr std::string_view kTokensKey = "tokenizer.ggml.tokens";
constexpr std::string_view kTypesKey = "tokenizer.ggml.token_type";
constexpr std::string_view kScoresKey = "tokenizer.ggml.scores";
constexpr std::string_view kMergesKey = "tokenizer.ggml.merges";

// The values of "tokenizer.ggml.token_type".
enum TokenType : int64_t { kNormal = 1, kUnknown, kControl, kUserDefined, kUnused, kByte };

// GGUF keeps only a name for a byte-level tokenizer's steps. These are the steps of each one's own tokenizer.json.
struct Dialect {
  std::array<std::string_view, 3> names;
  std::array<std::string_view, 2> patterns;
  bool composes = false;
  bool prefers_whole_words = false;
  bool add_bos = false;  // Unless the file says.
};

constexpr std::string_view kLlama3Words = R"((?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3})"
                                          R"(| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+)";
constexpr std::string_view kQwen2Words = R"((?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N})"
                                         R"(| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+)";
constexpr std::string_view kTekkenWords =
    R"([^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+)"
    R"(|[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*)"
    R"(|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+)";
constexpr std::string_view kGpt4oWords =
    R"([^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+(?i:'s|'t|'re|'ve|'m|'ll|'d)?)"
    R"(|[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*(?i:'s|'t|'re|'ve|'m|'ll|'d)?)"
    R"(|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+)";

constexpr auto kDialects = std::to_array<Dialect>({
    {.names = {"gpt-2", "phi-2", "default"}, .patterns = {kGpt2Words}},
    {.names = {"smollm", "starcoder", "refact"}, .patterns = {R"(\p{N})", kGpt2Words}},
    {.names = {"llama-bpe", "llama3", "llama-v3"},
     .patterns = {kLlama3Words},
     .prefers_whole_words = true,
     .add_bos = true},
    {.names = {"smaug-bpe", "dbrx"}, .patterns = {kLlama3Words}},
    {.names = {"tekken"}, .patterns = {kTekkenWords}, .prefers_whole_words = true, .add_bos = true},
    {.names = {"qwen2", "deepseek-r1-qwen"}, .patterns = {kQwen2Words}, .composes = true},
    {.names = {"gpt-4o"}, .patterns = {kGpt4oWords}},
});

// The length of an array, known before it is read.
uint64_t length_of(const Gguf& gguf, std::string_view key) {
  const auto entry = gguf.metadata().find(key);
  if (entry == gguf.metadata().end()) refuse(SF_ERROR_CORRUPT, gguf.path(), "the tokenizer lacks {}", key);
  const auto* array = std::get_if<GgufArray>(&entry->second);
  if (array == nullptr) refuse(SF_ERROR_CORRUPT, gguf.path(), "{} is not an array", key);
  return array->length;
}

void expect_one_for_each_token(const Gguf& gguf, std::string_view key) {
  if (length_of(gguf, key) != length_of(gguf, kTokensKey)) {
    refuse(SF_ERROR_CORRUPT, gguf.path(), "{} has {} entries for {} tokens", key, length_of(gguf, key),
           length_of(gguf, kTokensKey));
  }
}

std::vector<std::string> read_pieces(const Gguf& gguf) {
  check_token_count(length_of(gguf, kTokensKey), gguf.path());
  const std::vector<std::string_view> pieces = *gguf.strings(kTokensKey);
  for (const std::string_view piece : pieces) check_piece(piece, gguf.path());
  return {pieces.begin(), pieces.end()};
}

std::vector<int64_t> read_types(const Gguf& gguf) {
  if (!gguf.metadata().contains(kTypesKey)) {
    std::vector<int64_t> all_normal(length_of(gguf, kTokensKey), kNormal);
    return all_normal;
  }
  expect_one_for_each_token(gguf, kTypesKey);
  return *gguf.integers(kTypesKey);
}

// An integer that falls as `score` rises. A float's bits grow with its magnitude, and the sign is the highest.
uint32_t rank_of(float score) {
  return score > 0 ? 0x7fffffffU - std::bit_cast<uint32_t>(score) : std::bit_cast<uint32_t>(score) | 0x80000000U;
}

// SentencePiece joins any two neighbours that spell a piece, the best-scored piece first. So each way of cutting a
// piece into two others is a merge.
void derive_merges(const Gguf& gguf, const std::vector<int64_t>& types, VocabularyBuilder& builder) {
  expect_one_for_each_token(gguf, kScoresKey);
  const std::vector<double> scores = *gguf.numbers(kScoresKey);
  Vocabulary& vocabulary = builder.vocabulary();
  for (Token token = 0; token < std::ssize(types); ++token) {
    if (types[token] != kNormal && types[token] != kUserDefined) continue;
    if (std::isnan(scores[token])) refuse(SF_ERROR_CORRUPT, gguf.path(), "the score of token {} is NaN", token);
    constexpr double kLargest = std::numeric_limits<float>::max();
    const uint32_t rank = rank_of(static_cast<float>(std::clamp(scores[token], -kLargest, kLargest)));
    const std::string_view piece = vocabulary.pieces[token];
    for (size_t cut = 1; cut < piece.size(); ++cut) {
      const std::optional<Token> left = builder.find(piece.substr(0, cut));
      const std::optional<Token> right = left ? builder.find(piece.substr(cut)) : std::nullopt;
      if (right) vocabulary.merges.push_back({*left, *right, token, rank});
    }
    check_merge_count(vocabulary.merges.size(), gguf.path());
  }
}

// Phi-3 was trained with markers that swallow the line break after them, which GGUF has no key for.
void restore_phi3_stripping(VocabularyBuilder& builder) {
  constexpr Token kAssistant = 32001;
  constexpr Token kUser = 32010;
  if (builder.find("<|assistant|>") != kAssistant || builder.find("<|user|>") != kUser) return;
  for (Token token = kAssistant; token <= kUser; ++token) builder.added(token).strips_right = true;
  if (const std::optional<Token> end = builder.find("</s>")) builder.added(*end).strips_right = true;
}

void read_sentencepiece(const Gguf& gguf, const std::vector<int64_t>& types, VocabularyBuilder& builder) {
  if (gguf.flag("tokenizer.ggml.remove_extra_whitespaces").value_or(false)) {
    refuse(SF_ERROR_UNSUPPORTED, gguf.path(), "tokenizer.ggml.remove_extra_whitespaces is not supported");
  }
  Vocabulary& vocabulary = builder.vocabulary();
  const bool adds_space = gguf.flag("tokenizer.ggml.add_space_prefix").value_or(true);
  vocabulary.space_prefix = adds_space ? SpacePrefix::kEvery : SpacePrefix::kNone;
  vocabulary.markup_space_is_prefix = adds_space;
  vocabulary.add_bos = true;
  vocabulary.byte_fallback = true;
  vocabulary.unknown = builder.token(gguf.integer("tokenizer.ggml.unknown_token_id"));
  vocabulary.fuses_unknown = true;
  // The oldest files have no keys for these, and mean SentencePiece's own names.
  if (!vocabulary.unknown) vocabulary.unknown = builder.find("<unk>");
  if (!vocabulary.bos) vocabulary.bos = builder.find("<s>");
  if (!vocabulary.eos) vocabulary.eos = builder.find("</s>");
  derive_merges(gguf, types, builder);
  restore_phi3_stripping(builder);
}

const Dialect& dialect_of(const Gguf& gguf, const VocabularyBuilder& builder) {
  std::string_view name = gguf.string("tokenizer.ggml.pre").value_or("");
  // Llama 3's first GGUF files are older than the key.
  if (name.empty() || name == "default") name = builder.find("<|begin_of_text|>") == 128000 ? "llama-bpe" : "default";
  for (const Dialect& dialect : kDialects) {
    if (std::ranges::count(dialect.names, name) > 0) return dialect;
  }
  refuse(SF_ERROR_UNSUPPORTED, gguf.path(), "the pre-tokenizer {} is not supported", in_quotes(name));
}

void read_byte_level(const Gguf& gguf, VocabularyBuilder& builder) {
  const Dialect& dialect = dialect_of(gguf, builder);
  Vocabulary& vocabulary = builder.vocabulary();
  vocabulary.alphabet = Alphabet::kBytes;
  vocabulary.composes = dialect.composes;
  vocabulary.prefers_whole_words = dialect.prefers_whole_words;
  vocabulary.add_bos = dialect.add_bos;
  if (gguf.flag("tokenizer.ggml.add_space_prefix").value_or(false)) {
    vocabulary.space_prefix = SpacePrefix::kEveryWithout;
  }
  for (const std::string_view pattern : dialect.patterns) {
    if (!pattern.empty()) vocabulary.word_patterns.push_back({std::string(pattern)});
  }
  check_merge_count(length_of(gguf, kMergesKey), gguf.path());
  const std::vector<std::string_view> merges = *gguf.strings(kMergesKey);
  vocabulary.merges.reserve(merges.size());
  for (const std::string_view merge : merges) builder.add_merge(merge);
}

}  // namespace

Vocabulary read_gguf_vocabulary(const Gguf& gguf) {
  const std::optional<std::string_view> model = gguf.string("tokenizer.ggml.model");
  if (!model) refuse(SF_ERROR_UNSUPPORTED, gguf.path(), "the file holds no tokenizer");
  if (model != "llama" && model != "gpt2") {
    refuse(SF_ERROR_UNSUPPORTED, gguf.path(),
           "the tokenizer {} is not supported; SentencePiece ('llama') and byte-level BPE ('gpt2') are",
           in_quotes(*model));
  }

  VocabularyBuilder builder(read_pieces(gguf), gguf.path());
  Vocabulary& vocabulary = builder.vocabulary();
  vocabulary.bos = builder.token(gguf.integer("tokenizer.ggml.bos_token_id"));
  vocabulary.eos = builder.token(gguf.integer("tokenizer.ggml.eos_token_id"));
  builder.add_stop_token(builder.token(gguf.integer("tokenizer.ggml.eot_token_id")));
  builder.add_stop_token(builder.token(gguf.integer("tokenizer.ggml.eom_token_id")));
  vocabulary.chat_template = gguf.string("tokenizer.chat_template").value_or("");

  const std::vector<int64_t> types = read_types(gguf);
  for (Token token = 0; token < std::ssize(types); ++token) {
    const int64_t type = types[token];
    if (type == kUnknown || type == kControl || type == kUserDefined) {
      builder.added(token).special = type != kUserDefined;
    }
  }
  if (model == "llama") {
    read_sentencepiece(gguf, types, builder);
  } else {
    read_byte_level(gguf, builder);
  }
  vocabulary.add_bos = gguf.flag("tokenizer.ggml.add_bos_token").value_or(vocabulary.add_bos);
  return std::move(builder).finish();
}

}  // namespace surefoot
