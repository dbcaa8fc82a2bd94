// Keeps the KV cache of use when a conversation is tokenised anew.
#pragma once

#include <set>
#include <span>
#include <vector>

#include "text/tokenizer.h"

namespace surefoot {

// `wanted`, with its start replaced by the longest start of `evaluated` that has the same text, special tokens and
// `tags`, since a model may write a word in other tokens than the tokenizer would pick. At `reply_starts`, positions in
// `evaluated`, any number of spaces counts as the same: models open with one or two, and templates put their own.
std::vector<Token> respell(const Tokenizer& tokenizer, const std::set<Token>& tags, std::span<const Token> wanted,
                           std::span<const Token> evaluated, const std::set<size_t>& reply_starts);

}  // namespace surefoot
