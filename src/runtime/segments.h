// Cuts a graph into runs of ops for one device each, which are compiled apart and run one after another.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string_view>
#include <tuple>
#include <vector>

#include "graph/graph.h"

namespace surefoot {

// The largest step. It has enough rows that a pass over the weights costs little beside the arithmetic, and few enough
// that a cancelled prompt loses little.
inline constexpr uint32_t kMaxRows = 256;

// The largest step of decode: the latest token, and guesses at those that follow it.
inline constexpr uint32_t kMaxDecodeRows = 8;

inline uint32_t max_outputs_for(uint32_t max_rows) { return max_rows / 4; }

enum class Side { kGpu, kCpu };

enum class Route { kGpu, kGpuInParts, kCpu };

// A result of an earlier segment, which the host copies to an input.
struct Crossing {
  size_t segment;
  ValueId result;
  ValueId input;
};

struct Segment {
  Side side;
  Graph graph;  // With only its own weights and cache layers.
  std::vector<Crossing> crossings;
  std::map<sfp_id, ValueId> values;  // By the op of the whole graph that each stands for.
};

// `routes` has one for each op, and may cut nowhere between the ops that use one layer of the cache.
std::vector<Segment> cut_into_segments(const Graph& graph, std::span<const Route> routes);

// The simpler ops that kGpuInParts would put in an op's place, if it has any.
std::optional<Graph> decomposition_of(const Graph& graph, ValueId op);

// Equal for weights that a device need hold only once. It lives as long as the weight's graph.
using WeightKey = std::tuple<std::string_view, uint64_t, uint32_t, uint32_t, uint32_t, uint32_t, uint32_t, uint32_t,
                             uint64_t, uint64_t>;

inline WeightKey key_of(const sfp_weight& weight) {
  return {weight.path,   weight.offset,    weight.rows,          weight.columns,       weight.stored_format,
          weight.format, weight.is_vector, weight.layout.stride, weight.scales.offset, weight.zero_points.offset};
}

}  // namespace surefoot
