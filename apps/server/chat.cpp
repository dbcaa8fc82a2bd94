// POST /v1/chat/completions

#include <map>

#include "server/chat_request.h"
#include "server/delivery.h"
#include "server/routes.h"

namespace surefoot::server {
namespace {

Json json_of(const ToolCall& call, Json entry = {}) {
  entry["id"] = call.id;
  entry["type"] = "function";
  entry["function"] = member("name", call.name);
  entry["function"]["arguments"] = call.arguments;
  return entry;
}

Json json_of(const Score& score) {
  Json entry = member("token", spelling_of(score));
  entry["logprob"] = logprob_of(score);
  Json& bytes = entry["bytes"] = Json::array();
  for (const char byte : score.bytes) bytes.push_back(size_t{static_cast<unsigned char>(byte)});
  return entry;
}

Json logprobs_of(const std::vector<Score>& scores) {
  Json content = Json::array();
  for (const Score& score : scores) {
    Json& alternatives = content.emplace_back(json_of(score))["top_logprobs"] = Json::array();
    for (const Score& alternative : score.alternatives) alternatives.push_back(json_of(alternative));
  }
  Json logprobs = member("content", std::move(content));
  logprobs["refusal"] = Json();
  return logprobs;
}

class ChatWording final : public Wording {
 public:
  explicit ChatWording(bool has_scores) : has_scores_(has_scores) {}

  [[nodiscard]] Names names() const override { return {"chatcmpl-", "chat.completion", "chat.completion.chunk"}; }

  Json whole(size_t index, const Reply& reply) override {
    Json message = member("role", "assistant");
    message["content"] = reply.text.empty() && !reply.tool_calls.empty() ? Json() : Json(reply.text);
    message["refusal"] = Json();
    if (!reply.thinking.empty()) message["reasoning_content"] = reply.thinking;
    for (const ToolCall& call : reply.tool_calls) message["tool_calls"].push_back(json_of(call));
    return choice_of(index, "message", std::move(message), has_scores_ ? logprobs_of(reply.scores) : Json(),
                     reply.finish_reason);
  }

  std::vector<Json> step(size_t index, const Chunk& chunk) override {
    std::vector<Json> choices = opening(index);
    Sent& sent = sent_[index];
    Json delta = Json::object();
    if (!chunk.thinking.empty()) delta["reasoning_content"] = chunk.thinking;
    if (!chunk.text.empty()) delta["content"] = chunk.text;
    for (const ToolCall& call : chunk.tool_calls) {
      delta["tool_calls"].push_back(json_of(call, member("index", sent.calls++)));
    }
    sent.scores += chunk.scores.size();
    choices.push_back(
        choice_of(index, "delta", std::move(delta), chunk.scores.empty() ? Json() : logprobs_of(chunk.scores)));
    return choices;
  }

  std::vector<Json> end(size_t index, const Reply& reply) override {
    std::vector<Json> choices = opening(index);
    const std::vector<Score> rest(reply.scores.begin() + static_cast<ptrdiff_t>(sent_[index].scores),
                                  reply.scores.end());
    choices.push_back(
        choice_of(index, "delta", Json::object(), rest.empty() ? Json() : logprobs_of(rest), reply.finish_reason));
    return choices;
  }

 private:
  struct Sent {
    size_t calls = 0;
    size_t scores = 0;
  };

  static Json choice_of(size_t index, const char* name, Json said, Json logprobs = {}, Json finish_reason = {}) {
    Json choice = member("index", index);
    choice["logprobs"] = std::move(logprobs);
    choice["finish_reason"] = std::move(finish_reason);
    choice[name] = std::move(said);
    return choice;
  }

  // The role has an event of its own, as OpenAI's clients expect, which goes out with the first token.
  std::vector<Json> opening(size_t index) {
    std::vector<Json> choices;
    if (!sent_.try_emplace(index).second) return choices;
    Json delta = member("role", "assistant");
    delta["content"] = "";
    choices.push_back(choice_of(index, "delta", std::move(delta)));
    return choices;
  }

  bool has_scores_;
  std::map<size_t, Sent> sent_;
};

Prompt prompt_of(std::vector<Message> messages) {
  Prompt prompt;
  for (const Message& message : messages) prompt.trail.push_back(std::hash<std::string>()(message.text));
  prompt.begin = [messages = std::move(messages)](Session& session, const ReplyOptions& options) {
    const char* suspect = "messages";
    try {
      for (const Message& message : messages) session.append(message);
      // The other options have been checked. With both of these, only the library's message says which it is.
      const bool has_one = options.json_schema.has_value() == options.tools.empty();
      suspect = !has_one ? "" : options.json_schema ? "response_format" : "tools";
      return session.respond(options);
    } catch (const Error& error) {
      if (error.status() != SF_ERROR_ARGUMENT && error.status() != SF_ERROR_UNSUPPORTED) throw;
      throw Failure(400, current_failure().code, error.what(), suspect);
    }
  };
  return prompt;
}

}  // namespace

Response answer_chat(Catalog& catalog, const Request& request, std::string body) {
  Json document = parse_body(std::exchange(body, {}));
  ServedModel& served = catalog.find(Field(document)["model"], Catalog::Kind::kLanguage);
  auto [messages, sampling] = read_chat_request(Field(document), served.token_count);
  document = Json();  // It need not wait in the queue.
  if (!sampling.options.think) sampling.options.think = served.think;

  std::vector<Prompt> prompts;
  prompts.push_back(prompt_of(std::move(messages)));
  const auto generation = std::make_shared<Generation>(served, request.client, served.queue.enter(request.client),
                                                       std::move(prompts), sampling.choices, sampling.options);
  return deliver(generation, std::make_shared<ChatWording>(sampling.options.log_probabilities), served.id, sampling);
}

}  // namespace surefoot::server
