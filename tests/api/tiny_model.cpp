#include "api/tiny_model.h"

#include <cmath>
#include <functional>
#include <random>
#include <vector>

#include "base/formatted.h"

namespace surefoot::test {
namespace {

// `fill(name, row, column)` gives each weight of a matrix.
GgufWriter tiny_model(uint32_t layers, uint32_t width, bool tied, uint32_t head_size, size_t tokens,
                      const std::function<float(std::string_view, size_t, size_t)>& fill) {
  std::vector<std::string> pieces = {"<unk>", "<s>", "</s>"};
  std::vector<int32_t> types = {2, 3, 3};
  for (int byte = 0; byte < 256; ++byte) pieces.push_back(formatted("<0x{:02X}>", byte));
  types.resize(pieces.size(), 6);
  pieces.insert(pieces.end(), {"▁", "a", "b", "ab", "<|end|>", "<|user|>", "<|assistant|>", "<|system|>"});
  types.insert(types.end(), {1, 1, 1, 1, 3, 3, 3, 3});
  pieces.resize(tokens);
  types.resize(tokens);

  constexpr uint32_t kHidden = 32;
  GgufWriter file;
  file.set("general.architecture", "llama")
      .set("llama.context_length", 4096U)
      .set("llama.embedding_length", width)
      .set("llama.block_count", layers)
      .set("llama.feed_forward_length", kHidden)
      .set("llama.attention.head_count", 4U)
      .set("llama.attention.head_count_kv", 2U)
      .set("llama.attention.key_length", head_size)
      .set("llama.attention.value_length", head_size)
      .set("llama.attention.layer_norm_rms_epsilon", 1e-5F)
      .set("tokenizer.ggml.model", "llama")
      .set("tokenizer.ggml.tokens", pieces)
      .set("tokenizer.ggml.token_type", types)
      .set("tokenizer.ggml.scores", std::vector<float>(pieces.size()))
      .set("tokenizer.ggml.add_space_prefix", false)
      .set("tokenizer.chat_template", kTinyTemplate);

  const auto matrix = [&](const std::string& name, size_t rows, size_t columns) {
    std::vector<float> weights(rows * columns);
    for (size_t i = 0; i < weights.size(); ++i) weights[i] = fill(name, i / columns, i % columns);
    file.add_tensor(name + ".weight", {rows, columns}, weights);
  };
  const auto norm = [&](const std::string& name) {
    file.add_tensor(name + ".weight", {width}, std::vector<float>(width, 1));
  };
  matrix("token_embd", tokens, width);
  for (uint32_t layer = 0; layer < layers; ++layer) {
    const std::string block = formatted("blk.{}.", layer);
    norm(block + "attn_norm");
    matrix(block + "attn_q", 4 * size_t{head_size}, width);
    matrix(block + "attn_k", 2 * size_t{head_size}, width);
    matrix(block + "attn_v", 2 * size_t{head_size}, width);
    matrix(block + "attn_output", width, 4 * size_t{head_size});
    norm(block + "ffn_norm");
    matrix(block + "ffn_gate", kHidden, width);
    matrix(block + "ffn_up", kHidden, width);
    matrix(block + "ffn_down", width, kHidden);
  }
  norm("output_norm");
  if (!tied) matrix("output", tokens, width);
  return file;
}

}  // namespace

const std::string kTinyTemplate =
    "{% for m in messages %}<|{{ m.role }}|>{{ m.content }}<|end|>{% endfor %}<|assistant|>";

GgufWriter random_model(uint32_t layers, bool tied, uint32_t head_size, size_t tokens) {
  std::mt19937 random(1);
  std::normal_distribution<float> normal(0, 0.2F);
  return tiny_model(layers, 32, tied, head_size, tokens,
                    [&](std::string_view, size_t, size_t) { return normal(random); });
}

GgufWriter damaged_model() {
  std::mt19937 random(1);
  std::normal_distribution<float> normal(0, 0.2F);
  return tiny_model(2, 32, false, 8, kTinyTokens, [&](std::string_view name, size_t row, size_t) {
    return name == "token_embd" && row == kB ? NAN : normal(random);
  });
}

// Each token's embedding is a feature of its own, the layer adds nothing, and the output matrix is the script.
GgufWriter scripted_model(const std::map<int32_t, int32_t>& next) {
  return tiny_model(1, kTinyTokens, false, 8, kTinyTokens, [&](std::string_view name, size_t row, size_t column) {
    if (name == "token_embd") return row == column ? 1.0F : 0.0F;
    if (name != "output") return 0.0F;
    const auto found = next.find(static_cast<int32_t>(column));
    return static_cast<int32_t>(row) == (found != next.end() ? found->second : kEnd) ? 4.0F : 0.0F;
  });
}

}  // namespace surefoot::test
