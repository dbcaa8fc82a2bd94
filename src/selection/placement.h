// Puts a model on the devices that a request leads to, says what it decided and why, and does so again when a GPU
// fails.
#pragma once

#include <memory>
#include <vector>

#include "runtime/planner.h"
#include "selection/contest.h"
#include "selection/fitting.h"

namespace surefoot {

// Loads the model. A GPU that fails is passed over. A model that the host's memory cannot hold is refused before the
// CPU reads any weight.
Placed place(std::shared_ptr<const Network> network, const PlacementRequest& request, const Control& control);

// What `place` would try first, with its devices started and nothing loaded. `ranking` gets the outcome of a contest.
Pipeline preview_placement(std::shared_ptr<const Network> network, const PlacementRequest& request,
                           std::shared_ptr<Discovery> discovery, const Control& control,
                           std::vector<Contestant>& ranking);

// Such as "layers 0 to 21", or "the embedding, layers 22 to 31 and the output matrix".
std::string share_text(const Plan& plan, Side side, uint32_t layers);

}  // namespace surefoot
