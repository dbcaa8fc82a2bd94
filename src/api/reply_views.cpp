#include "api/reply_views.h"

namespace surefoot::api {
namespace {

template <typename Element>
void point_at(const std::vector<Element>& elements, std::vector<const Element*>& pointers) {
  pointers.clear();
  for (const Element& element : elements) pointers.push_back(&element);
}

}  // namespace

void ReplyViews::build(std::span<const ToolCall> calls, std::span<const Score> scores, const Tokenizer& tokenizer) {
  calls_.clear();
  for (const ToolCall& call : calls) {
    calls_.push_back({sizeof(sf_tool_call), call.id.c_str(), call.name.c_str(), call.arguments.c_str()});
  }
  point_at(calls_, call_pointers_);

  scores_.clear();
  bytes_.clear();
  const auto add = [&](const Likelihood& each) {
    const std::string& bytes = bytes_.emplace_back(tokenizer.bytes(each.token));
    scores_.push_back({sizeof(sf_score), each.token, each.log_probability, bytes.c_str(), bytes.size(), nullptr, 0});
  };
  for (const Score& score : scores) add(score.chosen);
  for (const Score& score : scores) {
    for (const Likelihood& alternative : score.alternatives) add(alternative);
  }
  point_at(scores_, score_pointers_);
  size_t next = scores.size();
  for (size_t index = 0; index < scores.size(); ++index) {
    scores_[index].alternatives = score_pointers_.data() + next;
    next += scores_[index].alternative_count = scores[index].alternatives.size();
  }
}

}  // namespace surefoot::api
