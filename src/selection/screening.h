// The checks that a GPU must pass before it is trusted with a model. Each takes a moment, whatever the model's size,
// and fails with a DeviceFailure that names what is wrong.
#pragma once

#include <vector>

#include "runtime/pipeline.h"

namespace surefoot {

// Each different op of a model, on a few rows of its own weights, against the reference. Ops that a GPU may fuse run
// together, in steps of each size for which it has another kernel.
class KernelScreening {
 public:
  KernelScreening(const Graph& model, const DeviceRequest& request);
  ~KernelScreening();
  KernelScreening(const KernelScreening&) = delete;
  KernelScreening& operator=(const KernelScreening&) = delete;

  // An op that the device lacks is passed over.
  void check(const Choice& gpu, const Control& control) const;

 private:
  struct Sample;

  std::vector<Sample> samples_;
};

// The programs of a loaded model, as they will be replayed. They must give the very bits that their kernels give one
// at a time, and decode must agree with prefill, which shares no multiply with it.
void screen_programs(const Network& network, Pipeline& pipeline, const Control& control);

}  // namespace surefoot
