#include "checkpoint/onnx/attention.h"

#include <cmath>
#include <vector>

#include "checkpoint/bad_file.h"
#include "checkpoint/settings.h"

namespace surefoot::onnx {
namespace {

class AttentionReader {
 public:
  AttentionReader(Nodes& nodes, Bookkeeping& bookkeeping, const GenAiConfig& genai, uint32_t layer)
      : nodes_(nodes), bookkeeping_(bookkeeping), config_(genai.decoder), cache_(genai.caches[layer]) {}

  Attention read(Value value) {
    const Node* node = nodes_.find(value, "com.microsoft.MultiHeadAttention");
    const bool is_grouped = node == nullptr;
    if (is_grouped) {
      node =
          &nodes_.expect(value, "com.microsoft.GroupQueryAttention", "a GroupQueryAttention or a MultiHeadAttention");
    }
    nodes_.require(*node, "num_heads", config_.heads, 0);
    Attention attention = is_grouped ? read_grouped(*node) : read_masked(*node);
    attention.node = node;
    attention.scale = size_of(*node, "scale");
    if (std::abs((attention.scale * std::sqrt(config_.head_size)) - 1) < 1e-6) attention.scale = 0;

    const Attention::Side& queries = attention.queries;
    const Attention::Side& keys = attention.keys;
    if (!queries.rope) nodes_.reject(*node, "its queries have no rope");
    if (queries.rope != keys.rope || queries.turned_features != keys.turned_features ||
        queries.norm.has_value() != keys.norm.has_value()) {
      nodes_.reject(*node, "its queries and its keys differ in their rope or their norms");
    }
    return attention;
  }

 private:
  // An attribute for which 0 is the same as none.
  [[nodiscard]] float size_of(const Node& node, std::string_view name) const {
    const auto value = static_cast<float>(node.number(name, 0));
    if (!std::isfinite(value) || value < 0) nodes_.reject(node, formatted("{} is {}", name, value));
    return value;
  }

  void require_own_cache(const Node& node, size_t first_input) const {
    if (node.input(first_input) != cache_.past_key || node.input(first_input + 1) != cache_.past_value ||
        node.output(1) != cache_.present_key || node.output(2) != cache_.present_value) {
      nodes_.reject(node, formatted("it does not use the KV cache that genai_config.json gives its layer, {}",
                                    in_quotes(cache_.past_key)));
    }
  }

  Attention read_grouped(const Node& node) {
    // `sliding_window_cache` says how much of the cache ONNX Runtime keeps, and changes no result.
    nodes_.allow(node, {0, 1, 2, 3, 4, 5, 6, 7, 8, 14, 15},
                 {"num_heads", "kv_num_heads", "scale", "local_window_size", "softcap", "do_rotary",
                  "rotary_interleaved", "qk_norm_epsilon", "sliding_window_cache"});
    nodes_.require(node, "kv_num_heads", config_.kv_heads, 0);
    require_own_cache(node, 3);
    bookkeeping_.expect_last_position(node.input(5));
    bookkeeping_.expect_total_length(node.input(6));

    const bool is_joined = node.input(1).empty() && node.input(2).empty();
    Attention attention = is_joined ? read_joined(node) : read_apart(node.input(0), node.input(1), node.input(2));
    if (node.number("local_window_size", -1) != -1)
      attention.window = nodes_.count(node, "local_window_size", kMaxContext);
    attention.cap = size_of(node, "softcap");

    size_t gains = 14;
    for (Attention::Side* side : {&attention.queries, &attention.keys}) {
      if (!node.input(gains).empty()) {
        if (side->norm || side->rope) nodes_.reject(node, "it norms heads that have had a norm or rope");
        side->norm = {&node, read_gains(nodes_, node, gains), static_cast<float>(node.number("qk_norm_epsilon", 1e-6))};
      }
      if (node.number("do_rotary", 0) != 0) {
        if (side->rope) nodes_.reject(node, "it turns heads that have been turned");
        side->rope = {node.input(7), node.input(8), node.number("rotary_interleaved", 0) != 0};
      }
      ++gains;
    }
    return attention;
  }

  Attention read_masked(const Node& node) {
    nodes_.allow(node, {0, 1, 2, 5, 6, 7}, {"num_heads", "scale", "unidirectional"});
    if (node.input(5).empty()) {
      nodes_.require(node, "unidirectional", 1, 0);
    } else {
      bookkeeping_.expect_causal_mask(node.input(5));
    }
    if (config_.heads == config_.kv_heads) {
      require_own_cache(node, 6);
      return read_apart(node.input(0), node.input(1), node.input(2));
    }
    if (!node.input(6).empty() || !node.input(7).empty()) nodes_.reject(node, "it has a cache of repeated heads");
    const Value keys = bookkeeping_.expect_repeated_heads(node.input(1), cache_.past_key, cache_.present_key);
    const Value values = bookkeeping_.expect_repeated_heads(node.input(2), cache_.past_value, cache_.present_value);
    return read_apart(node.input(0), keys, values);
  }

  Attention read_joined(const Node& node) {
    const Projection whole = read_projection(nodes_, node.input(0));
    const uint64_t queries = uint64_t{config_.heads} * config_.head_size;
    const uint64_t keys = uint64_t{config_.kv_heads} * config_.head_size;
    if (whole.outputs() != queries + (2 * keys)) {
      nodes_.reject(node, formatted("it is given {} features, and the heads in genai_config.json have {}",
                                    whole.outputs(), queries + (2 * keys)));
    }
    Attention attention;
    attention.queries.projection = whole.part(0, queries);
    attention.keys.projection = whole.part(queries, keys);
    attention.values = whole.part(queries + keys, keys);
    return attention;
  }

  Attention read_apart(Value queries, Value keys, Value values) {
    Attention attention;
    attention.queries = read_side(queries, config_.heads);
    attention.keys = read_side(keys, config_.kv_heads);
    attention.values = read_projection(nodes_, values);
    return attention;
  }

  Attention::Side read_side(Value value, uint32_t heads) {
    Attention::Side side;
    if (const Node* rope = nodes_.find(value, "com.microsoft.RotaryEmbedding")) {
      nodes_.allow(*rope, {0, 1, 2, 3}, {"interleaved", "num_heads", "rotary_embedding_dim"});
      if (rope->number("num_heads", 0) != 0) nodes_.require(*rope, "num_heads", heads, 0);
      const bool is_partial = rope->number("rotary_embedding_dim", 0) != 0;
      side.turned_features = is_partial ? nodes_.count(*rope, "rotary_embedding_dim", kMaxHeadSize) : config_.head_size;
      side.rope = {rope->input(2), rope->input(3), rope->number("interleaved", 0) != 0,
                   bookkeeping_.expect_positions(rope->input(1))};
      value = rope->input(0);
    }
    if (const Node* joined = nodes_.find(value, "Reshape")) {
      side.norm = find_norm(nodes_, reshaped(*joined, heads * config_.head_size));
      if (!side.norm) nodes_.reject_source(joined->input(0), "a norm of each head");
      value = reshaped(nodes_.expect(side.norm->node->input(0), "Reshape", "a Reshape into heads"), config_.head_size);
    }
    side.projection = read_projection(nodes_, value);
    return side;
  }

  // The input of a Reshape into rows of `features`.
  Value reshaped(const Node& reshape, double features) {
    nodes_.require(reshape, "allowzero", 0, 0);
    if (nodes_.numbers(reshape.input(1)) != std::vector<double>{0, -1, features}) {
      nodes_.reject(reshape, formatted("it does not make rows of {} features", features));
    }
    return reshape.input(0);
  }

  Nodes& nodes_;
  Bookkeeping& bookkeeping_;
  const DecoderConfig& config_;
  const GenAiConfig::Cache& cache_;
};

}  // namespace

std::optional<Norm> find_norm(Nodes& nodes, Value value) {
  const Node* node = nodes.find(value, "SimplifiedLayerNormalization");
  if (node == nullptr) return std::nullopt;
  nodes.allow(*node, {0, 1}, {"epsilon", "axis", "stash_type"});
  nodes.require(*node, "axis", -1, -1);
  return Norm{node, read_gains(nodes, *node, 1), static_cast<float>(node->number("epsilon", 1e-5))};
}

Attention read_attention(Nodes& nodes, Bookkeeping& bookkeeping, const GenAiConfig& genai, uint32_t layer,
                         Value value) {
  return AttentionReader(nodes, bookkeeping, genai, layer).read(value);
}

}  // namespace surefoot::onnx
