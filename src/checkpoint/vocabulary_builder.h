// What the readers of every container share: checked ids, merges by id, and which tokens are special or end a reply.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "checkpoint/piece_index.h"
#include "checkpoint/vocabulary.h"

namespace surefoot {

// The cut that GPT-2 makes, and that a ByteLevel step implies.
inline constexpr std::string_view kGpt2Words =
    R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)";

// Fail if a file's count or piece is past its limit.
void check_token_count(uint64_t count, const std::filesystem::path& file);
void check_merge_count(uint64_t count, const std::filesystem::path& file);
void check_piece(std::string_view piece, const std::filesystem::path& file);

class VocabularyBuilder {
 public:
  // `file` serves for messages.
  VocabularyBuilder(std::vector<std::string> pieces, std::filesystem::path file);
  VocabularyBuilder(const VocabularyBuilder&) = delete;
  VocabularyBuilder& operator=(const VocabularyBuilder&) = delete;

  // For the fields that need no checks. The pieces must stay as they are.
  Vocabulary& vocabulary() { return vocabulary_; }

  [[nodiscard]] std::optional<Token> find(std::string_view piece) const { return index_.find(piece); }

  // Empty for an id outside the vocabulary, which is how files say "none".
  [[nodiscard]] std::optional<Token> token(std::optional<int64_t> id) const;

  // The entry of an added token, which is made if there is none yet.
  AddedToken& added(Token token);

  // Appends a merge that ranks after all before it. `pair` is two pieces with a space between them.
  void add_merge(std::string_view left, std::string_view right);
  void add_merge(std::string_view pair);

  void add_stop_token(std::optional<Token> token);

  // Makes chat markers special whatever the file called them, and completes the stop tokens.
  Vocabulary finish() &&;

 private:
  void protect_markers();

  std::filesystem::path file_;
  Vocabulary vocabulary_;
  PieceIndex index_;
  std::map<Token, AddedToken> added_;
  std::string merged_;  // Kept for its capacity.
};

}  // namespace surefoot
