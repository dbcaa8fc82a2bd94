#include "models/llama.h"

#include <cmath>

#include "base/formatted.h"
#include "models/rope.h"

namespace surefoot {
namespace {

// Ops are named for their weights, as GGUF names those.
struct Llama {
  const DecoderConfig& config;
  Weights& weights;
  Network& network;
  Graph& graph = network.graph;
  Rotation rotation =
      graph.add_rotation(config.head_size, rope_frequencies(config.rope, weights), config.rope.interleaved);

  ValueId norm(const std::string& name, ValueId x) {
    return graph.rms_norm(name, x, weights.vector(name + ".weight", config.width), config.norm_epsilon);
  }

  ValueId project(const std::string& name, ValueId x, uint64_t outputs, ValueId residual = {}) {
    const WeightId matrix = weights.matrix(name + ".weight", outputs, graph.op(x).columns);
    return graph.linear(name, x, matrix, weights.optional_vector(name + ".bias", outputs), residual);
  }

  ValueId attend(const std::string& block, ValueId x) {
    const uint64_t head_size = config.head_size;
    ValueId queries = project(block + "attn_q", x, config.heads * head_size);
    ValueId keys = project(block + "attn_k", x, config.kv_heads * head_size);
    const ValueId values = project(block + "attn_v", x, config.kv_heads * head_size);
    queries = graph.rope(block + "rope_q", queries, rotation);
    keys = graph.rope(block + "rope_k", keys, rotation);
    const uint32_t layer = graph.add_cache_layer(config.kv_heads, config.head_size, network.kv_cache);
    graph.kv_write(block + "kv_write", keys, values, layer);
    const float scale = 1 / std::sqrt(static_cast<float>(head_size));
    return graph.attention(block + "attention", queries, layer, scale, config.sliding_window);
  }

  ValueId expand(const std::string& block, ValueId x) {
    if (weights.has(block + "ffn_gate.bias") || weights.has(block + "ffn_up.bias")) {
      const ValueId gate = project(block + "ffn_gate", x, config.feed_forward);
      const ValueId up = project(block + "ffn_up", x, config.feed_forward);
      return graph.gate(block + "ffn_gated", gate, up);
    }
    const WeightId gate = weights.matrix(block + "ffn_gate.weight", config.feed_forward, config.width);
    const WeightId up = weights.matrix(block + "ffn_up.weight", config.feed_forward, config.width);
    return graph.gated_linear(block + "ffn_gated", x, gate, up);
  }

  ValueId forward() {
    const WeightId embedding = weights.token_matrix("token_embd.weight", config.vocabulary, config.width);
    ValueId x = graph.embed("token_embd", embedding);
    for (uint32_t layer = 0; layer < config.layers; ++layer) {
      network.mark_layer();
      const std::string block = formatted("blk.{}.", layer);
      ValueId attended = attend(block, norm(block + "attn_norm", x));
      if (layer + 1 == config.layers) {  // From here on, a row matters only if its logits are wanted.
        attended = graph.select("select_attention", attended);
        x = graph.select("select_residual", x);
      }
      x = project(block + "attn_output", attended, config.width, x);
      x = project(block + "ffn_down", expand(block, norm(block + "ffn_norm", x)), config.width, x);
    }
    network.mark_layer();
    x = norm("output_norm", x);
    if (!config.tied_output) {
      return graph.linear("output", x, weights.token_matrix("output.weight", config.vocabulary, config.width));
    }
    weights.ignore("output.weight");
    return graph.linear("output", x, embedding);
  }
};

}  // namespace

void build_llama(const DecoderConfig& config, Weights& weights, Network& network) {
  network.context = config.context;
  network.logits = Llama{config, weights, network}.forward();
}

}  // namespace surefoot
