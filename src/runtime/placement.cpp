#include "runtime/placement.h"

#include <algorithm>

#include "base/memory.h"

namespace surefoot {
namespace {

constexpr uint64_t kUsualContext = 4096;

// Why a GPU is passed over.
struct Refusal {
  std::string code;
  std::string reason;
};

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

std::string detour_text(const Detour& detour) {
  const std::string others =
      detour.count > 1 ? formatted(" and its like in {} more layer{}", detour.count - 1, detour.count > 2 ? "s" : "")
                       : "";
  return formatted("it cannot run {} ({}){}: {}", detour.op, detour.shape, others, detour.reason);
}

std::string footprint_text(const Footprint& footprint, uint64_t context) {
  return formatted("{} of weights, {} of KV cache at {} tokens and {} to work in",
                   formatted_bytes(footprint.weight_bytes), formatted_bytes(footprint.cache_bytes(context)), context,
                   formatted_bytes(footprint.working_bytes + (context * footprint.copied_bytes_per_token)));
}

class Placer {
 public:
  // Without `control`, nothing is loaded.
  Placer(const Decoder& decoder, const PlacementRequest& request, const Events& events, const Control* control)
      : decoder_(decoder),
        request_(request),
        events_(events),
        control_(control),
        layers_(static_cast<uint32_t>(decoder.layer_starts.size() - 1)),
        context_(request.context > 0 ? request.context : std::min<uint64_t>(decoder.context, kUsualContext)) {}

  Pipeline place() {
    const bool wants_gpu = request_.gpu_layers != 0U;
    request_.device.may_overfill = request_.gpu_layers.has_value();
    if (wants_gpu && (request_.gpu_layers || request_.device.gpu_memory > 0) && !names_gpu(request_.device)) {
      events_.emit({EventKind::kNote, "gpu_options_unused",
                    "the GPU options have no effect, since the device order names no GPU; name one, such as vulkan"});
    }
    if (!wants_gpu && names_gpu(request_.device)) {
      events_.emit({EventKind::kNote, "no_gpu_layers", "no GPU is used, since the number of GPU layers is set to 0"});
    }
    DeviceSearch search(wants_gpu ? request_.device : without_gpus(request_.device), events_);
    for (;;) {
      Choice choice = search.next();
      const std::string id = choice.verdict.id;
      std::optional<Refusal> refusal;
      if (choice.verdict.is_gpu()) {
        refusal = start_on_gpu(std::move(choice));
        if (!refusal) return finish_after_gpu(search);
      } else if (const std::optional<std::string> objection = choice.device->objection_to(decoder_.graph)) {
        refusal = {"unsupported_op", *objection};
      } else {
        search.accept(choice);
        pipeline_.emplace(plan_for_cpu(decoder_));
        loaded_ = 0;
        load_on_cpu(std::move(choice));
        return std::move(*pipeline_);
      }
      pipeline_.reset();
      search.reject(id, refusal->code, refusal->reason);
    }
  }

 private:
  // Leaves the GPU's share loaded in `pipeline_`, unless it refuses.
  std::optional<Refusal> start_on_gpu(Choice choice) {
    const Verdict verdict = choice.verdict;
    make_first_offer(verdict);
    for (;;) {
      uint64_t held = 0;
      try {
        if (!choice.device) choice = {verdict, threads_for(request_.device), start_device(verdict, request_.device)};
        pipeline_.emplace(plan_on(*choice.device));
        if (std::optional<Refusal> refusal = refusal_of(pipeline_->plan(), verdict)) return refusal;
        pipeline_->choice(Side::kGpu) = std::exchange(choice, {});
        if (control_ != nullptr) load_on_gpu(held);
        return std::nullopt;
      } catch (const Error& error) {
        const sf_status status = error.status();
        if (status == SF_CANCELLED || status == SF_ERROR_IO || status == SF_ERROR_CORRUPT) throw;
        if (status != SF_ERROR_OUT_OF_MEMORY) return Refusal{"load_failed", error.what()};
        room_ = formatted("it ran out of memory after {} ({})", formatted_bytes(held), error.what());
        if (request_.device.strict || !pipeline_) return Refusal{"out_of_memory", room_};
      }
      // What it did hold is the measure now. That is less than the plan took, so each try asks for less.
      pipeline_.reset();
      offer_.bytes = held - (held / 16);
      offer_.context = context_;
      events_.emit({EventKind::kNote, "out_of_memory", room_ + "; trying with less", verdict.id});
    }
  }

  // A number of layers is the user's last word, which neither the stated free memory nor a guessed context overrules.
  void make_first_offer(const Verdict& gpu) {
    offer_ = {.layers = request_.gpu_layers.value_or(layers_),
              .context = request_.gpu_layers && request_.context == 0 ? uint64_t{SFP_PAGE_TOKENS} : context_};
    if (request_.device.gpu_memory > 0) {
      offer_.bytes = request_.device.gpu_memory;
      room_ = formatted("its memory is limited to {}", formatted_bytes(offer_.bytes));
    } else if (!request_.gpu_layers) {
      offer_.bytes = usable_part_of(gpu.info.free_bytes);
      room_ = formatted("it has {} free, of which {} can be used", formatted_bytes(gpu.info.free_bytes),
                        formatted_bytes(offer_.bytes));
    }
  }

  Plan plan_on(const Device& device) {
    offer_.objection = [&device](const Graph& graph, ValueId op) { return device.objection_to(graph, op); };
    Plan plan = plan_for_gpu(decoder_, offer_);
    if (plan.short_of_memory && std::exchange(offer_.context, context_) != context_) {
      plan = plan_for_gpu(decoder_, offer_);
    }
    if (plan.short_of_memory) {
      GpuOffer ample = offer_;
      ample.bytes = GpuOffer().bytes;
      const Footprint wanted = plan_for_gpu(decoder_, ample).gpu;
      shortage_ = formatted("{}, but {} would take {}: {}", room_,
                            offer_.layers < layers_ ? "the layers that were asked for" : "the whole model",
                            formatted_bytes(wanted.bytes(context_)), footprint_text(wanted, context_));
    }
    return plan;
  }

  [[nodiscard]] std::optional<Refusal> refusal_of(const Plan& plan, const Verdict& gpu) const {
    const bool strict = request_.device.strict;
    if (plan.short_of_memory && !plan.uses(Side::kGpu)) {
      return Refusal{"out_of_memory", "not one layer fits: " + shortage_};
    }
    if (plan.short_of_memory && strict) {
      return Refusal{"out_of_memory", formatted("{}; ask for a shorter context, or for no more than {} GPU layers",
                                                shortage_, std::min(plan.gpu_layers, layers_ - 1))};
    }
    const auto moved = std::ranges::find(plan.detours, Route::kCpu, &Detour::route);
    if (moved != plan.detours.end() && (strict || !plan.uses(Side::kGpu))) {
      return Refusal{"unsupported_op", detour_text(*moved)};
    }

    const bool shares_memory = gpu.info.kind != SFP_DEVICE_DISCRETE;
    const uint64_t needed =
        (plan.uses(Side::kCpu) ? bytes_to_start(plan.cpu) : 0) + (shares_memory ? plan.gpu.bytes(1) : 0);
    const uint64_t available =
        std::max(available_memory(), shares_memory ? std::max(gpu.info.free_bytes, request_.device.gpu_memory) : 0);
    if (needed <= available) return std::nullopt;
    return Refusal{"out_of_memory",
                   formatted("with {} layers on it, the model needs {} of the host's memory, but only {} is available",
                             plan.gpu_layers, formatted_bytes(needed), formatted_bytes(available))};
  }

  void load_on_gpu(uint64_t& held) {
    loaded_ = 0;
    report(0);
    pipeline_->load(Side::kGpu, [&](uint64_t bytes) {
      held += bytes;
      report(bytes);
    });
    const Footprint& footprint = pipeline_->plan().gpu;
    try_out_room(*pipeline_->choice(Side::kGpu).device, footprint.cache_bytes(offer_.context), held);
  }

  Pipeline finish_after_gpu(DeviceSearch& search) {
    const Plan& plan = pipeline_->plan();
    const std::string gpu = pipeline_->choice(Side::kGpu).verdict.id;
    search.accept(pipeline_->choice(Side::kGpu));
    if (plan.short_of_memory) {
      events_.emit({EventKind::kFallback, "split",
                    formatted("{} of {} layers run on it, and the CPU takes {}: {}", plan.gpu_layers, layers_,
                              share_text(plan, Side::kCpu, layers_), shortage_),
                    gpu});
    }
    for (const Detour& detour : plan.detours) {
      if (detour.route == Route::kCpu) {
        events_.emit({EventKind::kFallback, "op_on_cpu", detour_text(detour) + "; the CPU runs that", gpu});
      } else {
        events_.emit({EventKind::kNote, "op_decomposed", detour_text(detour) + "; it runs that in parts", gpu});
      }
    }
    announce(Side::kGpu, gpu);
    if (plan.uses(Side::kCpu)) {
      Choice host = choose_device(without_gpus(request_.device), Graph(), events_);
      announce(Side::kCpu, host.verdict.id);
      load_on_cpu(std::move(host));
    }
    return std::move(*pipeline_);
  }

  void announce(Side side, const std::string& device) const {
    const Plan& plan = pipeline_->plan();
    events_.emit(
        {EventKind::kPlaced, side == Side::kGpu ? "gpu_share" : "cpu_share",
         formatted("{}: {}", share_text(plan, side, layers_), footprint_text(plan.footprint(side), offer_.context)),
         device});
  }

  void load_on_cpu(Choice choice) {
    const uint64_t needed = bytes_to_start(pipeline_->plan().cpu);
    const uint64_t available = choice.verdict.info.free_bytes;
    pipeline_->choice(Side::kCpu) = std::move(choice);
    if (control_ == nullptr) return;
    if (needed > available) {
      fail(SF_ERROR_OUT_OF_MEMORY,
           "the model needs {} of memory, but only {} is available; use a smaller or more quantised model",
           formatted_bytes(needed), formatted_bytes(available));
    }
    report(0);
    pipeline_->load(Side::kCpu, [&](uint64_t bytes) { report(bytes); });
  }

  // Progress only rises, though a second try starts again and a tied embedding may be loaded on both devices.
  void report(uint64_t bytes) {
    loaded_ += bytes;
    reported_ = std::clamp(loaded_, reported_, total_);
    control_->report(reported_, total_);
    control_->stop_if_cancelled();
  }

  const Decoder& decoder_;
  PlacementRequest request_;
  const Events& events_;
  const Control* control_;
  uint32_t layers_;
  uint64_t context_;

  // The try in hand.
  GpuOffer offer_;
  std::string room_;      // Why the offer has no more bytes.
  std::string shortage_;  // The same, with what was wanted.
  std::optional<Pipeline> pipeline_;

  uint64_t total_ = decoder_.graph.weight_bytes();
  uint64_t loaded_ = 0;
  uint64_t reported_ = 0;
};

}  // namespace

uint64_t bytes_to_start(const Footprint& footprint) {
  constexpr uint64_t kWorkingRoom = uint64_t{64} << 20;
  return footprint.weight_bytes + footprint.cache_bytes(1) + kWorkingRoom;
}

Pipeline place(const Decoder& decoder, const PlacementRequest& request, const Events& events, const Control& control) {
  return Placer(decoder, request, events, &control).place();
}

Pipeline preview_placement(const Decoder& decoder, const PlacementRequest& request, const Events& events) {
  return Placer(decoder, request, events, nullptr).place();
}

std::string share_text(const Plan& plan, Side side, uint32_t layers) {
  const bool is_gpu = side == Side::kGpu;
  if (!plan.uses(is_gpu ? Side::kCpu : Side::kGpu)) return "the whole model";
  const uint32_t first = is_gpu ? 0 : plan.gpu_layers;
  const uint32_t end = is_gpu ? plan.gpu_layers : layers;
  std::vector<std::string> parts;
  if (plan.gpu_embedding == is_gpu) parts.emplace_back("the embedding");
  if (first + 1 == end) parts.push_back(formatted("layer {}", first));
  if (first + 1 < end) parts.push_back(formatted("layers {} to {}", first, end - 1));
  if (plan.gpu_output == is_gpu) parts.emplace_back("the output matrix");
  if (!is_gpu && std::ranges::count(plan.detours, Route::kCpu, &Detour::route) > 0) {
    parts.emplace_back("the ops that the GPU lacks");
  }
  std::string text;
  for (size_t i = 0; i < parts.size(); ++i) text += (i == 0 ? "" : i + 1 == parts.size() ? " and " : ", ") + parts[i];
  return text;
}

}  // namespace surefoot
