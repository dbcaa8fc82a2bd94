// Runs steps: finds or makes the recording for a step's bucket, and feeds the GPU its submissions one at a time.
#pragma once

#include <chrono>
#include <map>
#include <optional>

#include "gpu/pace.h"
#include "gpu/recording.h"
#include "gpu/step_tables.h"

namespace surefoot::gpu {

class Runner {
 public:
  explicit Runner(Context& context) : context_(context), pace_(context.driver().info()) {}

  // Takes the memory, and compiles the kernels, that the program's smallest and largest steps need.
  void prepare(const Program& program);
  void forget(const Program& program);

  void start(const Program& program, const sfp_step& step);
  bool wait(std::chrono::milliseconds limit);
  void abandon() { waiting_ = waiting_.first(std::min<size_t>(waiting_.size(), 1)); }

  // These are of the latest step.
  [[nodiscard]] std::vector<sfp_timing> timings() const;
  [[nodiscard]] std::vector<sfp_pick> picks() const;
  // Copies the result that its shortlist stood in for, if that is the one which the host reads from `wanted`.
  void fetch_withheld(Range wanted, Transfers& transfers);

 private:
  using Clock = std::chrono::steady_clock;

  struct Key {
    const Program* program;
    Bucket bucket;
    bool timed;

    auto operator<=>(const Key&) const = default;
  };

  struct Entry {
    TableLayout layout;
    Recording recording;
    Work most;  // The pace that it was cut for, with 0 for a kind of work that it has none of.
    std::optional<std::pair<Range, Range>> withheld;
  };

  Plan plan_with_memory(const Program& program, const Bucket& bucket);
  const Entry& entry_for(const Key& key);
  void submit_next();

  Context& context_;
  Workspace workspace_;
  Pace pace_;
  std::map<Key, Entry> entries_;
  uint64_t layout_ = 0;  // Of the context, when the entries were recorded.

  const Recording* latest_ = nullptr;
  Key latest_key_ = {};
  std::optional<std::pair<Range, Range>> withheld_;
  std::span<const Recording::Submission> waiting_;  // The first is on the GPU.
  Clock::time_point submitted_;
};

}  // namespace surefoot::gpu
