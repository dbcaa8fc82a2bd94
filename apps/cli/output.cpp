#include "cli/output.h"

#include <fmt/core.h>
#include <utf8proc.h>

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "cli/terminal.h"

namespace surefoot::cli {
namespace {

bool progress_is_shown = false;
bool line_is_open = false;  // Whether a reply has left the terminal's cursor in the middle of a line.

// Carriage returns are left out, since they mostly come before a line feed. The escapes are JSON's, so that a JSON
// document stays what it was.
std::string printable(std::string_view text) {
  std::string shown;
  while (!text.empty()) {
    utf8proc_int32_t code = 0;
    const auto length = utf8proc_iterate(reinterpret_cast<const uint8_t*>(text.data()), std::ssize(text), &code);
    if (length < 0) {
      shown += "\xEF\xBF\xBD";  // U+FFFD
    } else if (code == '\n' || code == '\t' || utf8proc_category(code) != UTF8PROC_CATEGORY_CC) {
      shown += text.substr(0, length);
    } else if (code != '\r') {
      shown += fmt::format("\\u{:04x}", code);
    }
    text.remove_prefix(std::max<utf8proc_ssize_t>(length, 1));
  }
  return shown;
}

void erase_progress() {
  if (std::exchange(progress_is_shown, false)) write_message("\r\x1b[K");
}

// At most `width` bytes from the end, where the names of a model's parts differ. No character is wider than its bytes.
std::string tail(std::string text, size_t width) {
  if (text.size() <= width) return text;
  size_t start = text.size() - width;
  while (start < text.size() && (text[start] & 0xC0) == 0x80) ++start;
  return text.substr(start);
}

}  // namespace

void print(std::string_view text) {
  static const bool terminal = is_terminal(stdout);
  erase_progress();
  const std::string bytes = terminal ? printable(text) : std::string(text);
  if (terminal && !bytes.empty()) line_is_open = !bytes.ends_with('\n');
  const std::error_code failure = write_text(stdout, bytes);
  if (failure == std::errc::broken_pipe) throw OutputClosed();
  if (failure) throw std::runtime_error(fmt::format("cannot write to standard output: {}", failure.message()));
}

void print_row(std::string_view label, std::string_view value) { print(fmt::format("{:<15}{}\n", label, value)); }

void tell(std::string_view message) {
  erase_progress();
  if (is_terminal(stderr) && std::exchange(line_is_open, false)) write_message("\n");
  write_message(printable(message) + '\n');
}

void tell_error(std::string_view message) { tell(fmt::format("error: {}", message)); }

void Aside::add(std::string_view text) {
  erase_progress();
  is_open_ = true;
  write_message(status_columns() > 0 ? fmt::format("\x1b[2m{}\x1b[22m", printable(text)) : printable(text));
}

void Aside::end() noexcept {
  if (std::exchange(is_open_, false)) write_message("\n\n");
}

std::string size_text(uint64_t bytes) {
  const auto size = static_cast<double>(bytes);
  if (size >= 1e9) return fmt::format("{:.2f} GB", size / 1e9);
  if (size >= 1e6) return fmt::format("{:.1f} MB", size / 1e6);
  return size >= 1e3 ? fmt::format("{:.1f} kB", size / 1e3) : count_text(bytes, "byte");
}

std::string count_text(uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

ProgressBar::~ProgressBar() { erase_progress(); }

std::string ProgressBar::figures(uint64_t done, uint64_t total, double seconds) const {
  std::string text = unit_ == Unit::kBytes
                         ? fmt::format("{} / {}", size_text(done), size_text(total))
                         : fmt::format("{} / {} {}", done, total, unit_ == Unit::kTokens ? "tokens" : "runs");
  if (unit_ == Unit::kMilliseconds) {
    text = fmt::format("{}:{:02} / {}:{:02}", done / 60'000, done / 1000 % 60, total / 60'000, total / 1000 % 60);
  }
  if (seconds < 1 || done <= first_done_) return text;
  const double rate = static_cast<double>(done - first_done_) / seconds;
  if (unit_ == Unit::kBytes) text += fmt::format(", {}/s", size_text(static_cast<uint64_t>(rate)));
  const auto left = static_cast<uint64_t>(static_cast<double>(total - done) / rate) + 1;
  return text + fmt::format(", {}:{:02} left", left / 60, left % 60);
}

void ProgressBar::update(std::string_view label, uint64_t done, uint64_t total) {
  const Clock::time_point now = Clock::now();
  if (label != label_ || done < first_done_) {
    label_ = label;
    first_done_ = done;
    started_ = now;
  }
  if (done >= total) {
    erase_progress();
    return;
  }
  if (now < next_drawing_) return;
  next_drawing_ = now + std::chrono::milliseconds(100);
  const int columns = status_columns();
  if (columns == 0) return;

  // A line that wrapped could not be erased again.
  const size_t width = columns - 1;
  constexpr size_t kRoomForFigures = 52;
  const double share = static_cast<double>(done) / static_cast<double>(total);
  std::string line = tail(printable(label), width / 3) + ' ';
  if (width > line.size() + kRoomForFigures) {
    const size_t bar = std::min<size_t>(width - line.size() - kRoomForFigures, 30);
    line += fmt::format("[{:<{}}] ", std::string(static_cast<size_t>(share * static_cast<double>(bar)), '#'), bar);
  }
  line += fmt::format("{:>2}%  {}", static_cast<int>(share * 100),
                      figures(done, total, std::chrono::duration<double>(now - started_).count()));
  write_message(fmt::format("\r{}\x1b[K", line.substr(0, width)));
  progress_is_shown = true;
}

}  // namespace surefoot::cli
