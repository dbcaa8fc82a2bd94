#include "checkpoint/vocabulary_builder.h"

#include <algorithm>
#include <array>
#include <utility>

#include "checkpoint/bad_file.h"

namespace surefoot {
namespace {

// Many files name only the end of a document as EOS, though the model ends its turns with one of these.
constexpr auto kEndMarkers = std::to_array<std::string_view>(
    {"</s>", "<|endoftext|>", "<|end_of_text|>", "<|eot_id|>", "<|eom_id|>", "<|im_end|>", "<|end|>", "<|end_of_turn|>",
     "<end_of_turn>", "<|END_OF_TURN_TOKEN|>", "<|EOT|>", "<｜end▁of▁sentence｜>"});

// Markers where a file lists them as added tokens. As ordinary pieces they are text: "</s>" is also HTML.
constexpr auto kPlainMarkers =
    std::to_array<std::string_view>({"<s>", "</s>", "<unk>", "[INST]", "[/INST]", "[SYSTEM_PROMPT]", "[/SYSTEM_PROMPT]",
                                     "<start_of_turn>", "<end_of_turn>"});

// Whether `piece` is a name between two brackets, and not mere punctuation such as "<|>".
bool is_bracketed(std::string_view piece, std::string_view open, std::string_view close) {
  const auto is_letter = [](char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); };
  return piece.starts_with(open) && piece.ends_with(close) && std::ranges::any_of(piece, is_letter);
}

}  // namespace

void check_token_count(uint64_t count, const std::filesystem::path& file) {
  if (count > kMaxVocabularyTokens) {
    refuse(SF_ERROR_LIMIT, file, "the vocabulary has {} tokens, more than the limit of {}", count,
           kMaxVocabularyTokens);
  }
}

void check_merge_count(uint64_t count, const std::filesystem::path& file) {
  if (count > kMaxVocabularyMerges) {
    refuse(SF_ERROR_LIMIT, file, "the vocabulary has more merges than the limit of {}", kMaxVocabularyMerges);
  }
}

void check_piece(std::string_view piece, const std::filesystem::path& file) {
  if (piece.size() > kMaxPieceBytes) {
    refuse(SF_ERROR_LIMIT, file, "the token {} is longer than the limit of {} bytes", in_quotes(piece), kMaxPieceBytes);
  }
}

VocabularyBuilder::VocabularyBuilder(std::vector<std::string> pieces, std::filesystem::path file)
    : file_(std::move(file)), vocabulary_{.pieces = std::move(pieces)}, index_(vocabulary_.pieces) {
  if (vocabulary_.pieces.empty()) refuse(SF_ERROR_CORRUPT, file_, "the vocabulary has no tokens");
}

std::optional<Token> VocabularyBuilder::token(std::optional<int64_t> id) const {
  if (!id || *id < 0 || *id >= std::ssize(vocabulary_.pieces)) return std::nullopt;
  return static_cast<Token>(*id);
}

AddedToken& VocabularyBuilder::added(Token token) {
  return added_.try_emplace(token, AddedToken{.token = token}).first->second;
}

void VocabularyBuilder::add_merge(std::string_view left, std::string_view right) {
  const auto token_of = [&](std::string_view piece) {
    const std::optional<Token> found = find(piece);
    if (!found) {
      refuse(SF_ERROR_CORRUPT, file_, "the merge of {} and {} needs the token {}, which the vocabulary lacks",
             in_quotes(left), in_quotes(right), in_quotes(piece));
    }
    return *found;
  };
  merged_.assign(left).append(right);
  // Trainers number tokens in the order of their merges, which saves the look-up that most often misses the cache.
  std::vector<Merge>& merges = vocabulary_.merges;
  const auto merged_token = [&] {
    const Token latest = merges.empty() ? 0 : merges.back().merged;
    for (const Token guess : {latest, latest + 1}) {
      if (token(guess) && vocabulary_.pieces[guess] == merged_) return guess;
    }
    return token_of(merged_);
  };
  merges.push_back({token_of(left), token_of(right), merged_token(), static_cast<uint32_t>(merges.size())});
}

void VocabularyBuilder::add_merge(std::string_view pair) {
  const size_t space = pair.find(' ', 1);
  if (space == std::string_view::npos) {
    refuse(SF_ERROR_CORRUPT, file_, "the merge {} is not two tokens with a space between them", in_quotes(pair));
  }
  add_merge(pair.substr(0, space), pair.substr(space + 1));
}

void VocabularyBuilder::add_stop_token(std::optional<Token> token) {
  if (token) vocabulary_.stop_tokens.push_back(*token);
}

// Fine-tunes and converters often list a marker as an ordinary token, and a user could then type a turn of the chat.
void VocabularyBuilder::protect_markers() {
  const std::vector<std::string>& pieces = vocabulary_.pieces;
  for (Token token = 0; token < std::ssize(pieces); ++token) {
    if (is_bracketed(pieces[token], "<|", "|>") || is_bracketed(pieces[token], "<｜", "｜>")) {
      added(token).special = true;
    }
  }
  // Gemma lists HTML's tags as added tokens, and some of its files list the marks of a turn as ordinary ones.
  const bool is_gemmas = find("<bos>") && find("<start_of_turn>") && find("<end_of_turn>");
  for (const std::string_view marker : kPlainMarkers) {
    const std::optional<Token> token = find(marker);
    if (!token || (is_gemmas && marker.ends_with("s>"))) continue;
    if (is_gemmas || added_.contains(*token)) added(*token).special = true;
  }
  const auto protect_if_bracketed = [&](Token token) {
    if (is_bracketed(pieces[token], "<", ">") || is_bracketed(pieces[token], "[", "]")) added(token).special = true;
  };
  if (vocabulary_.bos) protect_if_bracketed(*vocabulary_.bos);
  std::ranges::for_each(vocabulary_.stop_tokens, protect_if_bracketed);
}

Vocabulary VocabularyBuilder::finish() && {
  add_stop_token(vocabulary_.eos);
  protect_markers();
  for (auto& [token, entry] : added_) {
    entry.normalized = entry.normalized && !entry.special;
    vocabulary_.added_tokens.push_back(entry);
    if (entry.special && std::ranges::count(kEndMarkers, vocabulary_.pieces[token]) > 0) add_stop_token(token);
  }
  std::vector<Token>& stops = vocabulary_.stop_tokens;
  std::ranges::sort(stops);
  stops.erase(std::unique(stops.begin(), stops.end()), stops.end());
  vocabulary_.add_bos = vocabulary_.add_bos && vocabulary_.bos;
  return std::move(vocabulary_);
}

}  // namespace surefoot
