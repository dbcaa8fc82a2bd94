// From a checkpoint to a graph that takes tokens and gives logits. Models know no device.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "checkpoint/checkpoint.h"
#include "graph/graph.h"

namespace surefoot {

// The first part of a network that hears. Its ops have a row for each frame, as have those by which each later layer
// takes its own keys and values from `output`. So one program serves a step that encodes, and one that decodes.
struct Encoder {
  // Where a layer of the decoder meets the frames, if some of its heads follow the time of the words. Both are kept.
  struct Alignment {
    ValueId queries;
    ValueId keys;
    std::vector<uint32_t> heads;
  };

  uint32_t frames = 0;  // At most.
  uint32_t layers = 0;  // The first of the network's.
  // A frame is two of the spectrogram's. Each of these has, for each mel band, one of those between its neighbours.
  std::array<ValueId, 2> inputs;
  ValueId output;
  std::vector<Alignment> alignments;
};

struct Network {
  Graph graph;
  ValueId logits;  // The last op, with a row for each output of a step.
  // The first op of each layer, and then the first after the last layer. Before them all is the embedding, unless an
  // encoder comes first.
  std::vector<ValueId> layer_starts;
  uint32_t context = 0;        // The positions of KV cache that it can use.
  uint32_t short_context = 0;  // A longer sequence turns by rope's long frequencies. 0 is none.
  Format kv_cache = Format::kF16;
  std::optional<Encoder> encoder;

  void mark_layer() { layer_starts.push_back({static_cast<sfp_id>(graph.ops().size())}); }
};

// What float matrices become as they load.
struct Conversion {
  bool is_chosen = false;        // Otherwise the model decides.
  std::optional<Format> format;  // None leaves them as they are.

  [[nodiscard]] std::optional<Format> format_for(const Checkpoint& checkpoint) const;
};

// Fails if a tensor is missing, left over or misshapen, or if the model cannot have its KV cache in that format.
Network build_network(const Checkpoint& checkpoint, const Conversion& conversion, Format kv_cache = Format::kF16);

}  // namespace surefoot
