// Any bytes as a GGUF file: its header, every array in it, and the configuration that it states.

#include <cstdlib>
#include <span>
#include <variant>

#include "base/error.h"
#include "checkpoint/gguf_config.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace surefoot;
  try {
    GgufParts parts{.first = Gguf(std::as_bytes(std::span(data, size)), "fuzz.gguf")};
    const Gguf& gguf = parts.first;
    for (const StoredTensor& tensor : gguf.tensors()) {
      if (tensor.offset > size || tensor.bytes > size - tensor.offset) std::abort();
    }
    for (const auto& [key, value] : gguf.metadata()) {
      const auto* array = std::get_if<GgufArray>(&value);
      if (array == nullptr) continue;
      const size_t length = array->element == GgufType::kString ? gguf.strings(key)->size() : gguf.numbers(key)->size();
      if (length != array->length) std::abort();
    }
    parts.files.add({.tensors = gguf.tensors()});
    read_gguf_sampling(gguf);
    const DecoderConfig config = read_gguf_config(parts);
    if (config.heads % config.kv_heads != 0) std::abort();
  } catch (const Error&) {
    return 0;
  }
  return 0;
}
