// Results go to standard output; messages and progress go to standard error. Text from a model, a file or a server
// cannot steer a terminal through any of these: its control characters are shown as \u001b and the like.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

namespace surefoot::cli {

// The reader of standard output has gone, as `head` does. That needs no message.
struct OutputClosed {};

// Writes at once, or throws. A pipe or a file gets the exact bytes.
void print(std::string_view text);

// Prints one row of a two-column summary.
void print_row(std::string_view label, std::string_view value);

// A line on standard error.
void tell(std::string_view message);
void tell_error(std::string_view message);

// Text on standard error as it comes, which a terminal shows faintly. Its line ends with it.
class Aside {
 public:
  Aside() = default;
  ~Aside() { end(); }
  Aside(const Aside&) = delete;
  Aside& operator=(const Aside&) = delete;

  void add(std::string_view text);
  // With a blank line, if there was any text since the last end.
  void end() noexcept;

 private:
  bool is_open_ = false;
};

// Such as "269.1 MB".
std::string size_text(uint64_t bytes);

// Such as "1 thread" or "4 threads".
std::string count_text(uint64_t count, std::string_view noun);

// A line that is redrawn on standard error's terminal, once the work has lasted long enough to be noticed. It goes
// away when the work is done or anything else is written.
class ProgressBar {
 public:
  enum class Unit { kBytes, kTokens, kRuns, kMilliseconds };

  // Work that is over within `delay` gets no bar.
  explicit ProgressBar(Unit unit, std::chrono::milliseconds delay = std::chrono::milliseconds(300))
      : unit_(unit), next_drawing_(Clock::now() + delay) {}
  ~ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;

  // A new label begins a new piece of work.
  void update(std::string_view label, uint64_t done, uint64_t total);

 private:
  using Clock = std::chrono::steady_clock;

  [[nodiscard]] std::string figures(uint64_t done, uint64_t total, double seconds) const;

  Unit unit_;
  Clock::time_point next_drawing_;
  std::string label_;
  uint64_t first_done_ = 0;
  Clock::time_point started_;
};

}  // namespace surefoot::cli
