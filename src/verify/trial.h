// The small graphs that a model is checked with. Each takes all that it reads from the host, so that a fault shows in
// one of them and not in those that follow.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "graph/graph.h"
#include "verify/record.h"
#include "verify/steps.h"
#include "verify/tolerance.h"

namespace surefoot::verification {

struct Job {
  Graph graph;
  ValueId result;              // It may have none.
  std::vector<Matrix> inputs;  // For each input op in order, the rows of all the batches.
  std::vector<Batch> batches;
};

struct Trial {
  Label label;                 // With no step.
  std::optional<Job> history;  // Fills the KV cache first.
  Job job;
};

// A trial of attention on operands that are not the model's own, and those operands.
struct Probe {
  Trial trial;
  Estimate queries;
  Estimate keys;
  Estimate values;
};

// The ops from `first` to `last`. Only the result of `last` is read by any later op. That of an encoder is by many.
struct Block {
  sfp_id first;
  sfp_id last;
};

// Of a whole model, an encoder or a decoder: the embedding, each layer's attention and feed-forward parts, and the
// output. No back end fuses across two blocks.
std::vector<Block> blocks_of(const Graph& graph, Block pass);

// The results of the ops so far.
using Known = std::map<sfp_id, Estimate>;

class Trials {
 public:
  Trials(const Graph& model, const Steps& steps, const Known& known) : model_(model), steps_(steps), known_(known) {}

  // Any op that has a result.
  [[nodiscard]] Trial of_op(sfp_id op) const;
  // With only its last result kept, so that the back end may fuse the rest.
  [[nodiscard]] Trial of_block(Block block) const;
  [[nodiscard]] Trial of_pass(Block pass) const;

  // A cache's layout is the back end's own, so only attention can read back what a KV write stored.
  [[nodiscard]] Probe of_stored_values(sfp_id write) const;
  [[nodiscard]] Probe of_stored_keys(sfp_id write) const;
  // Behind a made-up history of many pages, which no prompt that the reference can afford would fill.
  [[nodiscard]] Probe of_deep_attention(sfp_id attention) const;

 private:
  struct Scoring {
    float scale = 1;
    uint32_t window = 0;
    float cap = 0;
  };

  [[nodiscard]] Probe of_many_frames(sfp_id attention, Matrix keys, Matrix values) const;
  [[nodiscard]] Job job_for(const std::vector<sfp_id>& ops, uint32_t first_page) const;
  [[nodiscard]] Label label_for(sfp_id id, const char* suffix = "") const;
  [[nodiscard]] const Matrix& input_of(sfp_id op, size_t index) const;
  [[nodiscard]] Job writing(sfp_id write, Matrix keys, Matrix values) const;
  [[nodiscard]] Probe probe(sfp_id write, Matrix queries, Scoring scoring, uint32_t first_page) const;

  const Graph& model_;
  const Steps& steps_;
  const Known& known_;
};

}  // namespace surefoot::verification
