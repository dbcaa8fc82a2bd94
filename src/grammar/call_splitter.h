// Takes the tool calls out of an answer that a Constraint has let through.
#pragma once

#include <vector>

#include "grammar/answer_matcher.h"
#include "text/reply_stream.h"

namespace surefoot::grammar {

// It gives out the text alone, without the white space that leads up to a call. What may be the start of a call waits,
// and is lost if the reply is cut off there. The whole of what it gives out does not depend on how the bytes were cut.
class CallSplitter final : public AnswerFilter {
 public:
  explicit CallSplitter(std::shared_ptr<const AnswerGrammar> grammar)
      : matcher_(std::move(grammar)), cursor_(matcher_.start()) {}

  std::string push(std::string_view bytes) override;
  std::string finish(bool is_cut_off) override;

  // Those whose arguments have become whole since it was last asked. They have no ids.
  std::vector<ToolCall> take_calls() { return std::exchange(calls_, {}); }

 private:
  [[nodiscard]] size_t settled() const;

  AnswerMatcher matcher_;
  AnswerMatcher::Cursor cursor_;
  std::string held_;
  std::string arguments_;
  std::vector<ToolCall> calls_;
};

}  // namespace surefoot::grammar
