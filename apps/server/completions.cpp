// POST /v1/completions

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>

#include "server/delivery.h"
#include "server/routes.h"

namespace surefoot::server {
namespace {

constexpr auto kCompletionFields = std::to_array<std::string_view>({"prompt", "best_of", "echo", "suffix"});
constexpr int32_t kDefaultCompletionTokens = 16;
constexpr size_t kMaxCompletions = 1024;
constexpr size_t kTokensInTrailStep = 32;

size_t characters_in(std::string_view text) {
  return std::ranges::count_if(text, [](char byte) { return (byte & 0xC0) != 0x80; });
}

struct RawPrompt {
  std::optional<std::string> text;  // Unless it came as tokens.
  std::vector<Token> tokens;
};

std::vector<RawPrompt> read_prompts(const Field& field, const Sampling& sampling, uint32_t token_count) {
  const Json& value = field.json();
  const bool is_list = value.is_array() && !value.empty() && !value.front().is_number();
  if (is_list && value.size() * sampling.choices > kMaxCompletions) {
    field.refuse(fmt::format("and 'n' ask for more than {} completions", kMaxCompletions));
  }
  std::vector<RawPrompt> prompts;
  for (const Field& each : is_list ? field.items() : std::vector{field}) {
    RawPrompt& prompt = prompts.emplace_back();
    if (!each.json().is_array()) {
      prompt.text = each.text();
      continue;
    }
    for (const Field& token : each.items())
      prompt.tokens.push_back(static_cast<Token>(token.integer(0, token_count - 1)));
  }
  return prompts;
}

// There is no template to keep a client's text apart from, and so it may spell special tokens, as its ids could.
std::vector<Token> tokens_of(const std::string& text, const Tokenizer& tokenizer) {
  std::vector<Token> tokens = tokenizer.encode(text, {.parse_special = true});
  const std::vector<Token> start = tokenizer.encode("", {.add_bos = true});
  if (std::ranges::mismatch(start, tokens).in1 != start.end())
    tokens.insert(tokens.begin(), start.begin(), start.end());
  return tokens;
}

Prompt prompt_of(std::vector<Token> tokens, size_t context_length) {
  if (tokens.empty()) throw Failure(400, "invalid_value", "'prompt' is empty", "prompt");
  if (tokens.size() > context_length) {
    throw Failure(400, "context_length_exceeded",
                  fmt::format("the prompt has {} tokens, but the context holds only {}", tokens.size(), context_length),
                  "prompt");
  }
  Prompt prompt;
  // A last step that is short is left out, since a prompt that goes on from this one would fill it.
  for (size_t at = 0; at + kTokensInTrailStep <= tokens.size(); at += kTokensInTrailStep) {
    const std::string_view bytes(reinterpret_cast<const char*>(&tokens[at]), kTokensInTrailStep * sizeof(Token));
    prompt.trail.push_back(std::hash<std::string_view>()(bytes));
  }
  prompt.begin = [tokens = std::move(tokens)](Session& session, const ReplyOptions& options) {
    return session.complete(tokens, options);
  };
  return prompt;
}

class CompletionWording final : public Wording {
 public:
  CompletionWording(std::vector<std::string> prompts, const Sampling& sampling, bool echoes)
      : prompts_(std::move(prompts)),
        choices_(sampling.choices),
        has_scores_(sampling.options.log_probabilities),
        echoes_(echoes) {}

  [[nodiscard]] Names names() const override { return {"cmpl-", "text_completion", "text_completion"}; }

  Json whole(size_t index, const Reply& reply) override {
    return choice_of(index, reply.text, reply.scores, reply.finish_reason);
  }

  std::vector<Json> step(size_t index, const Chunk& chunk) override {
    return std::vector<Json>(1, choice_of(index, chunk.text, chunk.scores, Json()));
  }

  std::vector<Json> end(size_t index, const Reply& reply) override {
    const auto rest = std::span(reply.scores).subspan(sent_[index].scores);
    return std::vector<Json>(1, choice_of(index, "", rest, reply.finish_reason));
  }

 private:
  struct Sent {
    std::optional<size_t> offset;  // In characters, from the start of the prompt.
    size_t scores = 0;
  };

  Json choice_of(size_t index, const std::string& text, std::span<const Score> scores, Json finish_reason) {
    const std::string& prompt = prompts_[index / choices_];
    Sent& sent = sent_[index];
    Json choice = member("index", index);
    choice["text"] = echoes_ && !sent.offset ? prompt + text : text;
    if (!sent.offset) sent.offset = characters_in(prompt);
    sent.scores += scores.size();
    choice["finish_reason"] = std::move(finish_reason);
    choice["logprobs"] = has_scores_ ? columns_of(scores, *sent.offset) : Json();
    return choice;
  }

  static Json columns_of(std::span<const Score> scores, size_t& offset) {
    Json columns;
    for (const char* name : {"tokens", "token_logprobs", "top_logprobs", "text_offset"}) columns[name] = Json::array();
    for (const Score& score : scores) {
      columns["tokens"].push_back(spelling_of(score));
      columns["token_logprobs"].push_back(logprob_of(score));
      Json& likeliest = columns["top_logprobs"].emplace_back(Json::object());
      for (const Score& other : score.alternatives) likeliest[spelling_of(other)] = logprob_of(other);
      likeliest[spelling_of(score)] = logprob_of(score);
      columns["text_offset"].push_back(std::exchange(offset, offset + characters_in(score.bytes)));
    }
    return columns;
  }

  std::vector<std::string> prompts_;
  size_t choices_;
  bool has_scores_;
  bool echoes_;
  std::map<size_t, Sent> sent_;
};

Sampling read_completion_fields(const Field& body, uint32_t token_count) {
  Sampling sampling = read_sampling(body, kCompletionFields, token_count);
  ReplyOptions& options = sampling.options;
  options.max_tokens = options.max_tokens.value_or(kDefaultCompletionTokens);
  if (const Field field = body["logprobs"]) {
    options.log_probabilities = true;
    options.alternatives = static_cast<int32_t>(field.integer(0, 20));
    if (body["echo"].flag_or(false)) body["echo"].refuse_unsupported("with 'logprobs', as a prompt is not scored");
  }
  if (const Field field = body["suffix"]; field && !field.text().empty()) {
    field.refuse_unsupported("write the model's own markers for filling in into 'prompt'");
  }
  if (const Field field = body["best_of"]; field && std::cmp_greater(field.integer(0, 20), sampling.choices)) {
    field.refuse_unsupported("ask for 'n' choices with 'logprobs', and pick one");
  }
  return sampling;
}

}  // namespace

Response answer_completion(Catalog& catalog, const Request& request, std::string body) {
  Json document = parse_body(std::exchange(body, {}));
  const Field fields(document);
  ServedModel& served = catalog.find(fields["model"], Catalog::Kind::kLanguage);
  const Sampling sampling = read_completion_fields(fields, served.token_count);
  const bool echoes = fields["echo"].flag_or(false);
  std::vector<RawPrompt> given = read_prompts(fields["prompt"], sampling, served.token_count);
  document = Json();

  Queue::Place place = served.queue.enter(request.client);  // Tokenising is work too.
  std::vector<Prompt> prompts;
  std::vector<std::string> texts;
  for (auto& [text, tokens] : given) {
    const bool needs_text = echoes || sampling.options.log_probabilities;
    if (text) tokens = tokens_of(*text, served.tokenizer);
    texts.push_back(!needs_text ? "" : text ? std::move(*text) : served.tokenizer.decode(tokens));
    prompts.push_back(prompt_of(std::move(tokens), served.context_length));
  }
  const auto generation = std::make_shared<Generation>(served, request.client, std::move(place), std::move(prompts),
                                                       sampling.choices, sampling.options);
  return deliver(generation, std::make_shared<CompletionWording>(std::move(texts), sampling, echoes), served.id,
                 sampling);
}

}  // namespace surefoot::server
