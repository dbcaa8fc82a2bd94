// Reads the inside of a JSON string a byte at a time, and knows which code points an unfinished one can become.
// It takes valid UTF-8 and whole surrogate pairs only, and no \u for a printable ASCII character.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

namespace surefoot::grammar {

class StringReader {
 public:
  enum class Result : uint8_t { kBad, kPartial, kCharacter, kEnd };

  [[nodiscard]] bool is_between_characters() const { return mode_ == Mode::kPlain; }
  // After kCharacter.
  [[nodiscard]] char32_t code() const { return value_; }

  Result take(uint8_t byte) {
    switch (mode_) {
      case Mode::kPlain:
        return take_first(byte);
      case Mode::kUtf8:
        if ((byte & 0xC0) != 0x80) return Result::kBad;
        value_ |= char32_t{byte & 0x3FU} << (6 * --left_);
        return left_ > 0 ? Result::kPartial : whole(value_);
      case Mode::kEscape:
        if (byte == 'u') return begin_unit(Mode::kUnit);
        if (const size_t index = kEscapeLetters.find(static_cast<char>(byte)); index != std::string_view::npos) {
          return whole(kEscaped[index]);
        }
        return Result::kBad;
      case Mode::kPairSlash:
        mode_ = Mode::kPairLetter;
        return byte == '\\' ? Result::kPartial : Result::kBad;
      case Mode::kPairLetter:
        return byte == 'u' ? begin_unit(Mode::kTrail) : Result::kBad;
      default:
        return take_digit(byte);
    }
  }

  // After kPartial: whether `wanted(first, last)` holds for some range of the code points that can still come of it.
  // Where it says no, bytes that follow may be misread.
  template <typename Wanted>
  [[nodiscard]] bool may_become(const Wanted& wanted) const {
    const char32_t last = value_ + (char32_t{1} << (left_ * (mode_ == Mode::kUtf8 ? 6 : 4))) - 1;
    // Of the values that the digits so far allow, those from `low` to `high`, as `map` turns them into code points.
    const auto some = [&](char32_t low, char32_t high, const auto& map) {
      low = std::max(low, value_);
      high = std::min(high, last);
      return low <= high && wanted(map(low, kFirstTrail), map(high, kLastTrail));
    };
    const auto as_is = [](char32_t code, char32_t /*trail*/) { return code; };
    switch (mode_) {
      case Mode::kUtf8:
        return some(floor_, kFirstLead - 1, as_is) || some(std::max<char32_t>(floor_, kLastTrail + 1), 0x10FFFF, as_is);
      case Mode::kEscape:
        return wanted(0, 0x1F) || wanted('"', '"') || wanted('/', '/') || wanted('\\', '\\') ||
               wanted(0x80, kFirstLead - 1) || wanted(kLastTrail + 1, 0x10FFFF);
      case Mode::kUnit:
        return some(0, 0x1F, as_is) || some(0x80, kFirstLead - 1, as_is) || some(kLastTrail + 1, 0xFFFF, as_is) ||
               some(kFirstLead, kFirstTrail - 1, joined);
      case Mode::kTrail:
        return some(kFirstTrail, kLastTrail, [&](char32_t trail, char32_t /*end*/) { return joined(floor_, trail); });
      default:
        return wanted(joined(floor_, kFirstTrail), joined(floor_, kLastTrail));
    }
  }

 private:
  enum class Mode : uint8_t { kPlain, kUtf8, kEscape, kUnit, kPairSlash, kPairLetter, kTrail };

  static constexpr char32_t kFirstLead = 0xD800;
  static constexpr char32_t kFirstTrail = 0xDC00;
  static constexpr char32_t kLastTrail = 0xDFFF;
  static constexpr std::string_view kEscapeLetters = "\"\\/bfnrt";
  static constexpr std::u32string_view kEscaped = U"\"\\/\b\f\n\r\t";

  static char32_t joined(char32_t lead, char32_t trail) {
    return 0x10000 + ((lead - kFirstLead) << 10) + (trail - kFirstTrail);
  }

  Result whole(char32_t code) {
    mode_ = Mode::kPlain;
    value_ = code;
    return Result::kCharacter;
  }

  Result take_first(uint8_t byte) {
    if (byte == '"') return Result::kEnd;
    if (byte == '\\') {
      mode_ = Mode::kEscape;
      return Result::kPartial;
    }
    if (byte < 0x80) return byte < 0x20 ? Result::kBad : whole(byte);
    if (byte < 0xC0 || byte >= 0xF8) return Result::kBad;
    mode_ = Mode::kUtf8;
    left_ = byte < 0xE0 ? 1 : (byte < 0xF0 ? 2 : 3);
    floor_ = byte < 0xE0 ? 0x80 : (byte < 0xF0 ? 0x800 : 0x10000);
    value_ = (byte & (0x3FU >> left_)) << (6 * left_);
    return Result::kPartial;
  }

  Result begin_unit(Mode mode) {
    mode_ = mode;
    value_ = 0;
    left_ = 4;
    return Result::kPartial;
  }

  // Each range that may_become() checks starts and ends at a multiple of 16, so the last digit needs no check.
  Result take_digit(uint8_t byte) {
    const char32_t letter = (byte | 0x20U) - 'a';
    if ((byte < '0' || byte > '9') && letter > 5) return Result::kBad;
    value_ |= (byte <= '9' ? byte - char32_t{'0'} : letter + 10) << (4 * --left_);
    if (left_ > 0) return Result::kPartial;
    if (mode_ == Mode::kTrail) return whole(joined(floor_, value_));
    if (value_ < kFirstLead || value_ > kLastTrail) return whole(value_);
    mode_ = Mode::kPairSlash;
    floor_ = value_;
    return Result::kPartial;
  }

  char32_t value_ = 0;  // With zeros for the digits to come.
  char32_t floor_ = 0;  // The least code point of this length in UTF-8, or the first half of a pair.
  Mode mode_ = Mode::kPlain;
  uint8_t left_ = 0;  // Bytes or digits.
};

}  // namespace surefoot::grammar
