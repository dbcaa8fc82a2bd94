// Penalties, biases and scores, held to what plain arithmetic makes of sf_session_evaluate's logits.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "api/chat_rig.h"

namespace surefoot::test {
namespace {

class Sampling : public ChatRig {
 protected:
  Sampling() {
    options.max_tokens = 48;
    options.ignore_stop_tokens = 1;
  }

  Tokens generate() {
    EXPECT_OK(complete(kOpening));
    drain();
    return {reply().tokens, reply().tokens + reply().token_count};
  }

  // For each token of a reply, the row that it was chosen from. They are computed one by one, as the reply's were.
  std::vector<std::vector<float>> rows_before(const Tokens& tokens) {
    sf_session_options alone = SF_SESSION_OPTIONS_INIT;
    alone.isolated = 1;
    sf_session* other = nullptr;
    EXPECT_OK(sf_session_create(model, &alone, &other));
    std::vector<std::vector<float>> rows;
    Tokens context = kOpening;
    for (const sf_token token : tokens) {
      std::vector<float>& row = rows.emplace_back(kTinyTokens);
      EXPECT_OK(sf_session_evaluate(other, context.data(), context.size(), nullptr, row.data(), row.size()));
      context.push_back(token);
    }
    sf_session_free(other);
    return rows;
  }

  inline static const Tokens kOpening = {kBos, kA, kB, kA, kB};
};

TEST_F(Sampling, PenaltiesAndBiasesShiftLogitsAsOpenAiSays) {
  open(random_model());
  const Tokens plain = generate();
  const std::vector<sf_logit_bias> biases = {{plain[0], -INFINITY}, {kA, 6}, {kB, 4}};
  options.logit_biases = biases.data();
  options.logit_bias_count = biases.size();
  options.presence_penalty = 0.75F;
  options.frequency_penalty = 0.5F;
  const Tokens tokens = generate();
  ASSERT_EQ(tokens.size(), 48U);
  EXPECT_GT(std::ranges::count(tokens, kA), 2);

  auto rows = rows_before(tokens);
  for (size_t at = 0; at < tokens.size(); ++at) {
    for (const auto& [token, bias] : biases) rows[at][token] += bias;
    for (sf_token token = 0; token < kTinyTokens; ++token) {
      const auto times = std::count(tokens.data(), tokens.data() + at, token);  // The prompt does not count.
      if (times > 0) rows[at][token] -= 0.75F + (0.5F * static_cast<float>(times));
    }
    EXPECT_EQ(tokens[at], std::ranges::max_element(rows[at]) - rows[at].begin()) << at;
  }
}

TEST_F(Sampling, ScoresAreTheModelsOwnWhateverTheSamplerAndTheDraftsDo) {
  session_options.draft = 1;
  open(random_model());
  const sf_logit_bias repetitive{kA, 7};
  options.logit_biases = &repetitive;
  options.logit_bias_count = 1;
  options.temperature = 0.8F;
  options.seed = 5;
  options.log_probabilities = 1;
  options.alternatives = 20;
  const Tokens tokens = generate();
  const auto rows = rows_before(tokens);
  const sf_reply& latest = reply();
  EXPECT_GT(latest.accepted_token_count, 0U);
  ASSERT_EQ(latest.score_count, tokens.size());

  for (size_t at = 0; at < tokens.size(); ++at) {
    const std::vector<float>& row = rows[at];
    double total = 0;
    for (const float logit : row) total += std::exp(double{logit});
    Tokens ranked(row.size());
    std::iota(ranked.begin(), ranked.end(), 0);
    std::ranges::stable_sort(ranked, std::greater(), [&](sf_token token) { return row[token]; });
    const auto expect = [&](const sf_score& score, sf_token token) {
      EXPECT_EQ(score.token, token);
      EXPECT_NEAR(score.log_probability, row[token] - std::log(total), 2e-6);  // Two floats' last bits below 16.
    };
    expect(*latest.scores[at], tokens[at]);
    ASSERT_EQ(latest.scores[at]->alternative_count, 20U);
    for (size_t rank = 0; rank < 20; ++rank) expect(*latest.scores[at]->alternatives[rank], ranked[rank]);
  }
}

TEST_F(Sampling, ChunksCarryEachScoreOnceEvenWhereTheTextIsHeldBack) {
  open(scripted_model({{kAssistant, kA}, {kA, kB}, {kB, kSpace}}));
  const char* const stop = "b ";
  options = SF_REPLY_OPTIONS_INIT;
  options.stop = &stop;
  options.stop_count = 1;
  options.log_probabilities = 1;
  EXPECT_OK(sf_session_send(session, "", &options));
  Strings seen;
  const sf_chunk* chunk = nullptr;
  while (sf_session_next(session, &chunk) == SF_OK && chunk != nullptr) {
    std::string& line = seen.emplace_back(chunk->text);
    for (const sf_score* score : std::span(chunk->scores, chunk->score_count)) line += formatted("[{}]", score->bytes);
  }
  EXPECT_EQ(seen, (Strings{"a[a]", "[b][ ]"}));
}

TEST_F(Sampling, OptionsOutOfRangeAreNamed) {
  open(random_model());
  const auto refused = [&](std::string_view words, const auto& change) {
    sf_reply_options changed = options;
    change(changed);
    EXPECT_EQ(sf_session_send(session, "a", &changed), SF_ERROR_ARGUMENT) << words;
    EXPECT_TRUE(last_error_has(words)) << sf_last_error();
  };
  const auto biased = [](const sf_logit_bias& bias) {
    return [&bias](sf_reply_options& changed) { changed.logit_biases = &bias, changed.logit_bias_count = 1; };
  };
  refused("presence_penalty", [](auto& changed) { changed.presence_penalty = NAN; });
  refused("frequency_penalty", [](auto& changed) { changed.frequency_penalty = INFINITY; });
  refused("logit_biases", [](auto& changed) { changed.logit_bias_count = 1; });
  refused("token 267", biased({kTinyTokens, 1}));
  refused("logit bias", biased({kA, INFINITY}));
  refused("logit bias", biased({kA, NAN}));
  refused("only with log_probabilities", [](auto& changed) { changed.alternatives = 1; });
  refused("between 0 and 20", [](auto& changed) { changed.log_probabilities = 1, changed.alternatives = 21; });
}

TEST_F(Sampling, ASessionThatKeepsAllTurnsRefusesToOutgrowItsContext) {
  session_options.context_length = 24;
  session_options.keep_all_turns = 1;
  open(scripted_model({{kAssistant, kA}, {kA, kA}}));
  options.max_tokens = 4;
  EXPECT_EQ(say("b"), "aaaa");
  options.max_tokens = SF_DEFAULT;
  say("b");
  EXPECT_STREQ(reply().finish_reason, "length");
  EXPECT_EQ(events, Strings{"note context_full"});
  EXPECT_EQ(sf_session_send(session, "b", &options), SF_ERROR_CONTEXT_FULL);
}

}  // namespace
}  // namespace surefoot::test
