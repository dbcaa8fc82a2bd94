// tokenizer.json's patterns are written for Oniguruma, and run here on PCRE2.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace surefoot {

inline constexpr size_t kMaxPatternBytes = 8192;

// The same pattern for PCRE2 in its UTF, UCP and multi-line modes. Syntax whose meaning differs between the two, and
// that has no translation here, is SF_ERROR_UNSUPPORTED.
std::string to_pcre2_syntax(std::string_view pattern);

}  // namespace surefoot
