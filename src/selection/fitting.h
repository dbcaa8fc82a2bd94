// Gives one GPU as much of a model as fits, and loads that share. One that runs out of memory is tried with less.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "runtime/pipeline.h"

namespace surefoot {

struct PlacementRequest {
  DeviceRequest device;
  std::optional<uint32_t> gpu_layers;
  uint64_t context = 0;  // The tokens of KV cache to leave room for on a GPU. 0 is a usual length for the model.
  bool examines = true;  // Without it, no device is checked or timed.
};

// What a GPU's failures in this model's life have shown that it cannot take.
struct Restraint {
  std::optional<uint64_t> bytes;
  std::string why;  // No more bytes.
  uint32_t max_rows = kMaxRows;
  uint32_t features_off = 0;
  std::string program_fault;  // With them on.
  std::optional<DeviceFailure> ban;
};

// What loading takes of the host's memory: the weights, the first page of the cache and room to work in.
uint64_t bytes_to_start(const Footprint& footprint);

// Such as "3.5 GiB of weights, 2.0 GiB of KV cache at 4096 tokens and 120 MiB to work in".
std::string footprint_text(const Footprint& footprint, uint64_t context);

std::string detour_text(const Detour& detour);

class Fitting {
 public:
  Fitting(const Network& network, const PlacementRequest& request, Restraint restraint)
      : network_(network), request_(request), restraint_(std::move(restraint)) {}

  // If the GPU has every op, and as much memory as it says. What took its memory in an earlier run may have ended.
  Plan estimate(const Verdict& gpu);

  // `start` gives the GPU afresh for each try. Without `on_weight`, which gets the bytes loaded so far, nothing is
  // loaded. A GPU that will not do gives a DeviceFailure.
  Pipeline fit(const std::function<Choice()>& start, const std::function<void(uint64_t)>& on_weight,
               const Events& events);

  // Why a plan is short of memory.
  [[nodiscard]] const std::string& shortage() const { return shortage_; }
  [[nodiscard]] uint64_t context() const { return offer_.context; }

 private:
  Plan plan_for(const Verdict& gpu);
  void require_acceptable(const Plan& plan, const Verdict& gpu) const;

  const Network& network_;
  const PlacementRequest& request_;
  Restraint restraint_;
  GpuOffer offer_;
  std::string shortage_;
};

}  // namespace surefoot
