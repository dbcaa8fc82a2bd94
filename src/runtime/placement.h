// Puts a model on the devices that a request leads to, and says what it decided and why.
#pragma once

#include <cstdint>
#include <optional>

#include "runtime/pipeline.h"

namespace surefoot {

struct PlacementRequest {
  DeviceRequest device;
  std::optional<uint32_t> gpu_layers;
  uint64_t context = 0;  // The tokens of KV cache to leave room for on a GPU. 0 is a usual length for the model.
};

// What loading takes of the host's memory: the weights, the first page of the cache and room to work in.
uint64_t bytes_to_start(const Footprint& footprint);

// Loads the model. A GPU that runs out of memory is tried again with less, and one that fails is passed over. A model
// that the host's memory cannot hold is refused before the CPU reads any weight.
Pipeline place(const Decoder& decoder, const PlacementRequest& request, const Events& events, const Control& control);

// What `place` would try first, with its devices started and nothing loaded.
Pipeline preview_placement(const Decoder& decoder, const PlacementRequest& request, const Events& events);

// Such as "layers 0 to 21", or "the embedding, layers 22 to 31 and the output matrix".
std::string share_text(const Plan& plan, Side side, uint32_t layers);

}  // namespace surefoot
