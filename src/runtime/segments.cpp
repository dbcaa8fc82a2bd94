#include "runtime/segments.h"

#include <map>

#include "base/formatted.h"
#include "graph/subgraph.h"

namespace surefoot {
namespace {

Side side_of(Route route) { return route == Route::kCpu ? Side::kCpu : Side::kGpu; }

// A gated linear is two linears and a gate.
ValueId add_in_parts(Graph& target, const Graph& source, const sfp_op& op, ValueId x) {
  const auto project = [&](sfp_id matrix, std::string_view suffix) {
    return target.linear(formatted("{}_{}", op.name, suffix), x, target.add_weight(source.weights()[matrix]));
  };
  const ValueId gate = project(op.weights[0], "gate");
  const ValueId up = project(op.weights[1], "up");
  return target.gate(op.name, gate, up, op.gating);
}

}  // namespace

std::vector<Segment> cut_into_segments(const Graph& graph, std::span<const Route> routes) {
  struct Home {
    size_t segment;
    ValueId value;
  };
  std::vector<Home> homes;  // Of each op so far.
  std::vector<Segment> segments;
  while (homes.size() < routes.size()) {
    const Side side = side_of(routes[homes.size()]);
    Subgraph part(graph);
    std::vector<Crossing> crossings;
    std::map<sfp_id, ValueId> values;
    std::map<sfp_id, ValueId> brought;
    const auto bring = [&](sfp_id source) -> ValueId {
      if (source == SFP_NONE) return {};
      const Home home = homes[source];
      if (home.segment == segments.size()) return home.value;
      const auto [found, is_new] = brought.try_emplace(source);
      if (is_new) {
        found->second = part.input_like({source});
        segments[home.segment].graph.keep(home.value);
        crossings.push_back({home.segment, home.value, found->second});
      }
      return found->second;
    };

    for (auto id = static_cast<sfp_id>(homes.size()); id < routes.size() && side_of(routes[id]) == side; ++id) {
      const sfp_op& op = graph.op({id});
      const ValueId x = bring(op.inputs[0]);
      const ValueId y = bring(op.inputs[1]);
      const bool in_parts = routes[id] == Route::kGpuInParts;
      homes.push_back({segments.size(), in_parts ? add_in_parts(part.graph(), graph, op, x) : part.copy({id}, x, y)});
      values[id] = homes.back().value;
      if (op.is_result != 0) part.graph().keep(homes.back().value);
    }
    segments.push_back({side, std::move(part.graph()), std::move(crossings), std::move(values)});
  }
  return segments;
}

std::optional<Graph> decomposition_of(const Graph& graph, ValueId op) {
  const sfp_op& whole = graph.op(op);
  if (whole.kind != SFP_OP_GATED_LINEAR) return std::nullopt;
  Subgraph parts(graph);
  add_in_parts(parts.graph(), graph, whole, parts.input_like({whole.inputs[0]}));
  return std::move(parts.graph());
}

}  // namespace surefoot
