// A tokenizer and its chat template as data, the same whether they came from GGUF or from tokenizer.json.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace surefoot {

using Token = int32_t;

struct Vocabulary {
  std::vector<std::string> pieces;  // By id, as the file spells them.
  std::optional<Token> bos;
  std::optional<Token> eos;
  bool add_bos = false;            // Whether a plain text starts with `bos`.
  std::vector<Token> stop_tokens;  // Every token that ends a reply.
  std::string chat_template;       // Jinja source. Empty if the model has none.
};

}  // namespace surefoot
