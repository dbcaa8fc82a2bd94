// The walk starts at the logits and goes back a branch at a time: feed-forward, then attention, for each layer. A
// SkipSimplifiedLayerNormalization both adds the last branch to the residual stream and norms the sum for the next, or
// else an Add and a norm share that work.

#include "checkpoint/onnx/decoder.h"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>
#include <vector>

#include "checkpoint/bad_file.h"
#include "checkpoint/onnx/attention.h"
#include "checkpoint/settings.h"

namespace surefoot::onnx {
namespace {

// The norm at the head of a branch.
struct Junction {
  const Node* node;  // The norm, or the Add before it.
  Value stream;      // What it norms. Empty where that has no edge.
  Value earlier;     // The stream is the sum of these two. They are empty at the first norm.
  Value branch;
};

// activation(gate) * up.
struct Gating {
  Value gate;
  Value up;
  bool is_gelu = false;  // The one with tanh. Otherwise SiLU.
};

// What tells the families apart.
struct Structure {
  bool has_head_norms = false;
  bool is_gemma = false;  // GELU for SiLU, and a norm at the end of each branch.

  bool operator==(const Structure&) const = default;
};

class DecoderReader {
 public:
  DecoderReader(Nodes& nodes, const GenAiConfig& genai) : nodes_(nodes), genai_(genai), bookkeeping_(nodes, genai) {
    config_ = genai.decoder;
    config_.global_layers.resize(config_.layers);
  }

  Checkpoint read() && {
    Junction junction = read_output();
    for (uint32_t layer = config_.layers; layer-- > 0;) junction = read_layer(layer, junction);
    if (!junction.branch.empty()) {
      nodes_.reject(*junction.node,
                    formatted("more comes before it, but genai_config.json has {} layers", config_.layers));
    }
    read_input(junction.stream);
    settle_rope();
    if (config_.sliding_window == 0 || std::ranges::count(config_.global_layers, true) == 0)
      config_.global_layers.clear();

    bookkeeping_.pass_over_idle_positions();
    if (const auto left = nodes_.unrecognised(); !left.empty())
      nodes_.reject(*left.front(), "it has no place in a decoder");
    return std::move(checkpoint_);
  }

 private:
  // A setting of which the configuration has room for one.
  template <typename Setting>
  void agree(std::optional<Setting>& setting, const Setting& value, const Node& node, std::string_view what) const {
    if (setting && *setting != value) nodes_.reject(node, formatted("its {} differs from that of a later node", what));
    setting = value;
  }

  void add(const std::string& name, const Norm& norm) {
    if (!std::isnormal(norm.epsilon) || norm.epsilon < 0)
      nodes_.reject(*norm.node, formatted("epsilon is {}", norm.epsilon));
    agree(epsilon_, norm.epsilon, *norm.node, "epsilon");
    config_.norm_epsilon = norm.epsilon;
    checkpoint_.tensors.emplace(name + ".weight", norm.gains);
  }

  void add(const std::string& name, const Projection& projection) {
    checkpoint_.tensors.emplace(name + ".weight", projection.weight);
    if (projection.bias) checkpoint_.tensors.emplace(name + ".bias", *projection.bias);
  }

  // AWQ scales a matrix's columns up, and its input down by a Mul wherever no norm's gains could do that. Returns what
  // `value` was before any such Mul.
  Value read_gain(const std::string& name, Value value) {
    const Node* product = nodes_.find(value, "Mul");
    for (const size_t index : {1U, 0U}) {
      if (product == nullptr || nodes_.constant(product->input(index)) == nullptr) continue;
      checkpoint_.tensors.emplace(name + "_gain.weight", read_gains(nodes_, *product, index));
      return product->input(1 - index);
    }
    return value;
  }

  // The builder gives the branch second, but a sum has no order.
  Junction junction_of_sum(const Node& node, Value stream) {
    const bool is_branch_first = nodes_.find(node.input(0), "com.microsoft.MatMulNBits") != nullptr ||
                                 nodes_.find(node.input(0), "MatMul") != nullptr;
    return {&node, stream, node.input(is_branch_first ? 1 : 0), node.input(is_branch_first ? 0 : 1)};
  }

  Junction read_junction(const std::string& name, Value normed) {
    normed = read_gain(name, normed);
    if (const std::optional<Norm> norm = find_norm(nodes_, normed)) {
      add(name, *norm);
      const Value stream = nodes_.uncast(norm->node->input(0));
      const Node* sum = nodes_.find(stream, "Add");
      return sum != nullptr ? junction_of_sum(*sum, stream) : Junction{norm->node, stream, {}, {}};
    }
    const Node& node = nodes_.expect(normed, "com.microsoft.SkipSimplifiedLayerNormalization", "an RMS norm");
    nodes_.allow(node, {0, 1, 2}, {"epsilon"});
    add(name, Norm{&node, read_gains(nodes_, node, 2), static_cast<float>(node.number("epsilon", 1e-12))});
    return junction_of_sum(node, node.output(3));
  }

  // The projection that ends the branch before `after`, and whether a norm follows it.
  std::pair<Value, bool> read_branch_end(const Junction& after, const std::string& name, const std::string& norm_name) {
    if (after.branch.empty()) {
      nodes_.reject(*after.node,
                    formatted("no layer is added before it, but genai_config.json has {}", config_.layers));
    }
    const std::optional<Norm> norm = find_norm(nodes_, after.branch);
    if (norm) add(norm_name, *norm);
    const Projection projection = read_projection(nodes_, norm ? norm->node->input(0) : after.branch);
    add(name, projection);
    return {read_gain(name, projection.input), norm.has_value()};
  }

  Junction read_branch_start(const Junction& after, const std::string& name, Value normed) {
    const Junction before = read_junction(name, normed);
    if (before.stream.empty() || nodes_.uncast(after.earlier) != before.stream) {
      nodes_.reject(*after.node, "it does not add the branch to the residual stream that the branch started from");
    }
    return before;
  }

  Junction read_output() {
    Value value = genai_.logits;
    if (const Node* scaled = nodes_.find(value, "Mul")) {
      const Node* tanh = nodes_.find(scaled->input(0), "Tanh");
      const Node* divided = tanh != nullptr ? nodes_.find(tanh->input(0), "Div") : nullptr;
      if (divided == nullptr || nodes_.positive_input(*divided, 1) != nodes_.positive_input(*scaled, 1)) {
        nodes_.reject(*scaled, "it scales the logits otherwise than a soft cap does");
      }
      config_.logit_cap = static_cast<float>(nodes_.positive_input(*scaled, 1));
      value = divided->input(0);
    }
    const Projection output = read_projection(nodes_, value);
    add("output", output);
    value = output.input;
    // A pruned head keeps the last row alone. Surefoot computes the rows that are asked for.
    if (const Node* unsqueeze = nodes_.find(value, "Unsqueeze")) {
      const Node& gather = nodes_.expect(unsqueeze->input(0), "Gather", "a Gather of the last row");
      nodes_.require(gather, "axis", 1, 0);
      if (nodes_.numbers(gather.input(1)) != std::vector<double>{-1})
        nodes_.reject(gather, "it does not take the last row");
      value = gather.input(0);
    }
    return read_junction("output_norm", value);
  }

  Gating read_gating(const Node& product) {
    if (const Node* sigmoid = nodes_.find(product.input(1), "Sigmoid")) {  // (up * gate) * sigmoid(gate).
      const Node& factors = nodes_.expect(product.input(0), "Mul", "the product of a gate and what it gates");
      require_own_sigmoid(product, factors.input(1), *sigmoid);
      return {factors.input(1), factors.input(0)};
    }
    const Value value = product.input(0);
    const Value up = product.input(1);
    if (const Node* gelu = nodes_.find(value, "com.microsoft.FastGelu")) {
      nodes_.allow(*gelu, {0});
      return {gelu->input(0), up, true};
    }
    if (const Node* gelu = nodes_.find(value, "Gelu")) {
      const Attribute* approximation = gelu->attribute("approximate");
      if (approximation == nullptr || approximation->text != "tanh")
        nodes_.reject(*gelu, "it is not the GELU with tanh");
      return {gelu->input(0), up, true};
    }
    const Node& silu = nodes_.expect(value, "Mul", "SiLU or GELU");
    require_own_sigmoid(silu, silu.input(0), nodes_.expect(silu.input(1), "Sigmoid", "SiLU's Sigmoid"));
    return {silu.input(0), up};
  }

  void require_own_sigmoid(const Node& product, Value gate, const Node& sigmoid) const {
    if (sigmoid.input(0) != gate) nodes_.reject(product, "it does not multiply a value by its own sigmoid");
  }

  Junction read_layer(uint32_t layer, const Junction& after) {
    const std::string block = formatted("blk.{}.", layer);
    const auto [gated, has_post_norm] = read_branch_end(after, block + "ffn_down", block + "post_ffw_norm");
    const Node& product = nodes_.expect(gated, "Mul", "the product of a gated feed-forward layer");
    const auto [activated, multiplied, has_gelu] = read_gating(product);
    const Projection gate = read_projection(nodes_, activated);
    const Projection up = read_projection(nodes_, multiplied);
    if (gate.input != up.input) nodes_.reject(product, "its factors are not projections of one input");
    if (gate.outputs() > kMaxWidth) nodes_.reject(product, formatted("it is wider than the limit of {}", kMaxWidth));
    config_.feed_forward = static_cast<uint32_t>(gate.outputs());
    add(block + "ffn_gate", gate);
    add(block + "ffn_up", up);
    const Junction middle = read_branch_start(after, block + "ffn_norm", gate.input);

    const auto [attended, has_attention_norm] =
        read_branch_end(middle, block + "attn_output", block + "post_attention_norm");
    const Attention attention = read_attention(nodes_, bookkeeping_, genai_, layer, attended);
    if (has_post_norm != has_gelu || has_attention_norm != has_gelu) {
      nodes_.reject(product, "no supported family has its activation with the norms that its layer has");
    }
    agree(structure_, {attention.queries.norm.has_value(), has_gelu}, *attention.node, "layer's structure");
    checkpoint_.family = family_of(*structure_);
    add_attention(block, layer, attention);
    return read_branch_start(middle, block + "attn_norm", attention.values.input);
  }

  [[nodiscard]] std::string family_of(const Structure& structure) const {
    if (structure.is_gemma) return structure.has_head_norms ? "gemma3" : "gemma2";
    if (structure.has_head_norms) return "qwen3";
    return genai_.type == "phi3" || genai_.type == "qwen2" ? genai_.type : "llama";
  }

  void add_attention(const std::string& block, uint32_t layer, const Attention& attention) {
    const Node& node = *attention.node;
    for (const auto& [side, name] : {std::pair(&attention.queries, "attn_q"), std::pair(&attention.keys, "attn_k")}) {
      if (side->projection.input != attention.values.input)
        nodes_.reject(node, "its inputs are not projections of one value");
      add(block + name, side->projection);
      if (side->norm) add(block + name + "_norm", *side->norm);
    }
    add(block + "attn_v", attention.values);

    agree(scale_, attention.scale, node, "scale");
    agree(cap_, attention.cap, node, "softcap");
    config_.attention_scale = attention.scale;
    config_.attention_cap = attention.cap;
    config_.global_layers[layer] = attention.window == 0;
    if (attention.window > 0) {
      agree(window_, attention.window, node, "local_window_size");
      config_.sliding_window = attention.window;
    }

    Rope& rope = attention.window > 0 ? local_rope_ : global_rope_;
    const bool is_first = !rope.use;
    agree(rope.use, *attention.queries.rope, node, "rope");
    if (is_first) rope.config = read_rope_tables(nodes_, bookkeeping_, node, *rope.use);
    if (const uint32_t turned = attention.queries.turned_features; turned != 0 && turned != rope.config.dimensions) {
      nodes_.reject(node,
                    formatted("its rope turns {} features, and has tables for {}", turned, rope.config.dimensions));
    }
  }

  void settle_rope() {
    config_.rope = global_rope_.use ? global_rope_.config : local_rope_.config;
    if (global_rope_.use && local_rope_.use && global_rope_.use != local_rope_.use)
      config_.local_rope = local_rope_.config;
  }

  void read_input(Value value) {
    if (const Node* scaled = nodes_.find(value, "Mul")) {
      config_.embedding_scale = static_cast<float>(nodes_.positive_input(*scaled, 1));
      value = scaled->input(0);
    }
    Tensor embedding = read_embedding(nodes_, value, genai_.ids, config_.width);
    const auto place_of = [](const Tensor& tensor) {
      return std::tie(tensor.file, tensor.offset, tensor.shape, tensor.layout.kind, tensor.layout.bits,
                      tensor.layout.group, tensor.scales.offset, tensor.zero_points.offset);
    };
    auto& tensors = checkpoint_.tensors;
    config_.tied_output =
        place_of(embedding) == place_of(tensors.at("output.weight")) && !tensors.contains("output.bias");
    if (config_.tied_output) tensors.erase("output.weight");
    embedding.prefers_8_bits = !config_.tied_output && embedding.layout.kind != SFP_LAYOUT_CODES &&
                               tensors.at("blk.0.ffn_up.weight").layout.kind == SFP_LAYOUT_CODES;
    tensors.emplace("token_embd.weight", std::move(embedding));
  }

  struct Rope {
    std::optional<RopeUse> use;
    RopeConfig config;
  };

  Nodes& nodes_;
  const GenAiConfig& genai_;
  Bookkeeping bookkeeping_;
  Checkpoint checkpoint_;
  DecoderConfig& config_ = checkpoint_.config;
  std::optional<Structure> structure_;
  std::optional<float> epsilon_;
  std::optional<float> scale_;
  std::optional<float> cap_;
  std::optional<uint32_t> window_;
  Rope global_rope_;
  Rope local_rope_;  // Of the layers with a window.
};

}  // namespace

Checkpoint read_decoder(std::string_view bytes, const std::filesystem::path& file, const GenAiConfig& genai) {
  const GraphMessage graph = parse_model(bytes, file);
  Storage storage(bytes, file, graph.initializers);
  Nodes nodes(graph, storage);
  Checkpoint checkpoint = DecoderReader(nodes, genai).read();
  storage.require_all_present();
  check_config(checkpoint.config, file);
  return checkpoint;
}

}  // namespace surefoot::onnx
