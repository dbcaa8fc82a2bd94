// A plan as command lists, with the barriers that its reads and writes need.
#pragma once

#include <memory>
#include <vector>

#include "gpu/context.h"
#include "gpu/plan.h"

namespace surefoot::gpu {

// What all of a device's programs share, since one step runs at a time.
struct Workspace {
  Allocation upload;  // The header and then the tables, as the host writes them.
  Allocation header;
  Allocation tables;
  Allocation arena;
};

class Recording {
 public:
  struct Submission {
    std::unique_ptr<Commands> commands;
    std::vector<sfp_timing> kernels;  // If timed. Timestamps i and i + 1 lie around kernel i.
    uint64_t dispatches = 0;
    Work work;
    uint64_t weight_bytes = 0;
  };

  struct Options {
    uint64_t table_bytes;
    Work most;  // In one submission. A dispatch with more is cut.
    bool timed;
  };

  Recording(const Plan& plan, const Workspace& workspace, Context& context, const Options& options);

  [[nodiscard]] std::span<const Submission> submissions() const { return submissions_; }

  // Of the latest run, which was timed and went to its end.
  [[nodiscard]] std::vector<sfp_timing> timings() const;

 private:
  std::vector<Submission> submissions_;
};

}  // namespace surefoot::gpu
