// A reply's tool calls and scores as the C ABI shows them: arrays of pointers, since the structs may grow.
#pragma once

#include <deque>
#include <span>
#include <string>
#include <vector>

#include "surefoot/surefoot.h"
#include "text/message.h"
#include "text/scorer.h"
#include "text/tokenizer.h"

namespace surefoot::api {

class ReplyViews {
 public:
  // Points the fields of an sf_chunk or an sf_reply at these. They last until the next call, if `calls` does.
  template <typename Result>
  void show(std::span<const ToolCall> calls, std::span<const Score> scores, const Tokenizer& tokenizer,
            Result& result) {
    build(calls, scores, tokenizer);
    result.tool_calls = call_pointers_.data();
    result.tool_call_count = calls.size();
    result.scores = score_pointers_.data();
    result.score_count = scores.size();
  }

 private:
  void build(std::span<const ToolCall> calls, std::span<const Score> scores, const Tokenizer& tokenizer);

  std::vector<sf_tool_call> calls_;
  std::vector<const sf_tool_call*> call_pointers_;
  std::vector<sf_score> scores_;  // The tokens' own, and then all their alternatives.
  std::vector<const sf_score*> score_pointers_;
  std::deque<std::string> bytes_;
};

}  // namespace surefoot::api
