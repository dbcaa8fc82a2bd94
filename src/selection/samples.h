// Small graphs that between them have every different op of a model, with its own formats and row lengths.
#pragma once

#include <string>
#include <vector>

#include "graph/graph.h"

namespace surefoot {

// Several tiles of any kernel, and a part of one.
inline constexpr uint32_t kSampledWeightRows = 136;

// Its ops are named as the model's. Those whose results no other op reads are kept.
std::vector<Graph> samples_of(const Graph& model);

// From -1 to 1, for an input whose values do not matter.
std::vector<float> made_up_values(size_t count);

// Equal for models that differ only in the values of their weights.
std::string shapes_of(const Graph& model);

}  // namespace surefoot
