#include "grammar/call_splitter.h"

namespace surefoot::grammar {

std::string CallSplitter::push(std::string_view bytes) {
  std::string text;
  for (const char byte : bytes) {
    const AnswerMatcher::Cursor before = cursor_;
    if (!matcher_.step(cursor_, byte)) fail(SF_ERROR_INTERNAL, "the answer has left its grammar");
    if (before.is_in_arguments) arguments_ += byte;
    if (cursor_.calls > before.calls) {
      calls_.push_back({.name = matcher_.tool_at(before).name, .arguments = std::exchange(arguments_, {})});
    }
    if (!cursor_.may_be_answer) {
      held_.clear();
      continue;
    }
    held_ += byte;
    const size_t length = settled();
    text.append(held_, 0, length);
    held_.erase(0, length);
  }
  matcher_.forget_others(cursor_);
  return text;
}

// How much of what is held is surely text.
size_t CallSplitter::settled() const {
  if (cursor_.may_be_calls) return 0;
  if (matcher_.grammar().marker.empty()) return held_.size();
  return std::string_view(held_).substr(0, held_.size() - cursor_.matched).find_last_not_of(" \n") + 1;
}

std::string CallSplitter::finish(bool is_cut_off) {
  std::string held = std::exchange(held_, {});
  return is_cut_off && (cursor_.may_be_calls || cursor_.matched > 0) ? "" : held;
}

}  // namespace surefoot::grammar
