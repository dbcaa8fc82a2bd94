// Turns the bytes of a reply's tokens into text that is safe to show, however the tokens cut it.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace surefoot {

// Gives out only whole, valid UTF-8, and ends where the earliest stop string starts. The whole of what it gives out
// does not depend on how the bytes were cut.
class TextStream {
 public:
  // A stop string that is empty or not UTF-8 is SF_ERROR_ARGUMENT.
  explicit TextStream(std::vector<std::string> stop_strings);

  // The text that `bytes` settle, which may be none. Bad bytes become U+FFFD.
  std::string push(std::string_view bytes);

  // What was held back, once no more bytes will come.
  std::string finish();

  // Whether a stop string has been met, by push or by finish. Nothing more is given out after that.
  [[nodiscard]] bool stopped() const { return stopped_; }

 private:
  std::string release(bool more_to_come);

  std::vector<std::string> stop_strings_;
  std::string unfinished_;  // The first bytes of a character.
  std::string held_;        // Valid text that may be the start of a stop string.
  bool stopped_ = false;
};

}  // namespace surefoot
