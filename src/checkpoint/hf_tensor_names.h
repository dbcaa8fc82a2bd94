// From transformers' names for a language model's tensors to GGUF's, which a Checkpoint uses.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "checkpoint/families.h"

namespace surefoot {

// A tensor that GGUF has no name for keeps its own. A buffer that is no weight has none, and neither has a part that
// only serves pictures.
std::optional<std::string> translate_hf_name(std::string_view name, const Family& family);

}  // namespace surefoot
