// Turns the bytes of a reply's tokens into its thinking and its answer, each of them safe to show.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "text/text_stream.h"
#include "text/thinking.h"

namespace surefoot {

// Takes what is not text out of an answer's bytes.
class AnswerFilter {
 public:
  virtual std::string push(std::string_view bytes) = 0;
  // What was held back, once no more bytes will come.
  virtual std::string finish(bool is_cut_off) = 0;

 protected:
  ~AnswerFilter() = default;
};

// As TextStream. A stop string counts only in the answer.
class ReplyStream {
 public:
  explicit ReplyStream(std::vector<std::string> stop_strings) : answer_(std::move(stop_strings)) {}

  // Until this is called, all is answer.
  void start_at(ReplyStage stage) { splitter_ = ThinkingSplitter(stage); }

  // Every call takes the same filter, if there is one.
  ReplyText push(std::string_view bytes, AnswerFilter* filter = nullptr) {
    ReplyText split = splitter_.push(bytes);
    if (filter != nullptr) split.answer = filter->push(split.answer);
    return repaired(split);
  }

  ReplyText finish(AnswerFilter* filter = nullptr, bool is_cut_off = false) {
    ReplyText split = splitter_.finish();
    if (filter != nullptr) {
      // The start of "<think>" may be all that there is, and need not be the start of an answer.
      split.answer = is_cut_off ? "" : filter->push(split.answer);
      split.answer += filter->finish(is_cut_off);
    }
    ReplyText text = repaired(split);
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
