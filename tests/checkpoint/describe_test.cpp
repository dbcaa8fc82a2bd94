#include <gtest/gtest.h>

#include <limits>
#include <nlohmann/json.hpp>

#include "checkpoint/fixtures.h"

namespace surefoot::test {
namespace {

using nlohmann::json;

// Compares each member that `expected` names by its JSON pointer.
void expect_report(const std::filesystem::path& path, std::string_view expected) {
  const json report = json::parse(describe_checkpoint(path));
  const json wanted = json::parse(expected);
  for (const auto& [pointer, value] : wanted.get_ref<const json::object_t&>()) {
    EXPECT_EQ(report.at(json::json_pointer(pointer)).dump(), value.dump()) << pointer;
  }
}

TEST(Describe, ReportsAGgufModel) {
  const ScratchFolder folder;
  const std::string bytes = llama_gguf()
                                .set("tokenizer.chat_template", "{{ messages }}")
                                .add_tensor("w", {2, 32}, 8, std::vector<std::byte>(68))
                                .bytes(2);
  const std::filesystem::path file = folder.write("tiny.gguf", bytes);
  expect_report(file, R"({"/name": "tiny", "/container": "GGUF v2", "/architecture": "llama", "/supported": true,
    "/reason": null, "/parameters": 224, "/weight_bytes": 708,
    "/formats": {"F32": {"tensors": 2, "bytes": 640}, "Q8_0": {"tensors": 1, "bytes": 68}},
    "/config/layers": 2, "/config/norm_epsilon": 1e-5, "/vocabulary/tokens": 4,
    "/vocabulary/bos": {"id": 1, "text": "<s>"}, "/chat_template": "{{ messages }}",
    "/metadata/llama.attention.layer_norm_rms_epsilon": 1e-5,
    "/metadata/tokenizer.ggml.tokens": {"array_of": "string", "length": 4},
    "/tensors/2": {"name": "w", "format": "Q8_0", "shape": [2, 32]}})");
  expect_report(file, formatted(R"({{"/files/0/bytes": {}}})", bytes.size()));
}

TEST(Describe, ReportsAHuggingFaceFolder) {
  const ScratchFolder folder;
  write_hf_settings(folder, "tiny/");
  folder.write("tiny/model.safetensors", safetensors_of({"model.norm.weight"}));
  expect_report(folder.path() / "tiny", R"({"/name": "tiny", "/container": "safetensors", "/supported": true,
    "/architecture": "llama", "/config/width": 64, "/metadata/hidden_size": 64, "/chat_template": null,
    "/vocabulary/tokens": 4, "/tensors": [{"name": "model.norm.weight", "format": "F32", "shape": [1]}]})");
}

TEST(Describe, ReportsWhatCannotRunAndSurvivesBadText) {
  const ScratchFolder folder;
  GgufWriter writer = llama_gguf()
                          .set("key\xff", "value\xc3")
                          .set("nan", std::numeric_limits<float>::quiet_NaN())
                          .add_tensor("w\xff", {256}, 17, std::vector<std::byte>(74));
  const std::filesystem::path file = folder.write("tiny.gguf", writer.bytes());
  expect_report(file, R"({"/supported": false, "/formats/IQ2_XS": {"tensors": 1, "bytes": 74}, "/config/layers": 2,
    "/tensors/2/name": "w\ufffd", "/metadata/key\ufffd": "value\ufffd", "/metadata/nan": null})");
  EXPECT_NE(json::parse(describe_checkpoint(file)).at("reason").dump().find("IQ2_XS"), std::string::npos);

  folder.write("tiny.gguf", writer.set("general.architecture", "mamba").bytes());
  expect_report(file, R"({"/supported": false, "/architecture": "mamba", "/config": null, "/vocabulary/tokens": 4})");
}

TEST(Describe, RefusesACutFile) {
  const ScratchFolder folder;
  const std::filesystem::path file = folder.write("tiny.gguf", llama_gguf().bytes().substr(0, 1000));
  expect_refusal(SF_ERROR_CORRUPT, {"truncated"}, [&] { describe_checkpoint(file); });
}

}  // namespace
}  // namespace surefoot::test
