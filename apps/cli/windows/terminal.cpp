// A console is read and written in UTF-16, so its code page does not matter and is left as it is.

#include "cli/terminal.h"

#include <fcntl.h>
#include <io.h>

#include <algorithm>
#include <atomic>
#include <mutex>
#include <optional>
#include <vector>

#include "cli/windows/wide.h"

namespace surefoot::cli {
namespace {

constexpr wchar_t kControlD = 4;
constexpr wchar_t kControlZ = 26;

HANDLE handle_of(std::FILE* stream) { return reinterpret_cast<HANDLE>(_get_osfhandle(_fileno(stream))); }

std::optional<DWORD> console_mode(std::FILE* stream) {
  DWORD mode = 0;
  return GetConsoleMode(handle_of(stream), &mode) ? std::optional(mode) : std::nullopt;
}

// Windows calls these two on a thread of their own.
std::mutex interrupt_mutex;
Cancel* interrupt_target = nullptr;

BOOL WINAPI on_interrupt(DWORD event) {
  const std::scoped_lock lock(interrupt_mutex);
  if (event != CTRL_C_EVENT || interrupt_target == nullptr) return FALSE;
  interrupt_target->raise();
  return TRUE;
}

std::atomic<bool> was_delayed = false;

BOOL WINAPI delay_interrupt(DWORD event) {
  if (event != CTRL_C_EVENT || was_delayed.exchange(true)) return FALSE;
  write_message(kInterruptDelayNote);
  return TRUE;
}

// One line, through the console's own editor and history.
LineEditor::Outcome read_console_line(std::string& line) {
  std::wstring text;
  std::wstring piece(32768, L'\0');
  while (!text.ends_with(L'\n')) {
    CONSOLE_READCONSOLE_CONTROL ends_at = {.nLength = sizeof ends_at, .dwCtrlWakeupMask = 1U << kControlD};
    DWORD count = 0;
    SetLastError(0);
    ReadConsoleW(handle_of(stdin), piece.data(), static_cast<DWORD>(piece.size()), &count, &ends_at);
    if (count == 0) {
      return GetLastError() == ERROR_OPERATION_ABORTED ? LineEditor::Outcome::kInterrupted
                                                       : LineEditor::Outcome::kEnded;
    }
    text.append(piece, 0, count);
    if (text.front() == kControlZ || text.front() == kControlD) return LineEditor::Outcome::kEnded;
    std::erase(text, kControlD);
  }
  line = narrowed(std::wstring_view(text).substr(0, text.size() - (text.ends_with(L"\r\n") ? 2 : 1)));
  return LineEditor::Outcome::kLine;
}

// A console does not mark a paste. But nobody types the next line within a moment of Enter.
bool is_more_pasted() {
  Sleep(15);
  std::vector<INPUT_RECORD> events(64);
  DWORD count = 0;
  PeekConsoleInputW(handle_of(stdin), events.data(), static_cast<DWORD>(events.size()), &count);
  return std::any_of(events.begin(), events.begin() + count, [](const INPUT_RECORD& event) {
    const KEY_EVENT_RECORD& key = event.Event.KeyEvent;
    return event.EventType == KEY_EVENT && key.bKeyDown && key.uChar.UnicodeChar > kControlD;
  });
}

}  // namespace

// _isatty() would take NUL for one.
bool is_terminal(std::FILE* stream) { return console_mode(stream).has_value(); }

int status_columns() {
  CONSOLE_SCREEN_BUFFER_INFO screen{};
  const bool can_redraw = (console_mode(stderr).value_or(0) & ENABLE_VIRTUAL_TERMINAL_PROCESSING) != 0;
  return can_redraw && GetConsoleScreenBufferInfo(handle_of(stderr), &screen) ? screen.dwSize.X : 0;
}

void prepare_standard_streams() {
  // As text, a pipe of audio would end at its first Ctrl-Z.
  _setmode(_fileno(stdin), _O_BINARY);
  if (const std::optional<DWORD> mode = console_mode(stderr)) {
    SetConsoleMode(handle_of(stderr), *mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
  }
}

std::error_code write_text(std::FILE* stream, std::string_view text) {
  const std::wstring wide = is_terminal(stream) ? widened(text) : L"";
  DWORD count = 0;
  if (wide.empty()
          ? text.empty() || WriteFile(handle_of(stream), text.data(), static_cast<DWORD>(text.size()), &count, nullptr)
          : WriteConsoleW(handle_of(stream), wide.data(), static_cast<DWORD>(wide.size()), &count, nullptr)) {
    return {};
  }
  const DWORD code = GetLastError();
  if (code == ERROR_NO_DATA || code == ERROR_BROKEN_PIPE || code == ERROR_PIPE_NOT_CONNECTED) {
    return std::make_error_code(std::errc::broken_pipe);
  }
  return {static_cast<int>(code), std::system_category()};
}

std::string read_typed_text() {
  std::string text;
  for (std::string line;;) {
    const LineEditor::Outcome outcome = read_console_line(line);
    // The text must not be used in the moment before Ctrl-C ends the process.
    if (outcome == LineEditor::Outcome::kInterrupted) ExitProcess(STATUS_CONTROL_C_EXIT);
    if (outcome == LineEditor::Outcome::kEnded) return text;
    text += line + '\n';
  }
}

InterruptHandler::InterruptHandler(Cancel& cancel) {
  const std::scoped_lock lock(interrupt_mutex);
  interrupt_target = &cancel;
  SetConsoleCtrlHandler(on_interrupt, TRUE);
}

InterruptHandler::~InterruptHandler() {
  SetConsoleCtrlHandler(on_interrupt, FALSE);
  const std::scoped_lock lock(interrupt_mutex);
  interrupt_target = nullptr;
}

InterruptDelay::InterruptDelay() {
  was_delayed = false;
  SetConsoleCtrlHandler(delay_interrupt, TRUE);
}

InterruptDelay::~InterruptDelay() { SetConsoleCtrlHandler(delay_interrupt, FALSE); }

// The console has the history, for as long as its window is open.
struct LineEditor::State {};

LineEditor::LineEditor(Keeping /*keeping*/) {}

LineEditor::~LineEditor() = default;

std::string_view LineEditor::help() {
  return R"(  Up, Down  Earlier messages
To send several lines, paste them, end each but the last with \, or put them
between """ and """.)";
}

LineEditor::Outcome LineEditor::read(const std::string& prompt, std::string& line) {
  write_message(prompt);
  Outcome outcome = read_console_line(line);
  for (std::string next; outcome == Outcome::kLine && is_more_pasted(); line += '\n' + next) {
    outcome = read_console_line(next);
  }
  if (outcome != Outcome::kLine) write_message("\n");
  return outcome;
}

void LineEditor::remember(const std::string& /*message*/) {}

}  // namespace surefoot::cli
