// UTF-8, and the little of Unicode's tables that tokenizers need.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace surefoot {

// The offset of the first byte that is no part of a valid character.
std::optional<size_t> find_invalid_utf8(std::string_view bytes);

// Appends `bytes` to `text` with U+FFFD for each longest run that starts a character but does not finish it, as
// Unicode recommends. If `more_to_come`, such a run at the very end is left out, and its length is returned.
size_t append_repaired(std::string_view bytes, bool more_to_come, std::string& text);

struct Character {
  char32_t code;
  size_t length;  // In bytes.
};

// The rest take valid UTF-8, and these two a text that is not empty.
Character first_character(std::string_view text);
Character last_character(std::string_view text);

void append_character(char32_t code, std::string& text);

// Unicode's White_Space property.
bool is_white_space(char32_t code);

// A letter, a mark, a digit or a connector such as the underscore.
bool is_word_character(char32_t code);

// Normalization Form C.
std::string composed(std::string_view text);

}  // namespace surefoot
