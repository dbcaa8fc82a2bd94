// A plan on its devices: each segment's program and its layers of the KV cache. It runs a step through them in order,
// and carries the values that cross. Calls come from one thread at a time. Once it is loaded, what is a GPU's fault
// is thrown as a DeviceFailure.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "devices/choice.h"
#include "runtime/control.h"
#include "runtime/plan.h"
#include "runtime/profile.h"

namespace surefoot {

bool all_finite(std::span<const float> values);

// Makes `logits`, which start at the place `first`, minus infinity but for the picks among them.
void spread(std::span<const sfp_pick> picks, size_t first, std::span<float> logits);

// A step that is cancelled is abandoned, and then fails with SF_CANCELLED.
void run_to_end(Device& device, sfp_id program, const Batch& batch, const Control& control);

// What a step takes from the host besides its batch, and gives back besides its logits, by the network's own values.
struct Cargo {
  std::vector<std::pair<ValueId, std::span<const float>>> inputs;
  std::vector<std::pair<ValueId, std::span<float>>> results;  // Values that are kept.
  std::vector<sfp_pick>* picks = nullptr;  // Takes a shortlist as it comes, which then leaves the logits unwritten.
};

class Pipeline {
 public:
  explicit Pipeline(Plan plan);

  // Each side that the plan uses is given its `choice`, and then loaded. `on_weight` gets the bytes of each one.
  void load(Side side, const std::function<void(uint64_t)>& on_weight);

  [[nodiscard]] const Plan& plan() const { return plan_; }
  [[nodiscard]] const Choice& choice(Side side) const { return choices_.at(static_cast<size_t>(side)); }
  [[nodiscard]] Choice& choice(Side side) { return choices_.at(static_cast<size_t>(side)); }
  // The GPU, if it is in use.
  [[nodiscard]] const Choice& leader() const { return choice(plan_.uses(Side::kGpu) ? Side::kGpu : Side::kCpu); }
  // Such as "vulkan:0", or for a split "vulkan:0+cpu:avx2".
  [[nodiscard]] std::string device_id() const;
  [[nodiscard]] uint32_t logit_count() const { return plan_.segments.back().graph.op(plan_.logits).columns; }

  // Writes the logits of the batch's outputs, which are then all finite, except that those outside its shortlist may be
  // minus infinity. A timed batch is added to `profile`.
  void run(const Batch& batch, std::span<float> logits, const Control& control, Profile& profile,
           const Cargo& cargo = {});

  void limit_pages(uint64_t count) { most_pages_ = count; }
  // Gives the page memory in every cache where it has none. If one fails, the others let go of it again.
  void add_page(uint32_t page);
  // A cache that will not let go of the page keeps it, for the next add_page.
  void remove_page(uint32_t page) noexcept;
  void copy_page(uint32_t from, uint32_t to);
  // In any cache.
  [[nodiscard]] bool has_page(uint32_t page) const;

 private:
  struct Stage {
    Device* device = nullptr;
    Side side = Side::kCpu;
    sfp_id program = SFP_NONE;
    sfp_id cache = SFP_NONE;      // None if the segment has no layer of it.
    std::set<sfp_rows> computed;  // A step that has no rows of these kinds passes it over.
    std::vector<bool> pages;      // Which have memory.

    [[nodiscard]] bool has_page(uint32_t page) const { return page < pages.size() && pages[page]; }
  };

  void bring_inputs(size_t segment, const Batch& batch, const Cargo& cargo);
  void fetch_results(size_t segment, const Cargo& cargo);

  Plan plan_;
  std::array<Choice, 2> choices_;
  std::vector<Stage> stages_;   // One for each segment.
  std::vector<float> carried_;  // Room for the largest value that crosses.
  uint64_t most_pages_ = UINT32_MAX;
};

}  // namespace surefoot
