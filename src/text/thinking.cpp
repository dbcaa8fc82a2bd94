#include "text/thinking.h"

#include <utility>

namespace surefoot {
namespace {

constexpr std::string_view kGaps = " \n";

}  // namespace

ReplyText& ReplyText::operator+=(const ReplyText& more) {
  thinking += more.thinking;
  answer += more.answer;
  return *this;
}

ReplyStage stage_after(const Prompt& prompt) {
  if (prompt.empty() || !prompt.back().markup) return ReplyStage::kOpening;
  std::string_view end = prompt.back().text;
  end = end.substr(0, end.find_last_not_of(kGaps) + 1);
  if (end.ends_with(kStartOfThinking)) return ReplyStage::kThinking;
  return end.ends_with(kEndOfThinking) ? ReplyStage::kThought : ReplyStage::kOpening;
}

bool is_thinking_marker(std::string_view text) { return text == kStartOfThinking || text == kEndOfThinking; }

ReplyText ThinkingSplitter::push(std::string_view bytes) {
  ReplyText settled;
  for (const char byte : bytes) take(byte, settled);
  return settled;
}

ReplyText ThinkingSplitter::finish() {
  std::string held = std::exchange(held_, {});
  if (stage_ == ReplyStage::kOpening) return {.answer = std::move(held)};
  return {.thinking = std::exchange(matched_, 0) > 0 ? std::move(held) : ""};
}

void ThinkingSplitter::take(char byte, ReplyText& settled) {
  switch (stage_) {
    case ReplyStage::kOpening:
      return open(byte, settled);
    case ReplyStage::kThinking:
      return think(byte, settled);
    case ReplyStage::kThought:
      if (byte == '\n') return;
      stage_ = ReplyStage::kAnswer;
      [[fallthrough]];
    case ReplyStage::kAnswer:
      settled.answer += byte;
  }
}

void ThinkingSplitter::open(char byte, ReplyText& settled) {
  held_ += byte;
  if (matched_ == 0 && kGaps.find(byte) != std::string_view::npos) return;
  if (byte != kStartOfThinking[matched_]) {
    settled.answer += held_;
    stage_ = ReplyStage::kAnswer;
  } else if (++matched_ == kStartOfThinking.size()) {
    stage_ = ReplyStage::kThinking;
  } else {
    return;
  }
  held_.clear();
  matched_ = 0;
}

void ThinkingSplitter::think(char byte, ReplyText& settled) {
  const auto release = [&] {
    settled.thinking += std::exchange(held_, {});
    matched_ = 0;
    has_thought_ = true;
  };
  // No part of the marker but its first byte could start it again.
  if (matched_ > 0 && byte != kEndOfThinking[matched_]) release();
  if (byte == '\n' && !has_thought_) return;
  held_ += byte;
  if (byte != kEndOfThinking[matched_]) {
    if (byte != '\n') release();
  } else if (++matched_ == kEndOfThinking.size()) {
    held_.clear();
    matched_ = 0;
    stage_ = ReplyStage::kThought;
  }
}

}  // namespace surefoot
