#include "cli/terminal.h"

#include <histedit.h>
#include <langinfo.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <clocale>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <iostream>
#include <iterator>
#include <optional>
#include <tuple>

namespace surefoot::cli {
namespace {

constexpr int kHistoryEntries = 1000;

// Asks the terminal to mark the start and the end of a paste, so that its line breaks do not send the message.
constexpr const char* kMarkPastes = "\x1b[?2004h";
constexpr const char* kStopMarkingPastes = "\x1b[?2004l";
constexpr const char* kPasteStart = "\x1b[200~";
constexpr std::wstring_view kPasteEnd = L"\x1b[201~";

std::atomic<Cancel*> interrupt_target = nullptr;
// libedit reports a Ctrl-C in the middle of a search as the end of the input.
std::atomic<bool> interrupted = false;

void on_interrupt(int /*signal*/) {
  interrupted = true;
  if (Cancel* cancel = interrupt_target) cancel->raise();
}

// Without SA_RESTART, the signal also ends a read or a write that is waiting.
void handle_interrupts(void (*handler)(int), int flags) {
  struct sigaction action{};
  action.sa_handler = handler;
  action.sa_flags = flags;
  sigaction(SIGINT, &action, nullptr);
}

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

// Nothing, if the user has no home.
std::optional<std::filesystem::path> saved_history() {
  const std::filesystem::path file = "surefoot/history";
  if (variable("XDG_STATE_HOME").starts_with('/')) return variable("XDG_STATE_HOME") / file;
  if (variable("HOME").empty()) return std::nullopt;
  return variable("HOME") / (".local/state" / file);
}

unsigned char insert_paste(EditLine* editor, wint_t /*key*/) {
  std::wstring pasted;
  for (wchar_t key = 0; !pasted.ends_with(kPasteEnd); pasted += key) {
    if (el_wgetc(editor, &key) != 1) return CC_REFRESH;
  }
  pasted.resize(pasted.size() - kPasteEnd.size());
  std::erase(pasted, L'\0');
  el_winsertstr(editor, pasted.c_str());
  return CC_REFRESH;
}

unsigned char insert_line_break(EditLine* editor, wint_t /*key*/) {
  el_winsertstr(editor, L"\n");
  return CC_REFRESH;
}

}  // namespace

bool is_terminal(std::FILE* stream) { return isatty(fileno(stream)) == 1; }

int status_columns() {
  winsize size{};
  if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) != 0 || variable("TERM") == "dumb") return 0;
  return size.ws_col > 0 ? size.ws_col : 80;
}

void prepare_standard_streams() {
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
}

std::error_code write_text(std::FILE* stream, std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stream) == text.size() && std::fflush(stream) == 0) return {};
  return {errno, std::generic_category()};
}

std::string read_typed_text() { return {std::istreambuf_iterator<char>(std::cin), {}}; }

InterruptHandler::InterruptHandler(Cancel& cancel) {
  interrupt_target = &cancel;
  handle_interrupts(on_interrupt, SA_RESTART);
}

InterruptHandler::~InterruptHandler() {
  handle_interrupts(SIG_DFL, 0);
  interrupt_target = nullptr;
}

InterruptDelay::InterruptDelay() {
  const auto say_so = [](int /*signal*/) {
    const int error = errno;
    std::ignore = write(STDERR_FILENO, kInterruptDelayNote.data(), kInterruptDelayNote.size());
    errno = error;
  };
  handle_interrupts(say_so, static_cast<int>(SA_RESTART | SA_RESETHAND));
}

InterruptDelay::~InterruptDelay() { handle_interrupts(SIG_DFL, 0); }

struct LineEditor::State {
  std::optional<std::filesystem::path> history_file;
  std::string prompt;
  std::unique_ptr<History, void (*)(History*)> entries{history_init(), history_end};
  std::unique_ptr<EditLine, void (*)(EditLine*)> editor{el_init("surefoot", stdin, stderr, stderr), el_end};

  template <class... Values>
  int change_history(int operation, Values... values) {
    HistEvent event;
    return history(entries.get(), &event, operation, values...);
  }

  // Takes in what other chats have saved meanwhile.
  void load_history() {
    if (!history_file) return;
    change_history(H_CLEAR);
    change_history(H_LOAD, history_file->c_str());
  }

  static char* prompt_of(EditLine* editor) {
    void* self = nullptr;
    el_get(editor, EL_CLIENTDATA, &self);
    return static_cast<State*>(self)->prompt.data();
  }
};

LineEditor::LineEditor(Keeping keeping) {
  // libedit decodes keys by the locale, and under "C" it would drop all but ASCII.
  if (!std::setlocale(LC_CTYPE, "") || std::string_view(nl_langinfo(CODESET)) != "UTF-8") {
    std::setlocale(LC_CTYPE, "C.UTF-8");
  }
  state_ = std::make_unique<State>();
  if (!state_->entries || !state_->editor) throw std::bad_alloc();
  if (keeping == Keeping::kSaved) state_->history_file = saved_history();
  state_->change_history(H_SETSIZE, kHistoryEntries);
  state_->change_history(H_SETUNIQUE, 1);
  state_->load_history();

  EditLine* editor = state_->editor.get();
  el_set(editor, EL_CLIENTDATA, state_.get());
  el_set(editor, EL_PROMPT, &State::prompt_of);
  el_set(editor, EL_EDITOR, "emacs");
  el_set(editor, EL_SIGNAL, 1);
  el_set(editor, EL_HIST, history, state_->entries.get());
  // The wide form keeps these names without copying them; the narrow one would leak its copies.
  el_wset(editor, EL_ADDFN, L"paste", L"Insert pasted text", insert_paste);
  el_wset(editor, EL_ADDFN, L"line-break", L"Insert a line break", insert_line_break);
  for (const auto& [keys, action] : {std::pair{kPasteStart, "paste"},
                                     {"\x1b\r", "line-break"},
                                     {"\x1b\n", "line-break"},
                                     {"\x1b[3~", "ed-delete-next-char"},
                                     {"\x1b[1~", "ed-move-to-beg"},
                                     {"\x1b[4~", "ed-move-to-end"},
                                     {"\x1b[1;5D", "ed-prev-word"},
                                     {"\x1b[1;5C", "em-next-word"},
                                     {"^W", "ed-delete-prev-word"},
                                     {"^R", "em-inc-search-prev"},
                                     {"^I", "ed-insert"}}) {
    el_set(editor, EL_BIND, keys, action, nullptr);
  }
  el_source(editor, nullptr);
}

LineEditor::~LineEditor() = default;

std::string_view LineEditor::help() {
  return R"(  Up, Down  Earlier messages; Ctrl-R searches them
To send several lines, paste them, press Alt-Enter between them, end each but
the last with \, or put them between """ and """.)";
}

LineEditor::Outcome LineEditor::read(const std::string& prompt, std::string& line) {
  EditLine* editor = state_->editor.get();
  state_->prompt = prompt;
  const bool capable = status_columns() > 0;
  el_resize(editor);
  el_set(editor, EL_PREP_TERM, 1);  // Before the prompt shows, or the quickest keys would go unedited.
  if (capable) std::fputs(kMarkPastes, stderr);
  interrupted = false;
  handle_interrupts(on_interrupt, 0);
  int count = 0;
  const char* text = el_gets(editor, &count);
  handle_interrupts(on_interrupt, SA_RESTART);
  if (capable) std::fputs(kStopMarkingPastes, stderr);
  if (!text) {
    std::fputc('\n', stderr);
    return interrupted ? Outcome::kInterrupted : Outcome::kEnded;
  }
  line = text;
  if (line.ends_with('\n')) line.pop_back();
  return Outcome::kLine;
}

void LineEditor::remember(const std::string& message) {
  state_->load_history();
  state_->change_history(H_ENTER, message.c_str());
  if (!state_->history_file) return;
  std::error_code ignored;
  std::filesystem::create_directories(state_->history_file->parent_path(), ignored);
  // libedit makes the file readable by its owner alone. Where it cannot write, the history lives on in memory.
  if (state_->change_history(H_SAVE, state_->history_file->c_str()) < 0) state_->history_file.reset();
}

}  // namespace surefoot::cli
