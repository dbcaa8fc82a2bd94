#include "selection/fitting.h"

#include <algorithm>

#include "base/memory.h"

namespace surefoot {
namespace {

// The driver's own allocations and other programs need some of what is free.
uint64_t usable_part_of(uint64_t free_bytes) { return free_bytes - std::min(free_bytes / 8, uint64_t{256} << 20); }

// A driver may state more free memory than it gives, and it is better to learn that now than in the middle of a reply.
void try_out_room(Device& device, uint64_t bytes, uint64_t& held) {
  const uint64_t piece = std::min((bytes / 16) + 1, uint64_t{256} << 20);
  std::vector<sfp_id> tensors;
  for (uint64_t left = bytes; left > 0;) {
    const uint64_t size = std::min(left, piece);
    tensors.push_back(device.create_tensor(size));
    held += size;
    left -= size;
  }
  for (const sfp_id tensor : tensors) device.free_tensor(tensor);
}

[[noreturn]] void refuse_for_memory(const std::string& reason) {
  throw DeviceFailure(SF_ERROR_OUT_OF_MEMORY, "out_of_memory", reason);
}

}  // namespace

uint64_t bytes_to_start(const Footprint& footprint) {
  constexpr uint64_t kWorkingRoom = uint64_t{64} << 20;
  return footprint.weight_bytes + footprint.cache_bytes(1) + kWorkingRoom;
}

std::string footprint_text(const Footprint& footprint, uint64_t context) {
  return formatted("{} of weights, {} of KV cache at {} tokens and {} to work in",
                   formatted_bytes(footprint.weight_bytes), formatted_bytes(footprint.cache_bytes(context)), context,
                   formatted_bytes(footprint.working_bytes + (context * footprint.copied_bytes_per_token)));
}

std::string detour_text(const Detour& detour) {
  const std::string others =
      detour.count > 1 ? formatted(" and its like in {} more layer{}", detour.count - 1, detour.count > 2 ? "s" : "")
                       : "";
  return formatted("it cannot run {} ({}){}: {}", detour.op, detour.shape, others, detour.reason);
}

Plan Fitting::estimate(const Verdict& gpu) {
  offer_.objections = [](const Graph& graph) { return std::vector<std::string>(graph.ops().size()); };
  Verdict at_best = gpu;
  if (gpu.is_remembered) at_best.info.free_bytes = std::max(gpu.info.free_bytes, gpu.info.total_bytes);
  return plan_for(at_best);
}

Pipeline Fitting::fit(const std::function<Choice()>& start, const std::function<void(uint64_t)>& on_weight,
                      const Events& events) {
  for (;;) {
    Choice choice = start();
    const std::string id = choice.verdict.id;
    Device& device = *choice.device;
    offer_.objections = [&device](const Graph& graph) { return device.objections(graph.view()); };
    Pipeline pipeline(plan_for(choice.verdict));
    require_acceptable(pipeline.plan(), choice.verdict);
    pipeline.choice(Side::kGpu) = std::move(choice);
    if (!on_weight) return pipeline;

    uint64_t held = 0;
    try {
      on_weight(0);
      pipeline.load(Side::kGpu, [&](uint64_t bytes) { on_weight(held += bytes); });
      try_out_room(device, pipeline.plan().gpu.cache_bytes(offer_.context), held);
      return pipeline;
    } catch (const Error& error) {
      if (error.status() != SF_ERROR_OUT_OF_MEMORY) throw;
      restraint_.why = formatted("it ran out of memory after {} ({})", formatted_bytes(held), error.what());
    }
    if (request_.device.strict) refuse_for_memory(restraint_.why);
    // What it did hold is the measure now. That is less than the plan took, so each try asks for less.
    restraint_.bytes = held - (held / 16);
    events.emit({EventKind::kNote, "out_of_memory", restraint_.why + "; trying with less", id});
  }
}

// A number of layers is the user's last word, which neither the stated free memory nor a guessed context overrules.
Plan Fitting::plan_for(const Verdict& gpu) {
  const auto layers = static_cast<uint32_t>(network_.layer_starts.size() - 1);
  const DeviceRequest& asked = request_.device;
  offer_.layers = request_.gpu_layers.value_or(layers);
  offer_.bytes = GpuOffer().bytes;
  offer_.max_rows = restraint_.max_rows;
  std::string room;
  const auto hold_to = [&](uint64_t bytes, const std::string& why) {
    if (bytes >= offer_.bytes) return;
    offer_.bytes = bytes;
    room = why;
  };
  if (asked.gpu_memory > 0) {
    hold_to(asked.gpu_memory, formatted("its memory is limited to {}", formatted_bytes(asked.gpu_memory)));
  } else if (!request_.gpu_layers) {
    const uint64_t usable = usable_part_of(gpu.info.free_bytes);
    hold_to(usable, formatted("it has {} free, of which {} can be used", formatted_bytes(gpu.info.free_bytes),
                              formatted_bytes(usable)));
  }
  if (restraint_.bytes) hold_to(*restraint_.bytes, restraint_.why);
  const bool is_guessed = request_.context == 0;
  offer_.context = is_guessed ? std::min<uint64_t>(network_.context, 4096) : request_.context;
  if (is_guessed && request_.gpu_layers && room.empty()) offer_.context = SFP_PAGE_TOKENS;

  Plan plan = plan_for_gpu(network_, offer_);
  if (!plan.short_of_memory) return plan;
  GpuOffer other = offer_;
  other.bytes = GpuOffer().bytes;
  const Footprint wanted = plan_for_gpu(network_, other).gpu;
  shortage_ = formatted("{}, but {} would take {}: {}", room,
                        offer_.layers < layers ? "the layers that were asked for" : "the whole model",
                        formatted_bytes(wanted.bytes(offer_.context)), footprint_text(wanted, offer_.context));
  // Smaller steps cost less speed than a layer on the CPU does.
  other = offer_;
  other.max_rows = std::min(offer_.max_rows, kMaxRows / 4);
  Plan leaner = plan_for_gpu(network_, other);
  return leaner.gpu.weight_bytes > plan.gpu.weight_bytes ? std::move(leaner) : std::move(plan);
}

void Fitting::require_acceptable(const Plan& plan, const Verdict& gpu) const {
  const DeviceRequest& asked = request_.device;
  if (plan.short_of_memory && !plan.uses(Side::kGpu)) refuse_for_memory("not one layer fits: " + shortage_);
  if (plan.short_of_memory && asked.strict) {
    refuse_for_memory(formatted("{}; ask for a shorter context, or for no more than {} GPU layers", shortage_,
                                std::min<size_t>(plan.gpu_layers, network_.layer_starts.size() - 2)));
  }
  const auto moved = std::ranges::find(plan.detours, Route::kCpu, &Detour::route);
  if (moved != plan.detours.end() && (asked.strict || !plan.uses(Side::kGpu))) {
    throw DeviceFailure(SF_ERROR_UNSUPPORTED, "unsupported_op", detour_text(*moved));
  }

  const bool shares_memory = gpu.info.kind != SFP_DEVICE_DISCRETE;
  const uint64_t needed =
      (plan.uses(Side::kCpu) ? bytes_to_start(plan.cpu) : 0) + (shares_memory ? plan.gpu.bytes(1) : 0);
  uint64_t available =
      std::max(available_memory(), shares_memory ? std::max(gpu.info.free_bytes, asked.gpu_memory) : 0);
  if (asked.memory > 0) available = std::min(available, asked.memory);
  if (needed <= available) return;
  refuse_for_memory(formatted("with {} layers on it, the model needs {} of the host's memory, but only {} is available",
                              plan.gpu_layers, formatted_bytes(needed), formatted_bytes(available)));
}

}  // namespace surefoot
