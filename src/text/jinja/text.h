// The engine's string: UTF-8 that remembers, for each byte, whether the template wrote it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "text/jinja/budget.h"
#include "text/prompt.h"

namespace surefoot::jinja {

// What the engine makes up itself, such as digits and JSON's punctuation, counts as data.
enum class Origin { kData, kMarkup };

// Positions are in bytes unless they say otherwise.
class Text {
 public:
  Text() = default;
  Text(std::string_view bytes, Origin origin) { append(bytes, origin); }

  [[nodiscard]] std::string_view view() const { return bytes_; }
  [[nodiscard]] size_t size() const { return bytes_.size(); }
  [[nodiscard]] bool empty() const { return bytes_.empty(); }
  [[nodiscard]] size_t characters() const { return characters_; }

  // Where the character with this index begins; size() for an index past the last.
  [[nodiscard]] size_t offset_of(size_t character) const;
  [[nodiscard]] Origin origin_at(size_t offset) const;
  [[nodiscard]] Text slice(size_t begin, size_t end) const;
  [[nodiscard]] Prompt parts() const;

  // The source is never this text itself.
  void append(std::string_view bytes, Origin origin = Origin::kData);
  void append(const Text& source, size_t begin, size_t end);
  void append(const Text& source) { append(source, 0, source.size()); }
  void append_repeated(const Text& source, int64_t count);

 private:
  void check_room(size_t bytes) const;
  void continue_as(Origin origin);

  std::basic_string<char, std::char_traits<char>, Metered<char>> bytes_;
  Vector<uint32_t> changes_;  // The offsets at which the origin flips. A text begins as data.
  size_t characters_ = 0;
};

size_t count_characters(std::string_view text);

}  // namespace surefoot::jinja
