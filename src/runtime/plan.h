// Which of a model's ops run on a GPU and which on the CPU. Planning touches no device and keeps no state, so planning
// again with less memory, or for another GPU, is one more call.
#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "models/network.h"
#include "runtime/segments.h"

namespace surefoot {

// What a plan takes of one device's memory.
struct Footprint {
  uint64_t weight_bytes = 0;
  uint64_t cache_bytes_per_token = 0;
  uint64_t working_bytes = 0;           // An estimate, on the high side.
  uint64_t copied_bytes_per_token = 0;  // A GPU holds one layer of the cache twice while it grows.

  [[nodiscard]] uint64_t cache_bytes(uint64_t tokens) const;
  [[nodiscard]] uint64_t bytes(uint64_t tokens) const;
};

// An op that the GPU lacks, with its like in other layers.
struct Detour {
  Route route;
  std::string op;  // The first of them.
  std::string shape;
  std::string reason;
  uint32_t count = 1;
};

struct Plan {
  std::vector<Segment> segments;
  ValueId logits;  // In the last segment.
  Footprint gpu;
  Footprint cpu;
  uint32_t max_rows = kMaxRows;  // Of a step.
  uint32_t max_frames = 0;
  uint32_t short_context = 0;  // The network's.
  uint32_t gpu_layers = 0;     // The first ones.
  bool gpu_output = false;
  bool gpu_embedding = false;
  bool short_of_memory = false;  // With more, the GPU would have been given more.
  std::vector<Detour> detours;

  [[nodiscard]] bool uses(Side side) const;
  [[nodiscard]] const Footprint& footprint(Side side) const { return side == Side::kGpu ? gpu : cpu; }
};

struct GpuOffer {
  uint64_t bytes = std::numeric_limits<uint64_t>::max();
  uint32_t layers = std::numeric_limits<uint32_t>::max();  // With fewer than the model's, the GPU gets nothing else.
  uint64_t context = 0;                                    // The tokens of KV cache to leave room for.
  uint32_t max_rows = kMaxRows;
  // For each op, why it cannot run it, or nothing.
  std::function<std::vector<std::string>(const Graph&)> objections;
};

// As many layers as fit, then the output matrix, and then the embedding. If no layer fits, it is all on the CPU.
Plan plan_for_gpu(const Network& network, const GpuOffer& offer);

Plan plan_for_cpu(const Network& network);

// What an op has in common with its like in other layers: "attn_q" for "blk.7.attn_q".
std::string_view role_of(std::string_view op_name);

}  // namespace surefoot
