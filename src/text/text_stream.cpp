#include "text/text_stream.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/unicode.h"

namespace surefoot {

TextStream::TextStream(std::vector<std::string> stop_strings) : stop_strings_(std::move(stop_strings)) {
  for (const std::string& stop : stop_strings_) {
    if (stop.empty()) fail(SF_ERROR_ARGUMENT, "a stop string is empty");
    if (const auto offset = find_invalid_utf8(stop)) {
      fail(SF_ERROR_ARGUMENT, "a stop string is not valid UTF-8 at byte {}", *offset);
    }
  }
}

std::string TextStream::push(std::string_view bytes) {
  unfinished_ += bytes;
  return release(true);
}

std::string TextStream::finish() { return release(false); }

std::string TextStream::release(bool more_to_come) {
  if (stopped_) return {};
  const size_t left = append_repaired(unfinished_, more_to_come, held_);
  unfinished_.erase(0, unfinished_.size() - left);

  // A stop string starts with a whole character, so no cut made here falls inside one.
  size_t settled = 0;
  for (; settled < held_.size(); ++settled) {
    const std::string_view rest = std::string_view(held_).substr(settled);
    stopped_ = std::ranges::any_of(stop_strings_, [&](const std::string& stop) { return rest.starts_with(stop); });
    const auto may_follow = [&](const std::string& stop) { return stop.starts_with(rest); };
    if (stopped_ || (more_to_come && std::ranges::any_of(stop_strings_, may_follow))) break;
  }
  std::string text = held_.substr(0, settled);
  held_.erase(0, settled);
  return text;
}

}  // namespace surefoot
