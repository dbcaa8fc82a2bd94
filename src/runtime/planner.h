// Whoever puts a model on its devices, as the executor sees it: the one to turn to when a GPU fails.
#pragma once

#include <memory>

#include "runtime/pipeline.h"

namespace surefoot {

// A GPU's failure, and what it had in hand.
struct Mishap {
  DeviceFailure failure;
  size_t rows;    // Of the step. 0 if it was in none.
  size_t tokens;  // That the KV cache had room for.
};

class Planner {
 public:
  Planner() = default;
  Planner(const Planner&) = delete;
  Planner& operator=(const Planner&) = delete;
  virtual ~Planner() = default;

  // Loads the model, by all that it has learnt.
  virtual Pipeline place(const Control& control) = 0;
  // Takes note of what happened to the pipeline that it made last. False if the user would rather have the error.
  virtual bool learn(const Pipeline& pipeline, const Mishap& mishap) = 0;
  // Whether the user leaves it free to take layers off a GPU that works, but slowly.
  [[nodiscard]] virtual bool may_relieve(const Pipeline& pipeline) const = 0;
};

struct Placed {
  std::unique_ptr<Planner> planner;
  Pipeline pipeline;
};

}  // namespace surefoot
