#include "verify/prompt.h"

#include <algorithm>

#include "base/error.h"
#include "text/tokenizer.h"

namespace surefoot::verification {
namespace {

constexpr const char* kBuiltInText =
    "Once upon a time, a little goat lived high on a mountain. Every morning she climbed 1,200 steps to the top, and "
    "she never slipped. \"How do you do it?\" asked the fox. \"I try each stone before I trust it,\" said the goat. "
    "The fox laughed and ran ahead, but the first stone rolled away, and he slid all the way down to the river.";

// A small model gets enough to cross a page of the KV cache.
size_t default_length(const Graph& graph) {
  constexpr uint64_t kSmallModelWeights = 10'000'000;
  uint64_t weights = 0;
  for (const sfp_weight& weight : graph.weights()) weights += uint64_t{weight.rows} * weight.columns;
  return weights <= kSmallModelWeights ? SFP_PAGE_TOKENS + 4 : 10;
}

}  // namespace

size_t most_tokens_for(const Checkpoint& checkpoint) {
  if (!checkpoint.speech) return kMaxTokens;
  if (checkpoint.config.context < kMinTokens) {
    fail(SF_ERROR_UNSUPPORTED, "the model has room for {} tokens, and verifying takes {}", checkpoint.config.context,
         kMinTokens);
  }
  return std::min<size_t>(kMaxTokens, checkpoint.config.context);
}

Steps steps_for(const std::optional<std::string>& prompt, const Checkpoint& checkpoint, const Graph& graph) {
  const Tokenizer tokenizer(checkpoint.vocabulary);
  std::vector<Token> tokens;
  if (prompt) tokens = tokenizer.encode({{*prompt}});
  if (prompt && tokens.empty()) fail(SF_ERROR_ARGUMENT, "the prompt has no tokens");
  ensure_bos(tokenizer.vocabulary(), tokens);
  const size_t most = most_tokens_for(checkpoint);
  if (tokens.size() > most) {
    fail(SF_ERROR_LIMIT, "the prompt has {} tokens, past the limit of {} for verifying", tokens.size(), most);
  }

  const auto embeddings = static_cast<Token>(checkpoint.config.vocabulary);
  const size_t length = prompt ? kMinTokens : std::min(default_length(graph), most);
  for (const Token token : tokenizer.encode({{kBuiltInText}})) {
    if (tokens.size() < length) tokens.push_back(token);
  }
  // Ids in order make up for what the vocabulary cannot spell.
  while (tokens.size() < length) tokens.push_back(static_cast<Token>(tokens.size()) % embeddings);
  if (std::ranges::max(tokens) >= embeddings) {
    fail(SF_ERROR_CORRUPT, "the tokenizer has {} tokens, but the model has embeddings for only {}", tokenizer.size(),
         embeddings);
  }
  return {std::move(tokens)};
}

}  // namespace surefoot::verification
