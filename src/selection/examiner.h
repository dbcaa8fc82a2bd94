// What each device is worth for one model: whether it is right, and how fast. It finds that out once, and remembers.
// A GPU that is found wanting, now or in an earlier run, gives a DeviceFailure.
#pragma once

#include <optional>
#include <set>
#include <string>

#include "devices/verdicts.h"
#include "models/network.h"
#include "selection/fitting.h"
#include "selection/screening.h"

namespace surefoot {

class Examiner {
 public:
  // Without `examines` it runs no check of its own, and goes by what is remembered.
  Examiner(std::shared_ptr<const Network> network, bool examines);

  // Starts a GPU whose kernels are right, without any fast variant that is not, nor `features_off`.
  Choice admit(const Verdict& gpu, const DeviceRequest& request, uint32_t features_off, Background& background,
               const Control& control);

  // For a pipeline that uses a GPU and has just been loaded. If it passes only under `restraint`, that is remembered.
  void check_programs(Pipeline& pipeline, const DeviceRequest& request, const Restraint& restraint,
                      const Control& control);

  // Nothing if it is not known, and may not be measured. See measure_speed.
  std::optional<Speed> speed_of(const Verdict& device, const DeviceRequest& request, double least_decode,
                                Background& background, const Control& control);

  // Holds a failure against the GPU in later runs, if it is of a kind that may come again. A crash `in_use`,
  // after it has passed every check, lasts only once it is the third.
  void blame(const Verdict& gpu, const DeviceRequest& request, const DeviceFailure& failure, bool in_use = false) const;

 private:
  [[nodiscard]] std::string key_of(const Verdict& device, const DeviceRequest& request) const;
  Memo standing_of(const Verdict& gpu, const DeviceRequest& request, Background& background);
  void tell_once(const Memo& memo, const std::string& gpu, const Events& events);
  void screen(const Verdict& gpu, const DeviceRequest& request, Memo& memo, const Control& control);

  std::shared_ptr<const Network> network_;
  bool examines_;
  std::string shapes_;
  std::set<std::string> told_;
};

}  // namespace surefoot
