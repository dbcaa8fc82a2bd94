// The ways to write the numbers within a range. docs/structured-output.md says which spellings those are.
#pragma once

#include <optional>

#include "grammar/decimal.h"
#include "grammar/language.h"

namespace surefoot::grammar {

struct NumberRange {
  std::optional<Bound> lower;
  std::optional<Bound> upper;
  uint32_t divisor = 0;  // 0 lets fractions in, and 1 is any integer.

  void narrow(const NumberRange& other);
  [[nodiscard]] bool contains(const Decimal& number) const;
  // Equal for equal ranges.
  [[nodiscard]] std::string key() const;
};

Language number_language(const NumberRange& range, Effort& effort);

}  // namespace surefoot::grammar
