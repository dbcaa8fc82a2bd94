// A graph on one device with no placement around it, for trying the device out.
#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

#include "runtime/pipeline.h"

namespace surefoot {

// It frees nothing but its program and weights, and those only when told: a device frees the rest when it is closed.
class BareProgram {
 public:
  // `positions` is the most of a sequence, and the most frames.
  BareProgram(Device& device, const Graph& graph, uint32_t max_rows, uint32_t positions, const Control& control)
      : device_(device), control_(control), table_((positions + SFP_PAGE_TOKENS - 1) / SFP_PAGE_TOKENS) {
    const bool has_frames = std::ranges::count(graph.ops(), SFP_ROW_PER_FRAME, &sfp_op::rows) > 0;
    pages_.resize(has_frames ? 2 * table_ : table_);
    for (const sfp_weight& weight : graph.weights()) {
      control.stop_if_cancelled();
      weights_.push_back(device.load_weight(weight));
    }
    std::iota(pages_.rbegin(), pages_.rend(), 0);
    sfp_id cache = SFP_NONE;
    if (graph.view().cache_layer_count > 0) {
      cache = device.create_cache(graph.view());
      for (uint32_t page = 0; page < pages_.size(); ++page) device.add_page(cache, page);
    }
    program_ = device.compile(graph.view(), {weights_.data(), cache, max_rows, 1, nullptr, has_frames ? positions : 0});
  }

  void write(ValueId input, std::span<const float> values) { device_.write(program_, input, values); }
  void read(ValueId result, std::span<float> values) { device_.read(program_, result, values); }

  // The last row is the step's output.
  void run(std::vector<int32_t> tokens, uint32_t first_position) {
    const auto rows = static_cast<uint32_t>(tokens.size());
    run({std::move(tokens), {{0, rows, first_position, 0}}, pages_, {rows - 1}, false, frames_});
  }

  // The frames that later steps see, and whether each of those computes them too.
  void set_frames(uint32_t count, bool encoded) { frames_ = {count, table_, encoded ? 1U : 0U}; }
  // A step with no tokens.
  void encode() { run({.pages = pages_, .frames = {frames_.count, table_, 1}}); }

  void free() {
    device_.free_program(program_);
    for (const sfp_id weight : weights_) device_.free_weight(weight);
  }

 private:
  void run(const Batch& batch) {
    try {
      run_to_end(device_, program_, batch, control_);
    } catch (const Error& error) {
      throw gpu_failure(error, "lost");
    }
  }

  Device& device_;
  const Control& control_;
  uint32_t table_;  // The length of a page table.
  sfp_frames frames_ = {};
  std::vector<uint32_t> pages_;
  std::vector<sfp_id> weights_;
  sfp_id program_ = SFP_NONE;
};

}  // namespace surefoot
