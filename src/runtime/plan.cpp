#include "runtime/plan.h"

#include <algorithm>
#include <set>

#include "base/formatted.h"

namespace surefoot {
namespace {

// What the host reads or writes is held twice: for the kernels, and for the transfer. The most that the other values
// take at once is doubled too, for the gaps between them and for kernels' own scratch memory.
uint64_t working_bytes_of(const Graph& graph, const Plan& plan) {
  const auto largest_bytes = [&](const sfp_op& op) {
    const uint32_t rows = op.rows == SFP_ROW_PER_OUTPUT ? max_outputs_for(plan.max_rows) : plan.max_rows;
    return uint64_t{op.rows == SFP_ROW_PER_FRAME ? plan.max_frames : rows} * op.columns * sizeof(float);
  };
  const std::span<const sfp_op> ops = graph.ops();
  std::vector<bool> read_later(ops.size());
  const auto is_shared = [](const sfp_op& op) { return op.is_result != 0 || op.kind == SFP_OP_INPUT; };
  uint64_t shared = 0;
  uint64_t live = 0;
  uint64_t peak = 0;
  for (size_t id = ops.size(); id-- > 0;) {
    if (is_shared(ops[id])) shared += largest_bytes(ops[id]);
    for (const sfp_id input : ops[id].inputs) {
      if (input == SFP_NONE || is_shared(ops[input]) || read_later[input]) continue;
      read_later[input] = true;
      live += largest_bytes(ops[input]);
    }
    peak = std::max(peak, live);
    if (read_later[id]) live -= largest_bytes(ops[id]);
  }
  return 2 * (shared + peak);
}

Footprint footprint_of(const Plan& plan, Side side) {
  constexpr uint64_t kMostStaged = uint64_t{16} << 20;
  Footprint footprint;
  std::set<WeightKey> counted;
  uint64_t largest_weight = 0;
  for (const Segment& segment : plan.segments) {
    if (segment.side != side) continue;
    for (const sfp_weight& weight : segment.graph.weights()) {
      if (counted.insert(key_of(weight)).second) footprint.weight_bytes += bytes_of(weight);
      largest_weight = std::max(largest_weight, bytes_of(weight));
    }
    footprint.cache_bytes_per_token += segment.graph.cache_bytes_per_token();
    footprint.working_bytes += working_bytes_of(segment.graph, plan);
    if (const uint32_t layers = segment.graph.view().cache_layer_count; side == Side::kGpu && layers > 0) {
      footprint.copied_bytes_per_token = segment.graph.cache_bytes_per_token() / layers;
    }
  }
  footprint.working_bytes += 2 * std::min(largest_weight, kMostStaged);  // Weights arrive through two buffers.
  return footprint;
}

Plan plan_along(const Network& network, std::span<const Route> routes, uint32_t max_rows) {
  Plan plan;
  plan.max_rows = max_rows;
  plan.max_frames = network.encoder ? network.encoder->frames : 0;
  plan.short_context = network.short_context;
  plan.segments = cut_into_segments(network.graph, routes);
  plan.logits = {static_cast<sfp_id>(plan.segments.back().graph.ops().size() - 1)};
  plan.gpu = footprint_of(plan, Side::kGpu);
  plan.cpu = footprint_of(plan, Side::kCpu);
  return plan;
}

// Such as "[tokens, 576] to [tokens, 1536], Q4_K weights 1536 x 576".
std::string shape_text(const Graph& graph, const sfp_op& op) {
  const auto shape = [](const sfp_op& value) {
    const char* rows = value.rows == SFP_ROW_PER_TOKEN ? "tokens" : "outputs";
    return formatted("[{}, {}]", value.rows == SFP_ROW_PER_FRAME ? "frames" : rows, value.columns);
  };
  std::string text = op.inputs[0] == SFP_NONE ? "tokens" : shape(graph.op({op.inputs[0]}));
  if (op.kind != SFP_OP_KV_WRITE) text += " to " + shape(op);
  if (op.kind == SFP_OP_KV_WRITE || op.kind == SFP_OP_ATTENTION) {
    const sfp_cache_layer& layer = graph.view().cache_layers[op.layer];
    text += formatted(", {} cache of {} heads x {}", info(Format{layer.format}).name, layer.heads, layer.head_size);
  }
  for (const sfp_id id : op.weights) {
    if (id == SFP_NONE || graph.weights()[id].is_vector != 0) continue;
    const sfp_weight& weight = graph.weights()[id];
    text += formatted(", {} weights {} x {}", info(Format{weight.format}).name, weight.rows, weight.columns);
  }
  return text;
}

// The plans that give a GPU more and more of a model. Rung n has the first n layers, the rung after the last layer
// adds the output matrix, and the top one adds the embedding.
//
// Layers come first, as they speed up prompts too. The first ones go before the last, since a prompt skips most of the
// last layer. A step reads only its own rows of the embedding, so that gains the least from a GPU.
class Ladder {
 public:
  Ladder(const Network& network, const GpuOffer& offer)
      : network_(network),
        layers_(static_cast<uint32_t>(network.layer_starts.size() - 1)),
        routes_(network.graph.ops().size(), Route::kGpu),
        reasons_(offer.objections(network.graph)),
        max_rows_(offer.max_rows) {
    for (sfp_id id = 0; id < routes_.size(); ++id) find_route({id}, offer);
    keep_cache_layers_whole();
  }

  [[nodiscard]] uint32_t top(const GpuOffer& offer) const {
    return offer.layers < layers_ ? offer.layers : layers_ + 2;
  }

  [[nodiscard]] Plan rung(uint32_t height) const {
    const std::vector<ValueId>& starts = network_.layer_starts;
    const bool output = height > layers_;
    const bool embedding = height > layers_ + 1 || (output && is_tied());
    const size_t begin = embedding ? 0 : starts.front().index;
    const size_t end = output ? routes_.size() : starts[height].index;
    std::vector<Route> routes(routes_.size(), Route::kCpu);
    for (size_t id = begin; id < end; ++id) routes[id] = routes_[id];

    Plan plan = plan_along(network_, routes, max_rows_);
    plan.gpu_layers = plan.uses(Side::kGpu) ? std::min(height, layers_) : 0;
    plan.gpu_output = routes.back() != Route::kCpu;
    plan.gpu_embedding = routes.front() != Route::kCpu;
    for (size_t id = begin; id < end; ++id) {
      if (!reasons_[id].empty()) add_detour(plan.detours, static_cast<sfp_id>(id));
    }
    return plan;
  }

 private:
  void find_route(ValueId op, const GpuOffer& offer) {
    if (reasons_[op.index].empty()) return;
    const std::optional<Graph> parts = decomposition_of(network_.graph, op);
    const bool has_parts = parts && std::ranges::all_of(offer.objections(*parts), &std::string::empty);
    routes_[op.index] = has_parts ? Route::kGpuInParts : Route::kCpu;
  }

  // A layer of the cache belongs to one segment, so all from its write to its attention goes one way.
  void keep_cache_layers_whole() {
    const std::span<const sfp_op> ops = network_.graph.ops();
    for (sfp_id id = 0; id < ops.size(); ++id) {
      if (ops[id].kind != SFP_OP_ATTENTION) continue;
      const size_t write = network_.graph.writer_for({id}).index;
      const std::span<Route> between = std::span(routes_).subspan(write, id + 1 - write);
      if (std::ranges::count(between, Route::kCpu) > 0) std::ranges::fill(between, Route::kCpu);
    }
  }

  [[nodiscard]] bool is_tied() const {
    return network_.graph.ops().front().weights[0] == network_.graph.ops().back().weights[0];
  }

  void add_detour(std::vector<Detour>& detours, sfp_id id) const {
    const sfp_op& op = network_.graph.op({id});
    Detour detour{routes_[id], op.name, shape_text(network_.graph, op), reasons_[id]};
    // The last layer has a row for each output where the others have one for each token, and is still their like.
    const auto sizes = [](const Detour& each) { return std::string_view(each.shape).substr(each.shape.rfind(']')); };
    const auto like = std::ranges::find_if(detours, [&](const Detour& other) {
      return other.route == detour.route && role_of(other.op) == role_of(detour.op) && other.reason == detour.reason &&
             sizes(other) == sizes(detour);
    });
    if (like == detours.end()) {
      detours.push_back(std::move(detour));
    } else {
      ++like->count;
    }
  }

  const Network& network_;
  uint32_t layers_;
  std::vector<Route> routes_;         // Of each op, if its layer is on the GPU.
  std::vector<std::string> reasons_;  // Empty where the GPU has the op.
  uint32_t max_rows_;
};

}  // namespace

uint64_t Footprint::cache_bytes(uint64_t tokens) const {
  return (tokens + SFP_PAGE_TOKENS - 1) / SFP_PAGE_TOKENS * SFP_PAGE_TOKENS * cache_bytes_per_token;
}

uint64_t Footprint::bytes(uint64_t tokens) const {
  return weight_bytes + working_bytes + cache_bytes(tokens) + (tokens * copied_bytes_per_token);
}

bool Plan::uses(Side side) const { return std::ranges::count(segments, side, &Segment::side) > 0; }

Plan plan_for_gpu(const Network& network, const GpuOffer& offer) {
  const Ladder ladder(network, offer);
  const auto fits = [&](const Plan& plan) { return plan.gpu.bytes(offer.context) <= offer.bytes; };
  uint32_t too_high = ladder.top(offer);
  Plan plan = ladder.rung(too_high);
  if (fits(plan)) return plan;

  uint32_t fitting = 0;
  while (fitting + 1 < too_high) {
    const uint32_t middle = (fitting + too_high) / 2;
    (fits(ladder.rung(middle)) ? fitting : too_high) = middle;
  }
  plan = ladder.rung(fitting);
  plan.short_of_memory = true;
  return plan;
}

Plan plan_for_cpu(const Network& network) {
  return plan_along(network, std::vector<Route>(network.graph.ops().size(), Route::kCpu), kMaxRows);
}

std::string_view role_of(std::string_view op_name) { return op_name.substr(op_name.rfind('.') + 1); }

}  // namespace surefoot
