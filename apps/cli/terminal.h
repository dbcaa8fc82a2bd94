// All that the command line asks of the operating system beyond the standard library: terminals and signals.
#pragma once

#include <cstdio>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <surefoot/surefoot.hpp>

namespace surefoot::cli {

bool is_terminal(std::FILE* stream);

// The width of standard error's terminal. 0 if it is no terminal, or one that cannot redraw a line.
int status_columns();

// Makes a write to a closed pipe, or past a limit on file size, fail like any other instead of ending the process.
void report_broken_writes_as_errors();

// Where this user's programs keep such things as histories. Nothing, if the user has no home.
std::optional<std::filesystem::path> state_folder();

// While one exists, Ctrl-C raises the flag instead of ending the process.
class InterruptHandler {
 public:
  explicit InterruptHandler(Cancel& cancel);
  ~InterruptHandler();
  InterruptHandler(const InterruptHandler&) = delete;
  InterruptHandler& operator=(const InterruptHandler&) = delete;
};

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
// line breaks, from a paste or from Alt-Enter. Ctrl-C needs an InterruptHandler.
class LineEditor {
 public:
  enum class Outcome { kLine, kInterrupted, kEnded };

  // With no file, the history lasts as long as the editor.
  explicit LineEditor(std::optional<std::filesystem::path> history_file);
  ~LineEditor();
  LineEditor(const LineEditor&) = delete;
  LineEditor& operator=(const LineEditor&) = delete;

  Outcome read(const std::string& prompt, std::string& line);
  void remember(const std::string& message);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace surefoot::cli
