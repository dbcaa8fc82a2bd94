#include "runtime/pipeline.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>

#include "base/guard.h"

namespace surefoot {
namespace {

// What a GPU throws becomes its failure, so that it is told apart from the CPU's in a split.
template <typename Action>
void on_side(Side side, const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    if (side == Side::kCpu) throw;
    throw gpu_failure(error, "lost");
  }
}

Batch without_shortlist(Batch batch) {
  batch.shortlist = {};
  return batch;
}

// False if the device has made no shortlist.
bool read_shortlist(Device& device, std::span<float> logits, std::vector<sfp_pick>* kept) {
  std::vector<sfp_pick> picks = device.picks();
  if (picks.empty()) return false;
  for (const auto [place, value] : picks) {
    if (place >= logits.size() || !std::isfinite(value)) fail(SF_ERROR_DEVICE, "its shortlist of logits is damaged");
  }
  if (kept != nullptr) {
    *kept = std::move(picks);
  } else {
    spread(picks, 0, logits);
  }
  return true;
}

}  // namespace

void spread(std::span<const sfp_pick> picks, size_t first, std::span<float> logits) {
  std::ranges::fill(logits, -INFINITY);
  for (const auto [place, value] : picks) {
    if (place >= first && place - first < logits.size()) logits[place - first] = value;
  }
}

bool all_finite(std::span<const float> values) {
  uint32_t carries = 0;  // Only an exponent of all ones carries into the top bit.
  const auto look_at = [&](auto some) {
    for (const float value : some) carries |= (std::bit_cast<uint32_t>(value) & 0x7F800000) + 0x00800000;
  };
  constexpr size_t kBlock = 256;  // GCC vectorises only a loop of a fixed length at -O2.
  for (; values.size() >= kBlock; values = values.subspan(kBlock)) look_at(values.first<kBlock>());
  look_at(values);
  return carries >> 31 == 0;
}

void run_to_end(Device& device, sfp_id program, const Batch& batch, const Control& control) {
  bool abandoned = false;
  device.run(program, batch);
  while (!device.wait(kCancelInterval)) {
    if (abandoned || !control.cancelled()) continue;
    device.abandon();
    abandoned = true;
  }
  if (abandoned) fail(SF_CANCELLED, "cancelled");
}

Pipeline::Pipeline(Plan plan) : plan_(std::move(plan)), stages_(plan_.segments.size()) {}

void Pipeline::load(Side side, const std::function<void(uint64_t)>& on_weight) {
  Device& device = *choice(side).device;
  std::map<WeightKey, sfp_id> loaded;
  for (size_t index = 0; index < stages_.size(); ++index) {
    const Segment& segment = plan_.segments[index];
    if (segment.side != side) continue;
    const Graph& graph = segment.graph;
    std::vector<sfp_id> weights;
    for (const sfp_weight& weight : graph.weights()) {
      const auto [found, is_new] = loaded.try_emplace(key_of(weight));
      if (is_new) {
        found->second = device.load_weight(weight);
        on_weight(bytes_of(weight));
      }
      weights.push_back(found->second);
    }

    Stage& stage = stages_[index];
    stage.device = &device;
    stage.side = side;
    if (graph.view().cache_layer_count > 0) stage.cache = device.create_cache(graph.view());
    stage.program = device.compile(graph.view(), {.weights = weights.data(),
                                                  .cache = stage.cache,
                                                  .max_rows = plan_.max_rows,
                                                  .max_outputs = max_outputs_for(plan_.max_rows),
                                                  .max_frames = plan_.max_frames});
    for (const sfp_op& op : graph.ops()) {
      if (op.kind != SFP_OP_INPUT) stage.computed.insert(op.rows);
    }
    for (const Crossing& crossing : segment.crossings) {
      const size_t rows = std::max(plan_.max_rows, plan_.max_frames);
      carried_.resize(std::max(carried_.size(), rows * graph.op(crossing.input).columns));
    }
  }
}

std::string Pipeline::device_id() const {
  const bool is_split = plan_.uses(Side::kGpu) && plan_.uses(Side::kCpu);
  return leader().verdict.id + (is_split ? '+' + choice(Side::kCpu).verdict.id : "");
}

void Pipeline::run(const Batch& batch, std::span<float> logits, const Control& control, Profile& profile,
                   const Cargo& cargo) {
  const auto now = [&] { return batch.timed ? Profile::Clock::now() : Profile::Clock::time_point(); };
  const Profile::Clock::time_point step_start = now();
  for (size_t index = 0; index < stages_.size(); ++index) {
    const Stage& stage = stages_[index];
    if (std::ranges::all_of(stage.computed, [&](sfp_rows kind) { return batch.rows(kind) == 0; })) continue;
    if (index > 0) control.stop_if_cancelled();
    bring_inputs(index, batch, cargo);
    const Profile::Clock::time_point start = now();
    const bool gives_logits = &stage == &stages_.back();
    on_side(stage.side, [&] {
      run_to_end(*stage.device, stage.program, gives_logits ? batch : without_shortlist(batch), control);
    });
    fetch_results(index, cargo);
    if (!batch.timed) continue;
    const Segment& segment = plan_.segments[index];
    on_side(stage.side, [&] {
      profile.add_kernels(batch, choice(segment.side).verdict.id, segment.graph, stage.device->timings(), start);
    });
  }
  const Stage& last = stages_.back();
  bool is_shortlisted = false;
  on_side(last.side, [&] {
    if (logits.empty()) return;
    is_shortlisted = batch.shortlist.best > 0 && read_shortlist(*last.device, logits, cargo.picks);
    if (!is_shortlisted) last.device->read(last.program, plan_.logits, logits);
  });
  if (batch.timed) profile.add_step(batch, step_start, now());
  if (is_shortlisted || all_finite(logits)) return;
  if (plan_.uses(Side::kGpu)) throw DeviceFailure(SF_ERROR_NUMERIC, "not_finite", "the logits were NaN or infinite");
  fail(SF_ERROR_NUMERIC, "the model gave NaN or infinite logits on {}; its weights are probably damaged", device_id());
}

void Pipeline::fetch_results(size_t segment, const Cargo& cargo) {
  const Stage& stage = stages_[segment];
  const std::map<sfp_id, ValueId>& own = plan_.segments[segment].values;
  for (const auto& result : cargo.results) {
    if (!own.contains(result.first.index)) continue;
    on_side(stage.side, [&] { stage.device->read(stage.program, own.at(result.first.index), result.second); });
  }
}

void Pipeline::bring_inputs(size_t segment, const Batch& batch, const Cargo& cargo) {
  const Stage& target = stages_[segment];
  const std::map<sfp_id, ValueId>& own = plan_.segments[segment].values;
  for (const auto& input : cargo.inputs) {
    if (!own.contains(input.first.index)) continue;
    on_side(target.side, [&] { target.device->write(target.program, own.at(input.first.index), input.second); });
  }
  for (const Crossing& crossing : plan_.segments[segment].crossings) {
    const sfp_op& input = plan_.segments[segment].graph.op(crossing.input);
    const size_t rows = batch.rows(input.rows);
    const std::span<float> values = std::span(carried_).first(rows * input.columns);
    const Stage& source = stages_[crossing.segment];
    if (rows > 0) on_side(source.side, [&] { source.device->read(source.program, crossing.result, values); });
    on_side(target.side, [&] { target.device->write(target.program, crossing.input, values); });
  }
}

void Pipeline::add_page(uint32_t page) {
  if (page >= most_pages_) {
    fail(SF_ERROR_OUT_OF_MEMORY,
         "the limit on memory leaves room for only {} tokens of context; set a shorter context length",
         most_pages_ * SFP_PAGE_TOKENS);
  }
  try {
    for (Stage& stage : stages_) {
      if (stage.cache == SFP_NONE || stage.has_page(page)) continue;
      if (page >= stage.pages.size()) stage.pages.resize(page + 1);
      on_side(stage.side, [&] { stage.device->add_page(stage.cache, page); });
      stage.pages[page] = true;
    }
  } catch (...) {
    remove_page(page);
    throw;
  }
}

void Pipeline::remove_page(uint32_t page) noexcept {
  for (Stage& stage : stages_) {
    if (!stage.has_page(page)) continue;
    stage.pages[page] = guarded([&] { stage.device->remove_page(stage.cache, page); }, [](const char*) {}) != SF_OK;
  }
}

void Pipeline::copy_page(uint32_t from, uint32_t to) {
  for (const Stage& stage : stages_) {
    if (stage.cache != SFP_NONE) on_side(stage.side, [&] { stage.device->copy_page(stage.cache, from, to); });
  }
}

bool Pipeline::has_page(uint32_t page) const {
  return std::ranges::any_of(stages_, [&](const Stage& stage) { return stage.has_page(page); });
}

}  // namespace surefoot
