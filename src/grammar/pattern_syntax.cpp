#include "grammar/pattern_syntax.h"

#include <algorithm>
#include <optional>

#include "grammar/automaton.h"

namespace surefoot::grammar {
namespace {

CodeRanges merged(CodeRanges ranges) {
  std::ranges::sort(ranges);
  CodeRanges result;
  for (const auto& [first, last] : ranges) {
    if (result.empty() || first > result.back().second + 1) result.emplace_back(first, last);
    result.back().second = std::max(result.back().second, last);
  }
  return result;
}

CodeRanges all_but(const CodeRanges& ranges) {
  CodeRanges result;
  char32_t next = 0;
  for (const auto& [first, last] : ranges) {
    if (first > next) result.emplace_back(next, first - 1);
    next = last + 1;
  }
  if (next <= kLastCode) result.emplace_back(next, kLastCode);
  return result;
}

CodeRanges only(char32_t code) { return {{code, code}}; }

// Each pair of code points is a range.
CodeRanges paired(std::u32string_view ends) {
  CodeRanges ranges;
  for (size_t index = 0; index < ends.size(); index += 2) ranges.emplace_back(ends[index], ends[index + 1]);
  return ranges;
}

constexpr std::u32string_view kDigitCodes = U"09";
constexpr std::u32string_view kWordCodes = U"09AZ__az";
constexpr std::u32string_view kLineEndCodes = U"\n\n\r\r\x2028\x2029";
constexpr std::u32string_view kSpaceCodes =
    U"\t\r  \xA0\xA0\x1680\x1680\x2000\x200A\x2028\x2029\x202F\x202F\x205F\x205F\x3000\x3000\xFEFF\xFEFF";

class PatternParser {
 public:
  explicit PatternParser(std::string_view pattern) : text_(code_points(pattern)) {}

  Expression whole() {
    Expression result = choice(0);
    if (at_ < text_.size()) malformed("a ) closes nothing");
    return result;
  }

 private:
  using enum Expression::Kind;

  [[noreturn]] void malformed(std::string_view why) const { fail(SF_ERROR_ARGUMENT, "{}, at character {}", why, at_); }
  [[noreturn]] static void lacking(std::string_view what) { fail(SF_ERROR_UNSUPPORTED, "it has {}", what); }

  [[nodiscard]] bool next_is_among(std::u32string_view codes) const {
    return at_ < text_.size() && codes.find(text_[at_]) != std::u32string_view::npos;
  }

  bool skip(std::u32string_view expected) {
    if (!std::u32string_view(text_).substr(at_).starts_with(expected)) return false;
    at_ += expected.size();
    return true;
  }

  char32_t take() {
    if (at_ == text_.size()) malformed("it ends too soon");
    return text_[at_++];
  }

  Expression choice(int depth) {
    if (depth > kMaxPatternDepth) fail(SF_ERROR_LIMIT, "its groups nest more than {} deep", kMaxPatternDepth);
    Expression result{kChoice};
    do {
      Expression sequence{kSequence};
      while (at_ < text_.size() && !next_is_among(U"|)")) sequence.parts.push_back(repeated(atom(depth)));
      result.parts.push_back(std::move(sequence));
    } while (skip(U"|"));
    return result;
  }

  Expression repeated(Expression part) {
    const std::optional<Count> times = quantifier();
    if (!times) return part;
    skip(U"?");  // Whether it is lazy makes no difference to what is found.
    Expression result{.kind = kRepeat, .times = *times};
    result.parts.push_back(std::move(part));
    return result;
  }

  std::optional<Count> quantifier() {
    if (skip(U"*")) return Count{};
    if (skip(U"+")) return Count{.least = 1};
    if (skip(U"?")) return Count{.most = 1};
    if (!skip(U"{")) return std::nullopt;
    const std::optional<uint32_t> least = number();
    const std::optional<uint32_t> most = skip(U",") ? number() : least;
    if (!least || !skip(U"}")) malformed("a { opens no count");
    if (most && *most < *least) malformed("a count runs backwards");
    return Count{*least, most.value_or(Count::kUnlimited)};
  }

  std::optional<uint32_t> number() {
    constexpr uint32_t kPastAnyLimit = 100'000'000;
    std::optional<uint32_t> value;
    while (next_is_among(U"0123456789")) value = std::min((value.value_or(0) * 10) + (take() - U'0'), kPastAnyLimit);
    return value;
  }

  Expression atom(int depth) {
    if (next_is_among(U"*+?{")) malformed("there is nothing to repeat");
    if (skip(U"^")) return {kStart};
    if (skip(U"$")) return {kEnd};
    if (skip(U"(")) return group(depth);
    if (skip(U".")) return {.kind = kCharacter, .codes = all_but(paired(kLineEndCodes))};
    if (skip(U"[")) return {.kind = kCharacter, .codes = bracketed()};
    if (skip(U"\\b") || skip(U"\\B")) lacking("a word boundary");
    return {.kind = kCharacter, .codes = character()};
  }

  Expression group(int depth) {
    Expression result{kSequence};
    if (skip(U"?=")) {
      result.kind = kAhead;
    } else if (skip(U"?!")) {
      result.kind = kNotAhead;
    } else if (skip(U"?<=") || skip(U"?<!")) {
      lacking("a lookbehind");
    } else if (skip(U"?<") || skip(U"?P<")) {
      while (take() != U'>') continue;
    } else if (!skip(U"?:") && skip(U"?")) {
      lacking("flags, or a kind of group that ECMA-262 lacks");
    }
    result.parts.push_back(choice(depth + 1));
    if (!skip(U")")) malformed("a ( is not closed");
    return result;
  }

  CodeRanges bracketed() {
    const auto is_single = [](const CodeRanges& codes) { return codes == only(codes.front().first); };
    const bool is_negated = skip(U"^");
    CodeRanges ranges;
    while (!skip(U"]")) {
      CodeRanges part = character();
      if (is_single(part) && at_ + 1 < text_.size() && text_[at_ + 1] != U']' && skip(U"-")) {
        const CodeRanges end = character();
        if (!is_single(end) || end.front().first < part.front().first) malformed("a range has no proper end");
        part.front().second = end.front().first;
      }
      ranges.insert(ranges.end(), part.begin(), part.end());
    }
    ranges = merged(std::move(ranges));
    return is_negated ? all_but(ranges) : ranges;
  }

  CodeRanges character() {
    if (!skip(U"\\")) return only(take());
    const char32_t letter = take();
    for (const auto& [name, ends] : {std::pair(U'd', kDigitCodes), {U'w', kWordCodes}, {U's', kSpaceCodes}}) {
      if (letter == name) return paired(ends);
      if (letter == name - (U'a' - U'A')) return all_but(paired(ends));
    }
    if (const size_t index = std::u32string_view(U"btnvfr").find(letter); index != std::u32string_view::npos) {
      return only(U'\b' + static_cast<char32_t>(index));
    }
    if (letter == U'0') return only(0);
    if (letter == U'x') return only(hexadecimal(2));
    if (letter == U'u') return only(unicode_escape());
    if (letter == U'c' && at_ < text_.size() && is_letter(text_[at_])) return only(take() % 32);
    if (letter == U'p' || letter == U'P') lacking("a Unicode property");
    if (letter == U'k' || (letter >= U'1' && letter <= U'9')) lacking("a back-reference");
    if (is_letter(letter)) lacking(formatted("the escape \\{}, which ECMA-262 lacks", static_cast<char>(letter)));
    return only(letter);
  }

  static bool is_letter(char32_t code) { return (code | 0x20) >= U'a' && (code | 0x20) <= U'z'; }

  char32_t hexadecimal(int digits) {
    char32_t value = 0;
    for (; digits > 0; --digits) {
      if (!next_is_among(U"0123456789abcdefABCDEF")) malformed("an escape lacks a hexadecimal digit");
      const char32_t digit = take();
      value = (value * 16) + (digit <= U'9' ? digit - U'0' : (digit | 0x20) - U'a' + 10);
    }
    return value;
  }

  char32_t unicode_escape() {
    if (skip(U"{")) {
      char32_t code = hexadecimal(1);
      while (code <= kLastCode && !skip(U"}")) code = (code * 16) + hexadecimal(1);
      if (code > kLastCode) malformed("an escape is past the end of Unicode");
      return code;
    }
    const char32_t code = hexadecimal(4);
    if (code < 0xD800 || code > 0xDBFF || !skip(U"\\u")) return code;
    const char32_t trail = hexadecimal(4);
    if (trail < 0xDC00 || trail > 0xDFFF) malformed("a surrogate pair is broken");
    return 0x10000 + ((code - 0xD800) << 10) + (trail - 0xDC00);
  }

  std::u32string text_;
  size_t at_ = 0;
};

}  // namespace

Expression parse_pattern(std::string_view pattern) { return PatternParser(pattern).whole(); }

}  // namespace surefoot::grammar
