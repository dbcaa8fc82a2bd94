#include "models/decoder.h"

#include <cmath>

#include "base/formatted.h"
#include "models/rope.h"

namespace surefoot {

Decoder::Decoder(const DecoderConfig& config, Weights& weights, Network& network)
    : config_(config),
      weights_(weights),
      network_(network),
      graph_(network.graph),
      rotation_(add_rope(config.rope, config.head_size, weights, graph_)),
      local_rotation_(config.local_rope ? add_rope(*config.local_rope, config.head_size, weights, graph_) : rotation_) {
  network.context = config.context;
  network.short_context = config.rope.short_context;
}

ValueId Decoder::embed() {
  embedding_ = weights_.token_matrix("token_embd.weight", config_.vocabulary, config_.width);
  return graph_.embed("token_embd", embedding_, config_.embedding_scale);
}

bool Decoder::next_layer() {
  network_.mark_layer();
  if (is_last_layer()) {
    prefix_.clear();
    return false;
  }
  prefix_ = formatted("blk.{}.", layers_begun_++);
  return true;
}

ValueId Decoder::norm(const std::string& name, ValueId x, ValueId residual) {
  const WeightId gains = weights_.vector(prefix_ + name + ".weight", config_.width);
  return gained(name, graph_.rms_norm(prefix_ + name, x, gains, config_.norm_epsilon,
                                      {.gain_offset = config_.gain_offset, .residual = residual}));
}

ValueId Decoder::gained(const std::string& name, ValueId x) {
  const std::string op = prefix_ + name + "_gain";
  const WeightId gains = weights_.optional_vector(op + ".weight", graph_.op(x).columns);
  return gains.index == SFP_NONE ? x : graph_.gain(op, x, gains);
}

ValueId Decoder::head_norm(const std::string& name, ValueId x) {
  return graph_.rms_norm(prefix_ + name, x, weights_.vector(prefix_ + name + ".weight", config_.head_size),
                         config_.norm_epsilon, {.head_size = config_.head_size, .gain_offset = config_.gain_offset});
}

ValueId Decoder::linear(const std::string& name, ValueId x, uint64_t outputs, ValueId residual) {
  const WeightId matrix = weights_.matrix(prefix_ + name + ".weight", outputs, graph_.op(x).columns);
  return graph_.linear(prefix_ + name, x, matrix, weights_.optional_vector(prefix_ + name + ".bias", outputs),
                       residual);
}

ValueId Decoder::project(const std::string& name, ValueId x, ValueId residual) {
  return linear(name, gained(name, x), config_.width, residual);
}

Decoder::Heads Decoder::heads(ValueId x) {
  const uint64_t size = config_.head_size;
  return {.queries = linear("attn_q", x, config_.heads * size),
          .keys = linear("attn_k", x, config_.kv_heads * size),
          .values = linear("attn_v", x, config_.kv_heads * size)};
}

Decoder::Heads Decoder::normed(const Heads& heads) {
  return {.queries = head_norm("attn_q_norm", heads.queries),
          .keys = head_norm("attn_k_norm", heads.keys),
          .values = heads.values};
}

ValueId Decoder::attend(const Heads& heads) {
  const uint32_t window = config_.window_of(layers_begun_ - 1);
  const Rotation& rotation = window != 0 ? local_rotation_ : rotation_;
  const ValueId queries = graph_.rope(prefix_ + "rope_q", heads.queries, rotation);
  const ValueId keys = graph_.rope(prefix_ + "rope_k", heads.keys, rotation);
  const uint32_t layer = graph_.add_cache_layer(config_.kv_heads, config_.head_size, network_.kv_cache);
  graph_.kv_write(prefix_ + "kv_write", keys, heads.values, layer);
  const float scale =
      config_.attention_scale != 0 ? config_.attention_scale : 1 / std::sqrt(static_cast<float>(config_.head_size));
  const ValueId attended =
      graph_.attention(prefix_ + "attention", queries, layer, scale, window, config_.attention_cap);
  return is_last_layer() ? graph_.select("select_attention", attended) : attended;
}

ValueId Decoder::wanted_rows(ValueId x) { return is_last_layer() ? graph_.select("select_residual", x) : x; }

ValueId Decoder::expand(ValueId x, sfp_gating gating) {
  if (weights_.has(prefix_ + "ffn_gate.bias") || weights_.has(prefix_ + "ffn_up.bias")) {
    const ValueId gate = linear("ffn_gate", x, config_.feed_forward);
    const ValueId up = linear("ffn_up", x, config_.feed_forward);
    return graph_.gate(prefix_ + "ffn_gated", gate, up, gating);
  }
  const WeightId gate = weights_.matrix(prefix_ + "ffn_gate.weight", config_.feed_forward, config_.width);
  const WeightId up = weights_.matrix(prefix_ + "ffn_up.weight", config_.feed_forward, config_.width);
  return graph_.gated_linear(prefix_ + "ffn_gated", x, gate, up, gating);
}

void Decoder::output(ValueId x) {
  if (config_.tied_output) weights_.ignore("output.weight");
  const WeightId matrix =
      config_.tied_output ? embedding_ : weights_.token_matrix("output.weight", config_.vocabulary, config_.width);
  const WeightId bias = weights_.optional_vector("output.bias", config_.vocabulary);
  network_.logits = graph_.capped_linear("output", x, matrix, bias, config_.logit_cap);
}

}  // namespace surefoot
