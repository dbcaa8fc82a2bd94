// Reads the input as a GGUF file if it starts like one, and otherwise as a Hugging Face folder: tokenizer.json, then
// tokenizer_config.json and config.json, with a NUL after each. A vocabulary that is accepted must encode and decode.
#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <span>
#include <string_view>

#include "base/error.h"
#include "base/unicode.h"
#include "checkpoint/gguf.h"
#include "checkpoint/gguf_vocabulary.h"
#include "checkpoint/hf_vocabulary.h"
#include "support/support.h"
#include "text/tokenizer.h"

namespace surefoot {
namespace {

Vocabulary read_as_folder(std::string_view input) {
  static const test::ScratchFolder folder;
  for (const char* name : {"tokenizer.json", "tokenizer_config.json", "config.json"}) {
    const std::string_view contents = input.substr(0, input.find('\0'));
    folder.write(name, contents.empty() ? "{}" : contents);
    input.remove_prefix(std::min(input.size(), contents.size() + 1));
  }
  return read_hf_vocabulary(folder.path());
}

void exercise(std::string_view input) {
  const Tokenizer tokenizer(input.starts_with("GGUF")
                                ? read_gguf_vocabulary(Gguf(std::as_bytes(std::span(input)), "input.gguf"))
                                : read_as_folder(input));
  // The file itself is a text that spells every one of its pieces.
  std::string text;
  append_repaired(input, false, text);
  for (const bool markup : {true, false}) {
    const std::vector<Token> tokens = tokenizer.encode({{text, markup}});
    for (const Token token : tokens) {
      if (token < 0 || static_cast<size_t>(token) >= tokenizer.size()) std::abort();
      if (!markup && tokenizer.is_special(token) && token != tokenizer.vocabulary().unknown) std::abort();
    }
    if (find_invalid_utf8(tokenizer.decode(tokens))) std::abort();
  }
}

}  // namespace
}  // namespace surefoot

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  try {
    surefoot::exercise({reinterpret_cast<const char*>(data), size});
  } catch (const surefoot::Error&) {
    return 0;  // A refusal is a right answer.
  }
  return 0;
}
