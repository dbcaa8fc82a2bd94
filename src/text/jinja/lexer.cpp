#include "text/jinja/lexer.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>

#include "text/jinja/limits.h"
#include "text/jinja/unicode.h"

namespace surefoot::jinja {
namespace {

constexpr auto kSymbols =
    std::to_array<std::string_view>({"//", "**", "==", "!=", "<=", ">=", "+", "-", "*", "/", "%", "~", "<",
                                     ">",  "=",  ".",  ":",  "|",  ",",  "(", ")", "[", "]", "{", "}"});

bool is_among(std::string_view text, size_t at, std::string_view choices) {
  return at < text.size() && choices.find(text[at]) != std::string_view::npos;
}

bool is_decimal(std::string_view text, size_t at) { return is_among(text, at, "0123456789"); }

std::string normalised(std::string_view source) {
  if (source.size() > kMaxSourceBytes) {
    fail(SF_ERROR_LIMIT, "the chat template is larger than {}", formatted_bytes(kMaxSourceBytes));
  }
  if (source.starts_with("\xFF\xFE") || source.starts_with("\xFE\xFF")) {
    fail(SF_ERROR_TEMPLATE, "the chat template is UTF-16; save it as UTF-8");
  }
  if (source.starts_with("\xEF\xBB\xBF")) source.remove_prefix(3);
  std::string text;
  char previous = 0;
  for (const char byte : source) {
    if (byte != '\n' || previous != '\r') text += byte == '\r' ? '\n' : byte;
    previous = byte;
  }
  if (text.ends_with('\n')) text.pop_back();
  if (const std::string_view valid(text.data(), valid_prefix(text)); valid.size() < text.size()) {
    fail_syntax(1 + static_cast<int>(std::ranges::count(valid, '\n')), "it is not UTF-8");
  }
  return text;
}

// The size of `{% word %}` at the start of `text` up to the end of the word's trailing space, if that is what it is.
std::optional<size_t> match_bare_tag(std::string_view text, std::string_view word) {
  if (!text.starts_with("{%")) return std::nullopt;
  std::string_view rest = without_leading_space(text.substr(is_among(text, 2, "-+") ? 3 : 2));
  if (!rest.starts_with(word)) return std::nullopt;
  rest = without_leading_space(rest.substr(word.size()));
  if (!rest.substr(is_among(rest, 0, "-+") ? 1 : 0).starts_with("%}")) return std::nullopt;
  return text.size() - rest.size();
}

class Lexer {
 public:
  explicit Lexer(std::string_view source) : source_(source), rest_(source) {}

  std::vector<Lexeme> run() && {
    while (!rest_.empty()) {
      size_t opening = rest_.find('{');
      while (opening != std::string_view::npos && !is_among(rest_, opening + 1, "{%#"))
        opening = rest_.find('{', opening + 1);
      if (opening == std::string_view::npos) {
        emit(Lexeme::Type::kText, rest_.size());
      } else {
        read_text(opening);
        read_tag();
      }
    }
    emit(Lexeme::Type::kEnd, 0);
    return std::move(lexemes_);
  }

 private:
  std::string_view skip(size_t bytes) {
    const std::string_view skipped = rest_.substr(0, bytes);
    line_ += static_cast<int>(std::ranges::count(skipped, '\n'));
    rest_.remove_prefix(skipped.size());
    return skipped;
  }

  void skip_space() { skip(rest_.size() - without_leading_space(rest_).size()); }

  void emit(Lexeme::Type type, size_t bytes) {
    lexemes_.push_back({type, line_, std::string(rest_.substr(0, bytes))});
    skip(bytes);
  }

  // Reads the text before the tag that opens at `opening`, less the white space that the tag removes.
  void read_text(size_t opening) {
    std::string_view text = rest_.substr(0, opening);
    if (is_among(rest_, opening + 2, "-")) {
      text = without_trailing_space(text);
    } else if (rest_[opening + 1] != '{' && !is_among(rest_, opening + 2, "+")) {
      const size_t line_begin = text.rfind('\n') + 1;
      const size_t before = source_.size() - rest_.size();
      const bool begins_line = line_begin > 0 || before == 0 || source_[before - 1] == '\n';
      if (begins_line && without_leading_space(text.substr(line_begin)).empty()) text = text.substr(0, line_begin);
    }
    if (!text.empty()) emit(Lexeme::Type::kText, text.size());
    skip(opening - text.size());
  }

  // Takes `closing`, with its sign and the white space that it removes, if it comes next.
  bool take_closing(std::string_view closing, bool trims_newline) {
    const bool has_sign = is_among(rest_, 0, closing == "}}" ? "-" : "-+");
    if (!rest_.substr(has_sign ? 1 : 0).starts_with(closing)) return false;
    if (skip(has_sign ? 3 : 2).front() == '-') skip_space();
    if (!has_sign && trims_newline && rest_.starts_with('\n')) skip(1);
    return true;
  }

  void read_tag() {
    if (const std::optional<size_t> size = match_bare_tag(rest_, "raw")) return read_raw(*size);
    const char kind = skip(is_among(rest_, 2, "-+") ? 3 : 2)[1];
    if (kind == '#') return read_comment();
    const bool prints = kind == '{';
    const int first_line = line_;
    emit(prints ? Lexeme::Type::kPrintBegin : Lexeme::Type::kTagBegin, 0);
    open_brackets_ = 0;
    for (skip_space(); open_brackets_ > 0 || !is_closed(prints); skip_space()) {
      if (rest_.empty()) fail_syntax(first_line, prints ? "'{{' is never closed" : "'{%' is never closed");
      read_lexeme();
    }
  }

  bool is_closed(bool prints) {
    const int line = line_;
    if (!take_closing(prints ? "}}" : "%}", !prints)) return false;
    lexemes_.push_back({prints ? Lexeme::Type::kPrintEnd : Lexeme::Type::kTagEnd, line, prints ? "}}" : "%}"});
    return true;
  }

  void read_comment() {
    const size_t end = rest_.find("#}");
    if (end == std::string_view::npos) fail_syntax(line_, "a comment is never closed");
    skip(end > 0 && is_among(rest_, end - 1, "-+") ? end - 1 : end);
    take_closing("#}", true);
  }

  void read_raw(size_t opening_size) {
    skip(opening_size);
    take_closing("%}", false);
    for (size_t at = rest_.find("{%"); at != std::string_view::npos; at = rest_.find("{%", at + 1)) {
      if (const std::optional<size_t> size = match_bare_tag(rest_.substr(at), "endraw")) {
        read_text(at);
        skip(*size);
        take_closing("%}", true);
        return;
      }
    }
    fail_syntax(line_, "'raw' is never closed");
  }

  void read_lexeme() {
    if (is_decimal(rest_, 0)) return read_number();
    if (is_among(rest_, 0, "'\"")) return read_string();
    if (const size_t size = name_size(); size > 0) return emit(Lexeme::Type::kName, size);
    const auto symbol = std::ranges::find_if(kSymbols, [&](std::string_view one) { return rest_.starts_with(one); });
    if (symbol == kSymbols.end() || (open_brackets_ == 0 && is_among(rest_, 0, ")]}"))) {
      fail_syntax(line_, formatted("unexpected '{}'", rest_.substr(0, first_character(rest_).size)));
    }
    if (is_among(rest_, 0, "([{")) ++open_brackets_;
    if (is_among(rest_, 0, ")]}")) --open_brackets_;
    emit(Lexeme::Type::kSymbol, symbol->size());
  }

  [[nodiscard]] size_t name_size() const {
    size_t end = 0;
    while (end < rest_.size()) {
      const auto [code, size] = first_character(rest_.substr(end));
      if (code != '_' && !is_letter(code) && !is_digit(code)) break;
      end += size;
    }
    return end;
  }

  [[nodiscard]] size_t digits_end(size_t at) const {
    while (is_decimal(rest_, at) || (is_among(rest_, at, "_") && is_decimal(rest_, at + 1))) ++at;
    return at;
  }

  void read_number() {
    if (rest_[0] == '0' && is_among(rest_, 1, "xXoObB")) return emit(Lexeme::Type::kInteger, name_size());
    const size_t whole = digits_end(0);
    size_t end = whole;
    // In `rows.0.1`, the digits are two indices.
    if (source_[source_.size() - rest_.size() - 1] != '.') {
      if (is_among(rest_, end, ".") && is_decimal(rest_, end + 1)) end = digits_end(end + 1);
      const size_t exponent = end + (is_among(rest_, end + 1, "+-") ? 2 : 1);
      if (is_among(rest_, end, "eE") && is_decimal(rest_, exponent)) end = digits_end(exponent);
    }
    emit(end == whole ? Lexeme::Type::kInteger : Lexeme::Type::kFloat, end);
  }

  void read_string() {
    Lexeme string{Lexeme::Type::kString, line_, {}};
    const std::string_view quote = skip(1);
    while (!rest_.starts_with(quote)) {
      if (rest_.size() < 2) fail_syntax(string.line, "a string is never closed");
      const char byte = skip(1).front();
      string.text += byte == '\\' ? read_escape() : std::string(1, byte);
    }
    skip(1);
    lexemes_.push_back(std::move(string));
  }

  // Python's escapes, after the backslash. One that means nothing keeps its backslash.
  std::string read_escape() {
    constexpr std::string_view kLetters = "\\'\"abfnrtv";
    constexpr std::string_view kMeanings = "\\'\"\a\b\f\n\r\t\v";
    if (is_among(rest_, 0, kLetters)) return {kMeanings[kLetters.find(skip(1))]};
    if (is_among(rest_, 0, "01234567")) return read_code(std::min<size_t>(rest_.find_first_not_of("01234567"), 3), 8);
    if (is_among(rest_, 0, "xuU")) return read_code(size_t{2} << std::string_view("xuU").find(skip(1)), 16);
    if (!rest_.starts_with('\n')) return "\\";
    skip(1);
    return "";
  }

  std::string read_code(size_t digits, int base) {
    const std::string_view numeral = skip(digits);
    uint32_t code = 0;
    const char* stop = std::from_chars(numeral.data(), numeral.data() + numeral.size(), code, base).ptr;
    if (std::cmp_not_equal(stop - numeral.data(), digits) || code > 0x10FFFF || (code >= 0xD800 && code <= 0xDFFF)) {
      fail_syntax(line_, "an escape in a string names no character");
    }
    return encoded(code);
  }

  std::string_view source_;
  std::string_view rest_;
  int line_ = 1;
  int open_brackets_ = 0;  // While any is open, `}}` does not end the tag.
  std::vector<Lexeme> lexemes_;
};

}  // namespace

std::vector<Lexeme> lex(std::string_view source) { return Lexer(normalised(source)).run(); }

void fail_syntax(int line, std::string_view cause, sf_status status) {
  fail(status, "the chat template cannot be read at line {}: {}", line, cause);
}

}  // namespace surefoot::jinja
