// Turns the bytes of a reply's tokens into its thinking and its answer, each of them safe to show.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "text/text_stream.h"
#include "text/thinking.h"

namespace surefoot {

// As TextStream. A stop string counts only in the answer.
class ReplyStream {
 public:
  explicit ReplyStream(std::vector<std::string> stop_strings) : answer_(std::move(stop_strings)) {}

  // Until this is called, all is answer.
  void start_at(ReplyStage stage) { splitter_ = ThinkingSplitter(stage); }

  ReplyText push(std::string_view bytes) { return repaired(splitter_.push(bytes)); }

  ReplyText finish() {
    ReplyText text = repaired(splitter_.finish());
    text += {thinking_.finish(), answer_.finish()};
    return text;
  }

  [[nodiscard]] bool stopped() const { return answer_.stopped(); }

 private:
  ReplyText repaired(const ReplyText& bytes) {
    std::string thinking = thinking_.push(bytes.thinking);
    if (!bytes.answer.empty()) thinking += thinking_.finish();
    return {std::move(thinking), answer_.push(bytes.answer)};
  }

  ThinkingSplitter splitter_;
  TextStream thinking_{std::vector<std::string>()};
  TextStream answer_;
};

}  // namespace surefoot
