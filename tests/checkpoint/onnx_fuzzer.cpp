// Any bytes as a genai_config.json, a zero byte and a graph. `python3 tests/support/tiny_onnx.py FOLDER` writes
// samples.

#include <cstdlib>
#include <nlohmann/json.hpp>
#include <string_view>

#include "base/error.h"
#include "checkpoint/json_file.h"
#include "checkpoint/onnx/decoder.h"
#include "onnx_promises.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace surefoot;
  const std::string_view input(reinterpret_cast<const char*>(data), size);
  const std::string_view config = input.substr(0, input.find('\0'));
  const std::string_view graph = input.substr(std::min(size, config.size() + 1));
  // No such folder exists, so no data file is ever found.
  const std::filesystem::path file = "no-such-folder/genai_config.json";
  try {
    const onnx::GenAiConfig genai = onnx::parse_genai_config(parse_json(config, file), file);
    if (!test::keeps_promises(onnx::read_decoder(graph, genai.graph_file, genai), graph.size())) std::abort();
  } catch (const Error&) {
    return 0;
  }
  return 0;
}
