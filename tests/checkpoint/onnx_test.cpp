// The ONNX importer on damaged graphs and on published files. tests/cli/test_onnx.py runs whole folders.

#include <gtest/gtest.h>

#include <cmath>
#include <nlohmann/json.hpp>
#include <protozero/pbf_writer.hpp>
#include <string>
#include <vector>

#include "checkpoint/json_file.h"
#include "checkpoint/onnx/decoder.h"
#include "fixtures.h"
#include "onnx_promises.h"

namespace surefoot::test {
namespace {

// A model of one layer, with two heads of 8, in which every tensor is inline.
class TinyGraph {
 public:
  TinyGraph() {
    constant("one", 7, {1}, std::string("\1\0\0\0\0\0\0\0", 8));
    constant("table", 10, {2, 16}, std::string(64, '\0'));
    constant("gains", 10, {16}, std::string(32, '\0'));
    constant("square", 10, {16, 16}, std::string(512, '\0'));
    constant("head", 10, {16, 2}, std::string(64, '\0'));
    constant("codes", 2, {48, 1, 8}, std::string(384, '\0'));
    constant("scales", 10, {48}, std::string(96, '\0'));
    constant("zeros", 2, {48}, std::string(48, '\0'));
    constant("cos", 1, {4, 4}, table([](float angle) { return std::cos(angle); }));
    constant("sin", 1, {4, 4}, table([](float angle) { return std::sin(angle); }));

    node("ReduceSum", {"attention_mask", "one"}, {"count"});
    node("Sub", {"count", "one"}, {"last"});
    node("Shape", {"attention_mask"}, {"shape"});
    node("Gather", {"shape", "one"}, {"total"});
    node("Gather", {"table", "input_ids"}, {"x"});
    node("SimplifiedLayerNormalization", {"x", "gains"}, {"a"});
    node("MatMulNBits", {"a", "codes", "scales", "zeros"}, {"qkv"}, {{"K", 16}, {"N", 48}, {"block_size", 16}});
    node("GroupQueryAttention",
         {"qkv", "", "", "past_key_values.0.key", "past_key_values.0.value", "last", "total", "cos", "sin"},
         {"b", "present.0.key", "present.0.value"}, {{"num_heads", 2}, {"kv_num_heads", 2}, {"do_rotary", 1}});
    node("MatMul", {"b", "square"}, {"c"});
    node("SkipSimplifiedLayerNormalization", {"x", "c", "gains"}, {"d", "", "", "y"});
    node("MatMul", {"d", "square"}, {"e"});
    node("Sigmoid", {"e"}, {"f"});
    node("Mul", {"e", "f"}, {"g"});
    node("Mul", {"g", "e"}, {"h"});
    node("MatMul", {"h", "square"}, {"i"});
    node("SkipSimplifiedLayerNormalization", {"y", "i", "gains"}, {"j"});
    node("MatMul", {"j", "head"}, {"logits"});
  }

  [[nodiscard]] std::string bytes() const {
    std::string model;
    protozero::pbf_writer(model).add_message(7, graph_);
    return model;
  }

 private:
  static std::string table(float (*of)(float)) {
    std::string raw;
    for (int position = 0; position < 4; ++position) {
      for (const float frequency : {1.0F, 0.5F, 0.25F, 0.125F}) {
        const float entry = of(static_cast<float>(position) * frequency);
        raw.append(reinterpret_cast<const char*>(&entry), sizeof entry);
      }
    }
    return raw;
  }

  void constant(const char* name, int type, const std::vector<int>& shape, const std::string& raw) {
    protozero::pbf_writer graph(graph_);
    protozero::pbf_writer tensor(graph, 5);
    for (const int size : shape) tensor.add_int64(1, size);
    tensor.add_int32(2, type);
    tensor.add_string(8, name);
    tensor.add_bytes(9, raw);
  }

  void node(const std::string& op, const std::vector<const char*>& inputs, const std::vector<const char*>& outputs,
            const std::vector<std::pair<const char*, int>>& attributes = {}) {
    protozero::pbf_writer graph(graph_);
    protozero::pbf_writer written(graph, 1);
    for (const char* input : inputs) written.add_string(1, input);
    for (const char* output : outputs) written.add_string(2, output);
    written.add_string(4, op);
    if (!attributes.empty() || op.starts_with("Skip")) written.add_string(7, "com.microsoft");
    for (const auto& [name, value] : attributes) {
      protozero::pbf_writer attribute(written, 5);
      attribute.add_string(1, name);
      attribute.add_int64(3, value);
    }
    if (op.ends_with("Normalization")) {
      protozero::pbf_writer attribute(written, 5);
      attribute.add_string(1, "epsilon");
      attribute.add_float(2, 1e-5F);
    }
  }

  std::string graph_;
};

constexpr std::string_view kTinyGenAi = R"({"model": {"vocab_size": 2, "context_length": 4, "decoder": {
  "filename": "model.onnx", "num_hidden_layers": 1, "hidden_size": 16, "num_attention_heads": 2}}})";

onnx::GenAiConfig genai_of(std::string_view text) {
  const std::filesystem::path file = "no-such-folder/genai_config.json";
  return onnx::parse_genai_config(parse_json(text, file), file);
}

TEST(Onnx, KeepsItsPromisesUnderMutation) {
  const onnx::GenAiConfig genai = genai_of(kTinyGenAi);
  const std::string whole = TinyGraph().bytes();
  EXPECT_EQ(onnx::read_decoder(whole, genai.graph_file, genai).config.rope.frequencies,
            (std::vector{1.0F, 0.5F, 0.25F, 0.125F}));
  read_mutations(whole, [&](const std::string& bytes) {
    EXPECT_TRUE(keeps_promises(onnx::read_decoder(bytes, genai.graph_file, genai), bytes.size()));
  });
  read_mutations(std::string(kTinyGenAi), [&](const std::string& text) {
    EXPECT_TRUE(keeps_promises(onnx::read_decoder(whole, genai.graph_file, genai_of(text)), whole.size()));
  });
}

TEST(Onnx, RefusesAGraphThatIsCutAnywhere) {
  const onnx::GenAiConfig genai = genai_of(kTinyGenAi);
  const std::string whole = TinyGraph().bytes();
  for (size_t size = 3; size < whole.size(); size += 7) {
    expect_refusal(SF_ERROR_CORRUPT, {formatted("expected at least {} bytes, but it has {}", whole.size(), size)},
                   [&] { onnx::read_decoder(whole.substr(0, size), genai.graph_file, genai); });
  }
}

TEST(Onnx, RefusesAGraphOfTooManyFields) {
  std::string graph;
  for (int node = 0; node < 600000; ++node) graph.append("\x0a\0", 2);
  std::string model;
  protozero::pbf_writer(model).add_message(7, graph);
  expect_refusal(SF_ERROR_LIMIT, {"1048576 fields"},
                 [&] { onnx::read_decoder(model, "model.onnx", genai_of(kTinyGenAi)); });
}

TEST(Onnx, ReadsPhi3sPublishedSettingsAlikeForEachProvider) {
  SUREFOOT_NEEDS_TEST_DATA();
  for (const char* provider : {"cpu", "cuda", "directml"}) {
    const auto file = data_folder() / formatted("onnx-genai/phi3-mini-{}-int4/genai_config.json", provider);
    const onnx::GenAiConfig genai = onnx::parse_genai_config(read_json_file(file), file);
    EXPECT_EQ(genai.type, "phi3");
    EXPECT_EQ(genai.decoder.head_size, 96);
    EXPECT_EQ(genai.decoder.vocabulary, 32064);
    EXPECT_EQ(genai.caches.at(31).present_value, "present.31.value");
    EXPECT_EQ(genai.sampling.temperature, 0);
  }
}

TEST(Onnx, SaysWhatIsWrongWithGenAisOwnTestModels) {
  SUREFOOT_NEEDS_TEST_DATA();
  expect_refusal(SF_ERROR_NOT_FOUND, {"\"model.onnx.data\" is missing"},
                 [] { open_checkpoint(data_folder() / "onnx-genai/tiny-random-llama-graph-only"); });
  expect_refusal(SF_ERROR_UNSUPPORTED, {"of type \"Add\"", "expected an RMS norm"},
                 [] { open_checkpoint(data_folder() / "onnx-genai/tiny-graph-capture-gqa"); });
}

}  // namespace
}  // namespace surefoot::test
