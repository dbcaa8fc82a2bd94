// Runs trials on one device, which holds only the weights that the latest of them needed.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "devices/choice.h"
#include "runtime/control.h"
#include "verify/trial.h"

namespace surefoot::verification {

struct Outcome {
  std::optional<Absence> absence;
  Matrix values;
  std::vector<std::vector<std::string>> kernels;  // For each batch.
};

class Runner {
 public:
  Runner(Choice choice, Control control) : choice_(std::move(choice)), control_(std::move(control)) {}

  [[nodiscard]] const Verdict& verdict() const { return choice_.verdict; }

  // An op that the device lacks is an absence. Any other failure is an Error that names the device and the trial.
  // Only a timed trial has kernels' names, but only one that is not is sure to be submitted as the runtime would.
  Outcome run(const Trial& trial, bool timed);

  void free_weights();

 private:
  // A weight's file, offset and format, and the offsets of its scales and zero points.
  using Place = std::tuple<std::string, uint64_t, uint32_t, uint64_t, uint64_t>;

  struct Cache {
    sfp_id id = SFP_NONE;
    uint32_t pages = 0;
  };

  Outcome run(const Job& job, bool timed);
  std::vector<sfp_id> weights_for(const Graph& graph);
  sfp_id cache_for(const Job& job);
  void finish_step();

  Choice choice_;
  Control control_;
  std::map<Place, sfp_id> weights_;
  // By the shapes of their layers. A back end frees a cache only when it is closed.
  std::map<std::vector<std::array<uint32_t, 3>>, Cache> caches_;
};

}  // namespace surefoot::verification
