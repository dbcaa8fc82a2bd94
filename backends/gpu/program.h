// A compiled graph: its ops, and the memory that is its own.
#pragma once

#include <map>
#include <span>
#include <vector>

#include "common/rotation.h"
#include "gpu/cache.h"
#include "gpu/weight.h"

namespace surefoot::gpu {

// The sizes that one recording of a program serves. Each is the most that it takes.
struct Bucket {
  uint32_t rows = 0;
  uint32_t outputs = 0;
  uint32_t spans = 0;
  uint32_t depth = 0;  // In pages, of the longest sequence.
  uint32_t pages = 0;  // Of all the page tables.
  uint32_t frames = 0;
  bool encodes = false;
  uint32_t best = 0;  // With `among`, as in sfp_shortlist.
  uint32_t among = 0;

  auto operator<=>(const Bucket&) const = default;

  // The rows of an op's result.
  [[nodiscard]] uint64_t rows_of(const sfp_op& op) const;
  // Likewise its bytes.
  [[nodiscard]] uint64_t bytes_of(const sfp_op& op) const;
};

// Up to here, a multiply takes one row at a time.
inline constexpr uint32_t kFewRows = 4;

struct Program {
  Program(const sfp_graph& graph, const sfp_binding& binding, std::vector<const Weight*> graph_weights,
          std::vector<Range> op_tensors, const Cache* kv_cache, Context& context, Transfers& transfers);

  // The bucket of the largest step, or of a given one. Fails if the step is more than the program takes.
  [[nodiscard]] Bucket largest_bucket() const { return {max_rows, max_outputs, 1, 1, 1, max_frames, true}; }
  [[nodiscard]] Bucket bucket_for(const sfp_step& step) const;

  // After a step with a shortlist of so many rows. Empty if a row has none.
  [[nodiscard]] std::vector<sfp_pick> picks_of(uint32_t rows) const;

  std::vector<sfp_op> ops;
  std::vector<float> constants;
  std::vector<const Weight*> weights;
  std::vector<Range> tensors;  // For each op. Empty where it has none.
  const Cache* cache;
  uint32_t max_rows;
  uint32_t max_outputs;
  uint32_t max_frames;
  uint32_t max_best = 0;  // Of a shortlist.
  std::vector<backend::Rotation> rotations;

  Allocation vectors;                    // Gains and biases, each padded with zeros to whole runs.
  std::map<sfp_id, uint32_t> vector_at;  // In floats, by the graph's weight.
  std::map<sfp_id, uint32_t> gains_at;  // By the op, for each gain op and RMS norm with gains, whose offset is in them.

  // Where the host writes each input op, and reads each result.
  Allocation inputs;
  Allocation results;
  Allocation picks;  // As kPickRoom says.
  std::map<sfp_id, Range> input_of;
  std::map<sfp_id, Range> result_of;
};

}  // namespace surefoot::gpu
