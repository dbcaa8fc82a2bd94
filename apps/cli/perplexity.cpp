// `surefoot perplexity`: how well a model predicts a text, by llama-perplexity's method, so that the figures compare.
// The text is cut into chunks that do not overlap. In a chunk of n tokens, the predictions made at positions n/2 to
// n-2 are scored, so that each has at least half a chunk to go on.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "cli/commands.h"
#include "cli/input.h"
#include "cli/json_object.h"
#include "cli/loading.h"
#include "cli/output.h"
#include "cli/profile.h"

namespace surefoot::cli {
namespace {

constexpr size_t kDefaultChunk = 512;
constexpr size_t kShortestChunk = 3;  // Any shorter, and no position is scored.
constexpr size_t kRowsAtATime = 256;  // Bounds the logits' memory: 131 MB for a vocabulary of 128,000.

// Sums of the negative log-likelihoods of tokens.
struct Losses {
  double sum = 0;
  double sum_of_squares = 0;
  uint64_t count = 0;

  void add(std::span<const float> logits, Token actual) {
    const float top = *std::ranges::max_element(logits);
    double total = 0;
    for (const float logit : logits) total += std::exp(logit - top);
    const double loss = std::log(total) + top - logits[actual];
    sum += loss;
    sum_of_squares += loss * loss;
    ++count;
  }

  [[nodiscard]] double mean() const { return sum / static_cast<double>(count); }
  [[nodiscard]] double perplexity() const { return std::exp(mean()); }

  // Of the perplexity, to first order.
  [[nodiscard]] double standard_error() const {
    const double variance = sum_of_squares / static_cast<double>(count) - mean() * mean();
    return count > 1 && variance > 0 ? perplexity() * std::sqrt(variance / static_cast<double>(count - 1)) : 0;
  }
};

void score_chunk(Session& session, std::span<const Token> chunk, size_t logit_count, Losses& losses,
                 const std::function<void(size_t position)>& on_progress) {
  std::vector<float> logits;
  for (size_t first = chunk.size() / 2; first + 1 < chunk.size(); first += kRowsAtATime) {
    const size_t rows = std::min(kRowsAtATime, chunk.size() - 1 - first);
    logits.resize(rows * logit_count);
    session.evaluate(chunk.first(first + rows), logits, {.on_progress = [&](uint64_t done, uint64_t total) {
                       on_progress(first + rows - (total - done));
                     }});
    for (size_t row = 0; row < rows; ++row) {
      losses.add(std::span(logits).subspan(row * logit_count, logit_count), chunk[first + row + 1]);
    }
  }
}

}  // namespace

int run_perplexity(const Arguments& arguments) {
  if (arguments.context && *arguments.context < kShortestChunk) {
    throw UsageError(fmt::format("-c must be at least {} for perplexity", kShortestChunk));
  }
  const std::string text = read_prose(arguments.file);
  EventLog log(arguments.verbose);
  const Model model = load_model(arguments, log, kDefaultChunk).model;
  const sf_model_info& info = model.info();
  const Tokenizer tokenizer = model.tokenizer();

  std::vector<Token> tokens = tokenizer.encode(text, {.add_bos = true});
  tokens.resize(std::min(tokens.size(), arguments.token_limit.value_or(tokens.size())));
  const size_t length =
      std::min(tokens.size(), arguments.context.value_or(std::min<size_t>(kDefaultChunk, info.context_length)));
  if (length < kShortestChunk) {
    throw std::runtime_error(fmt::format("the text is too short: it has {}, and perplexity needs {}",
                                         count_text(length, "token"), kShortestChunk));
  }
  const size_t chunks = tokens.size() / length;
  tokens.resize(chunks * length);
  if (std::ranges::max(tokens) >= static_cast<int64_t>(info.logit_count)) {
    throw std::runtime_error(
        fmt::format("the text holds token {}, for which the model has no logit", std::ranges::max(tokens)));
  }

  const bool has_bos = !tokenizer.encode("", {.add_bos = true}).empty();
  Session session(model, {.context_length = length, .on_event = log.callback()});
  ProgressBar bar(ProgressBar::Unit::kTokens);
  Losses losses;
  for (size_t start = 0; start < tokens.size(); start += length) {
    if (has_bos) tokens[start] = tokens.front();
    score_chunk(session, std::span(tokens).subspan(start, length), info.logit_count, losses,
                [&](size_t position) { bar.update("scoring", start + position, tokens.size()); });
    if (arguments.verbose) tell(fmt::format("chunk {} of {}: {:.4f}", start / length + 1, chunks, losses.perplexity()));
  }

  report_profile(arguments, model);
  if (arguments.json) {
    print_json({{"perplexity", losses.perplexity()},
                {"standard_error", losses.standard_error()},
                {"chunks", uint64_t{chunks}},
                {"chunk_tokens", uint64_t{length}},
                {"scored_tokens", losses.count},
                {"device", model.info().device},
                {"events", log.events()}});
  } else {
    print(fmt::format("perplexity {:.4f} +/- {:.4f} ({} scored in {} of {}, on {})\n", losses.perplexity(),
                      losses.standard_error(), count_text(losses.count, "token"), count_text(chunks, "chunk"), length,
                      model.info().device));
  }
  return 0;
}

}  // namespace surefoot::cli
