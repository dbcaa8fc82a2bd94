// Tells what a model thinks from what it answers. Qwen3 and its kin open a reply with their thinking, between
// "<think>" and "</think>", and some templates write the first of those for the model.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "text/prompt.h"

namespace surefoot {

inline constexpr std::string_view kStartOfThinking = "<think>";
inline constexpr std::string_view kEndOfThinking = "</think>";

// Either may be empty. The thinking comes first.
struct ReplyText {
  std::string thinking;
  std::string answer;

  [[nodiscard]] bool empty() const { return thinking.empty() && answer.empty(); }
  ReplyText& operator+=(const ReplyText& more);
};

enum class ReplyStage {
  kOpening,  // It may yet start to think.
  kThinking,
  kThought,  // The thinking is over, and the answer has not begun.
  kAnswer,
};

// Where a prompt leaves its reply. Only what the template wrote counts.
ReplyStage stage_after(const Prompt& prompt);

bool is_thinking_marker(std::string_view text);

// The markers, and the line breaks beside them, are in neither part. A reply that does not open with thinking is all
// answer, byte for byte. The whole of what it gives out does not depend on how the bytes were cut.
class ThinkingSplitter {
 public:
  explicit ThinkingSplitter(ReplyStage stage = ReplyStage::kAnswer) : stage_(stage) {}

  // What `bytes` settle, which may be nothing, or part of a character.
  ReplyText push(std::string_view bytes);

  // What was held back, once no more bytes will come.
  ReplyText finish();

 private:
  void take(char byte, ReplyText& settled);
  void open(char byte, ReplyText& settled);
  void think(char byte, ReplyText& settled);

  ReplyStage stage_;
  std::string held_;    // White space, and then what may be the start of a marker.
  size_t matched_ = 0;  // How much of the marker that is.
  bool has_thought_ = false;
};

}  // namespace surefoot
