#include "base/unicode.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <vector>

namespace surefoot {
namespace {

// How far the first bytes of a text go towards a character.
struct Sequence {
  size_t present;  // Bytes that fit, and at least one.
  size_t needed;   // Bytes in the character. 0 if none starts this way.
};

// The well-formed byte sequences of the Unicode Standard, table 3-7.
Sequence sequence_at(std::string_view bytes) {
  const auto lead = static_cast<uint8_t>(bytes[0]);
  if (lead < 0x80) return {1, 1};
  if (lead < 0xc2 || lead > 0xf4) return {1, 0};
  const size_t needed = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
  uint8_t lowest = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
  uint8_t highest = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
  size_t present = 1;
  for (; present < std::min(needed, bytes.size()); ++present) {
    const auto byte = static_cast<uint8_t>(bytes[present]);
    if (byte < lowest || byte > highest) break;
    lowest = 0x80;
    highest = 0xbf;
  }
  return {present, needed};
}

int combining_class(utf8proc_int32_t code) { return utf8proc_get_property(code)->combining_class; }

}  // namespace

std::optional<size_t> find_invalid_utf8(std::string_view bytes) {
  for (size_t offset = 0; offset < bytes.size();) {
    const auto [present, needed] = sequence_at(bytes.substr(offset));
    if (present != needed) return offset;
    offset += present;
  }
  return std::nullopt;
}

size_t append_repaired(std::string_view bytes, bool more_to_come, std::string& text) {
  while (!bytes.empty()) {
    const auto [present, needed] = sequence_at(bytes);
    if (more_to_come && present < needed && present == bytes.size()) break;
    text += present == needed ? bytes.substr(0, present) : "\xef\xbf\xbd";
    bytes.remove_prefix(present);
  }
  return bytes.size();
}

Character first_character(std::string_view text) {
  utf8proc_int32_t code = 0;
  const auto length = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &code);
  return {static_cast<char32_t>(code), static_cast<size_t>(length)};
}

Character last_character(std::string_view text) {
  size_t start = text.size() - 1;
  while ((static_cast<uint8_t>(text[start]) & 0xc0) == 0x80) --start;
  return first_character(text.substr(start));
}

void append_character(char32_t code, std::string& text) {
  std::array<utf8proc_uint8_t, 4> bytes{};
  const auto length = utf8proc_encode_char(static_cast<utf8proc_int32_t>(code), bytes.data());
  text.append(reinterpret_cast<const char*>(bytes.data()), static_cast<size_t>(length));
}

bool is_white_space(char32_t code) {
  const utf8proc_category_t category = utf8proc_category(static_cast<utf8proc_int32_t>(code));
  return (code >= '\t' && code <= '\r') || code == 0x85 ||
         (category >= UTF8PROC_CATEGORY_ZS && category <= UTF8PROC_CATEGORY_ZP);
}

bool is_word_character(char32_t code) {
  const utf8proc_category_t category = utf8proc_category(static_cast<utf8proc_int32_t>(code));
  const bool is_joiner = code == 0x200c || code == 0x200d;
  return (category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_NL) || category == UTF8PROC_CATEGORY_PC ||
         is_joiner;
}

// utf8proc_map would do this in one call, but it orders a run of combining marks in quadratic time.
std::string composed(std::string_view text) {
  // Nothing below U+0300, whose first byte this is, changes or joins its neighbour.
  if (std::ranges::all_of(text, [](char c) { return static_cast<uint8_t>(c) < 0xcc; })) return std::string(text);

  constexpr auto kOptions = static_cast<utf8proc_option_t>(UTF8PROC_STABLE | UTF8PROC_COMPOSE);
  std::vector<utf8proc_int32_t> codes;
  while (!text.empty()) {
    const auto [code, length] = first_character(text);
    std::array<utf8proc_int32_t, 4> parts{};  // No canonical decomposition is longer.
    const auto count =
        utf8proc_decompose_char(static_cast<utf8proc_int32_t>(code), parts.data(), parts.size(), kOptions, nullptr);
    codes.insert(codes.end(), parts.begin(), parts.begin() + count);
    text.remove_prefix(length);
  }
  const auto is_starter = [](utf8proc_int32_t code) { return combining_class(code) == 0; };
  for (auto run = codes.begin(); run != codes.end();) {
    run = std::find_if_not(run, codes.end(), is_starter);
    const auto end = std::find_if(run, codes.end(), is_starter);
    std::ranges::stable_sort(run, end, {}, combining_class);
    run = end;
  }

  // U+11A7 joins nothing, but utf8proc 2.8 swallows it after a Hangul syllable. So it starts a run of its own.
  std::string result;
  for (auto run = codes.begin(); run != codes.end();) {
    const auto end = std::find(run + 1, codes.end(), 0x11a7);
    const auto count = static_cast<size_t>(utf8proc_normalize_utf32(&*run, end - run, kOptions));
    for (const utf8proc_int32_t code : std::span(run, count)) append_character(static_cast<char32_t>(code), result);
    run = end;
  }
  return result;
}

}  // namespace surefoot
