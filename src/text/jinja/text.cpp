#include "text/jinja/text.h"

#include <algorithm>

#include "base/error.h"
#include "text/jinja/unicode.h"

namespace surefoot::jinja {
namespace {

// Looking at each byte is slower than copying it.
constexpr size_t kScanCost = 4;

Origin origin_after(size_t changes) { return changes % 2 == 0 ? Origin::kData : Origin::kMarkup; }

[[noreturn]] void fail_too_long() {
  fail(SF_ERROR_LIMIT, "a string is longer than {}", formatted_bytes(kMaxStringBytes));
}

}  // namespace

size_t count_characters(std::string_view text) {
  charge_bytes(text.size() * kScanCost);
  return text.size() - std::ranges::count_if(text, is_continuation);
}

size_t Text::offset_of(size_t character) const {
  if (character >= characters_) return size();
  if (character == 0 || characters_ == size()) return character;
  size_t at = 0;
  if (character <= characters_ / 2) {
    for (size_t passed = 0; is_continuation(bytes_[at]) || passed++ < character;) ++at;
    charge_bytes(at * kScanCost);
  } else {
    at = size();
    for (size_t index = characters_; index > character;) index -= is_continuation(bytes_[--at]) ? 0 : 1;
    charge_bytes((size() - at) * kScanCost);
  }
  return at;
}

Origin Text::origin_at(size_t offset) const {
  return origin_after(std::ranges::upper_bound(changes_, offset) - changes_.begin());
}

Text Text::slice(size_t begin, size_t end) const {
  Text part;
  part.append(*this, begin, end);
  return part;
}

Prompt Text::parts() const {
  Prompt prompt;
  size_t begin = 0;
  for (size_t run = 0; run <= changes_.size(); ++run) {
    const size_t end = run < changes_.size() ? changes_[run] : size();
    if (end > begin) {
      prompt.push_back({std::string(view().substr(begin, end - begin)), origin_after(run) == Origin::kMarkup});
    }
    begin = end;
  }
  return prompt;
}

void Text::append(std::string_view bytes, Origin origin) {
  if (bytes.empty()) return;
  check_room(bytes.size());
  continue_as(origin);
  characters_ += count_characters(bytes);
  bytes_.append(bytes);
}

void Text::append(const Text& source, size_t begin, size_t end) {
  if (begin >= end) return;
  const std::string_view bytes = source.view().substr(begin, end - begin);
  check_room(bytes.size());
  const auto first = std::ranges::upper_bound(source.changes_, begin);
  const auto last = std::ranges::lower_bound(source.changes_, end);
  charge_bytes(bytes.size() + (last - first) * sizeof(uint32_t) * kScanCost);
  continue_as(origin_after(first - source.changes_.begin()));
  for (auto change = first; change != last; ++change) {
    changes_.push_back(static_cast<uint32_t>(*change - begin + size()));
  }
  characters_ += bytes.size() == source.size() ? source.characters_ : count_characters(bytes);
  bytes_.append(bytes);
}

void Text::append_repeated(const Text& source, int64_t count) {
  if (source.empty()) return;
  if (std::cmp_greater(count, kMaxStringBytes / source.size())) fail_too_long();
  for (int64_t done = 0; done < count; ++done) append(source);
}

void Text::check_room(size_t bytes) const {
  if (bytes > kMaxStringBytes - size()) fail_too_long();
}

void Text::continue_as(Origin origin) {
  if (origin != origin_after(changes_.size())) changes_.push_back(static_cast<uint32_t>(size()));
}

}  // namespace surefoot::jinja
