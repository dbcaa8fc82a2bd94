// The values that a session takes and gives. Include surefoot.hpp, of which this is a part.
#ifndef SUREFOOT_DETAIL_REPLIES_HPP
#define SUREFOOT_DETAIL_REPLIES_HPP

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "surefoot/detail/calls.hpp"

namespace surefoot::inline v1 {

struct Tool {
  std::string name;
  std::optional<std::string> description{};
  std::optional<std::string> parameters{};  // The JSON schema of an object. Without one it takes no arguments.
};

struct ToolCall {
  std::string id;
  std::string name;
  std::string arguments;  // A JSON object.

  bool operator==(const ToolCall&) const = default;
};

enum class ToolChoice : int32_t {
  kAuto = SF_TOOL_CHOICE_AUTO,
  kNone = SF_TOOL_CHOICE_NONE,
  kRequired = SF_TOOL_CHOICE_REQUIRED,
};

struct Message {
  std::string role;  // "system", "user", "assistant" or "tool".
  std::string text{};
  std::vector<ToolCall> tool_calls{};         // An assistant's.
  std::optional<std::string> tool_call_id{};  // For the role "tool": the call whose result `text` is.
  std::string thinking{};                     // What an assistant thought before its `tool_calls`.
};

using LogitBias = sf_logit_bias;

// A copy of an sf_score.
struct Score {
  Token token = 0;
  float log_probability = 0;
  std::string bytes;  // They need not be whole characters.
  std::vector<Score> alternatives;

  bool operator==(const Score&) const = default;
};

// What is left unset takes the model's recommendation, or else the library's default.
struct ReplyOptions {
  std::optional<int32_t> max_tokens{};
  std::optional<float> temperature{};
  std::optional<int32_t> top_k{};
  std::optional<float> top_p{};
  std::optional<float> min_p{};
  std::optional<float> repetition_penalty{};
  std::optional<int32_t> repetition_window{};
  std::optional<int64_t> seed{};
  std::vector<std::string> stop{};
  bool ignore_stop_tokens = false;
  std::optional<bool> think{};
  float presence_penalty = 0;
  float frequency_penalty = 0;
  std::vector<LogitBias> logit_biases{};
  bool log_probabilities = false;
  int32_t alternatives = 0;
  std::optional<std::string> json_schema{};
  std::vector<Tool> tools{};
  ToolChoice tool_choice = ToolChoice::kAuto;
  std::optional<std::string> required_tool{};
  int32_t max_tool_calls = 0;
  Cancel* cancel = nullptr;
  ProgressCallback on_progress{};
  TextCallback on_thinking{};  // Gets each stretch of the thinking, while the loop waits for the answer's first chunk.
};

struct EvaluateOptions {
  Cancel* cancel = nullptr;
  ProgressCallback on_progress{};
};

// A copy of an sf_reply.
struct Reply {
  std::string text;
  std::string thinking;
  std::string finish_reason;  // Empty while the reply goes on.
  std::string device;
  std::vector<Token> prompt_tokens;
  size_t reused_token_count = 0;
  std::vector<Token> tokens;
  int64_t seed = 0;
  double prompt_seconds = 0;
  double generation_seconds = 0;
  size_t drafted_token_count = 0;
  size_t accepted_token_count = 0;
  std::vector<ToolCall> tool_calls;
  std::vector<Score> scores;
};

// A copy of an sf_chunk.
struct Chunk {
  std::string text;
  std::string thinking;
  std::vector<ToolCall> tool_calls;
  std::vector<Score> scores;
};

namespace detail {

inline std::vector<ToolCall> copies_of(const sf_tool_call* const* calls, size_t count) {
  std::vector<ToolCall> copies;
  copies.reserve(count);
  for (const sf_tool_call* call : std::span(calls, count)) copies.push_back({call->id, call->name, call->arguments});
  return copies;
}

inline std::vector<Score> copies_of(const sf_score* const* scores, size_t count) {
  std::vector<Score> copies;
  copies.reserve(count);
  for (const sf_score* score : std::span(scores, count)) {
    copies.push_back({score->token, score->log_probability, std::string(score->bytes, score->length),
                      copies_of(score->alternatives, score->alternative_count)});
  }
  return copies;
}

inline sf_tool view_of(const Tool& tool) {
  return {sizeof(sf_tool), c_string(tool.name), c_string(tool.description), c_string(tool.parameters)};
}

inline sf_tool_call view_of(const ToolCall& call) {
  return {sizeof(sf_tool_call), c_string(call.id), c_string(call.name), c_string(call.arguments)};
}

// Values as the C ABI takes them: an array of pointers to its structs. The values must outlive it.
template <class Value>
class Views {
 public:
  explicit Views(const std::vector<Value>& values) {
    views_.reserve(values.size());
    pointers_.reserve(values.size());
    for (const Value& value : values) pointers_.push_back(&views_.emplace_back(view_of(value)));
  }
  Views(const Views&) = delete;
  Views& operator=(const Views&) = delete;

  [[nodiscard]] auto data() const noexcept { return pointers_.data(); }

 private:
  using View = decltype(view_of(std::declval<Value>()));

  std::vector<View> views_;
  std::vector<const View*> pointers_;
};

}  // namespace detail

}  // namespace surefoot::inline v1

#endif  // SUREFOOT_DETAIL_REPLIES_HPP
