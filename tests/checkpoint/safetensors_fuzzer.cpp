// Any bytes as a safetensors file, and its names as those of a Hugging Face model.

#include <cstdlib>
#include <span>

#include "base/error.h"
#include "checkpoint/hf_tensor_names.h"
#include "checkpoint/safetensors.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace surefoot;
  try {
    const StoredFile file = parse_safetensors(std::as_bytes(std::span(data, size)), "fuzz.safetensors");
    for (const StoredTensor& tensor : file.tensors) {
      if (tensor.offset > size || tensor.bytes > size - tensor.offset) std::abort();
      translate_hf_name(tensor.name, family_named("gemma3", {}));
    }
  } catch (const Error&) {
    return 0;
  }
  return 0;
}
