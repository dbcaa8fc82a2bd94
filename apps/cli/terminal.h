// Terminals, the standard streams and Ctrl-C.
#pragma once

#include <cstdio>
#include <memory>
#include <string>
#include <string_view>
#include <surefoot/surefoot.hpp>
#include <system_error>
#include <tuple>

namespace surefoot::cli {

bool is_terminal(std::FILE* stream);

// The width of standard error's terminal. 0 if it is no terminal, or one that cannot redraw a line.
int status_columns();

// From here on pipes and files carry exact bytes, and a write to a closed pipe or past a limit on file size fails like
// any other instead of ending the process.
void prepare_standard_streams();

// Writes UTF-8 at once. A reader that has gone gives std::errc::broken_pipe.
std::error_code write_text(std::FILE* stream, std::string_view text);
// To standard error, whose failure there is nowhere to report.
inline void write_message(std::string_view text) { std::ignore = write_text(stderr, text); }

// What is typed at standard input's terminal, up to a Ctrl-D.
std::string read_typed_text();

// While one exists, Ctrl-C raises the flag instead of ending the process.
class InterruptHandler {
 public:
  explicit InterruptHandler(Cancel& cancel);
  ~InterruptHandler();
  InterruptHandler(const InterruptHandler&) = delete;
  InterruptHandler& operator=(const InterruptHandler&) = delete;
};

inline constexpr std::string_view kInterruptDelayNote = "\nfinishing what is in the pipe; Ctrl-C again quits\n";

// While one exists, the first Ctrl-C only says that a second would end the process. It still ends the program that
// feeds a pipe, and so what that has written can be finished.
class InterruptDelay {
 public:
  InterruptDelay();
  ~InterruptDelay();
  InterruptDelay(const InterruptDelay&) = delete;
  InterruptDelay& operator=(const InterruptDelay&) = delete;
};

// Reads lines of UTF-8 from the terminal, whatever the locale, and echoes them on standard error. A line may hold
// line breaks, as from a paste. Ctrl-C needs an InterruptHandler.
class LineEditor {
 public:
  enum class Outcome { kLine, kInterrupted, kEnded };
  enum class Keeping { kSaved, kUnsaved };  // Of the history.

  explicit LineEditor(Keeping keeping);
  ~LineEditor();
  LineEditor(const LineEditor&) = delete;
  LineEditor& operator=(const LineEditor&) = delete;

  // Its keys, as the last lines of a table of them.
  static std::string_view help();

  Outcome read(const std::string& prompt, std::string& line);
  void remember(const std::string& message);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace surefoot::cli
