// What "auto" means for a model: the devices that give right answers, fastest first.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "runtime/plan.h"
#include "selection/examiner.h"

namespace surefoot {

inline constexpr const char* kSoftwareReason =
    "it is a software device, which is slower than the CPU; name it to use it";

struct Contestant {
  std::string id;
  std::optional<Speed> speed;  // As it would be placed: for a GPU that takes part of the model, with the CPU's share.
  uint32_t gpu_layers = 0;
  std::string reason;  // Why it wins, if it comes first.
};

struct Contest {
  const Network& network;
  const DeviceRequest& request;
  Discovery& discovery;
  Examiner& examiner;
  // What a GPU would be given.
  std::function<Plan(const Verdict& gpu)> plan_for;

  // The CPU is always among them, and each GPU that is passed over, or beaten by it, has its event.
  [[nodiscard]] std::vector<Contestant> hold(const Control& control) const;
};

}  // namespace surefoot
