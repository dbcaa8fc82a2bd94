// Any bytes as a config.json.

#include <cstdlib>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "checkpoint/hf_config.h"
#include "checkpoint/json_file.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace surefoot;
  try {
    const std::string_view text(reinterpret_cast<const char*>(data), size);
    const DecoderConfig config = parse_hf_config(parse_json(text, "config.json"), "config.json");
    if (config.heads % config.kv_heads != 0) std::abort();
  } catch (const Error&) {
    return 0;
  }
  return 0;
}
