#include "checkpoint/whisper_vocabulary.h"

#include <utility>

#include "checkpoint/bad_file.h"
#include "checkpoint/vocabulary_builder.h"
#include "checkpoint/whisper_config.h"

namespace surefoot {
namespace {

// Any two tokens that spell a third merge into it, and the lowest id goes first.
void add_merges_into(Token token, VocabularyBuilder& builder) {
  const std::string_view piece = builder.vocabulary().pieces[token];
  for (size_t cut = 1; cut < piece.size(); ++cut) {
    const std::optional<Token> left = builder.find(piece.substr(0, cut));
    const std::optional<Token> right = left ? builder.find(piece.substr(cut)) : std::nullopt;
    if (left && right) builder.vocabulary().merges.push_back({*left, *right, token, static_cast<uint32_t>(token)});
  }
}

}  // namespace

SpeechTokens special_tokens_ending(uint32_t vocabulary_size) {
  constexpr uint32_t kLargeV3Vocabulary = 51866;  // It has one more language.
  SpeechTokens tokens{.languages = vocabulary_size == kLargeV3Vocabulary ? 100 : 99};
  tokens.end = static_cast<Token>(vocabulary_size) - SpeechTokens::kTimestamps - tokens.first_timestamp();
  return tokens;
}

Vocabulary whisper_vocabulary(std::vector<std::string> pieces, const SpeechTokens& special,
                              const std::filesystem::path& file) {
  pieces.resize(special.end);
  pieces.insert(pieces.end(), {"<|endoftext|>", "<|startoftranscript|>"});
  for (const Language& language : whisper_languages().first(special.languages)) {
    pieces.push_back(formatted("<|{}|>", language.code));
  }
  pieces.insert(pieces.end(), {"<|translate|>", "<|transcribe|>", "<|startoflm|>", "<|startofprev|>", "<|nospeech|>",
                               "<|notimestamps|>"});
  for (Token i = 0; i < SpeechTokens::kTimestamps; ++i) pieces.push_back(formatted("<|{}.{:02}|>", i / 50, i % 50 * 2));

  VocabularyBuilder builder(std::move(pieces), file);
  Vocabulary& vocabulary = builder.vocabulary();
  vocabulary.alphabet = Alphabet::kBytes;
  vocabulary.word_patterns = {{std::string(kGpt2Words)}};
  vocabulary.bos = special.start();
  vocabulary.add_bos = true;
  vocabulary.eos = special.end;
  for (Token token = special.end; token < std::ssize(vocabulary.pieces); ++token) builder.added(token).special = true;
  for (Token token = 0; token < special.end; ++token) {
    add_merges_into(token, builder);
    check_merge_count(vocabulary.merges.size(), file);
  }
  return std::move(builder).finish();
}

}  // namespace surefoot
