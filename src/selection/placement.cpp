#include "selection/placement.h"

#include <algorithm>

#include "base/path.h"
#include "quant/weight_reader.h"

namespace surefoot {
namespace {

class Placer final : public Planner {
 public:
  Placer(std::shared_ptr<const Network> network, PlacementRequest request, std::shared_ptr<Discovery> discovery,
         bool loads)
      : network_(std::move(network)),
        request_(std::move(request)),
        discovery_(std::move(discovery)),
        loads_(loads),
        examiner_(network_, request_.examines) {
    if (network_->encoder) request_.context = network_->context;  // It has no use for more, and cannot do with less.
    request_.device.may_overfill = request_.gpu_layers.has_value();
    for (const sfp_weight& weight : network_->graph.weights()) {
      for (const char* const* path : paths_in(weight)) {
        if (*path != nullptr && !stamps_.contains(*path)) stamps_[*path] = stamp_of(to_path(*path));
      }
    }
  }

  Pipeline place(const Control& control) override {
    require_same_files();
    request_.device.cancel = control.cancel;
    reported_ = 0;
    DeviceSearch search(resolved_order(control), *discovery_, control.events);
    for (;;) {
      const Verdict verdict = search.next();
      try {
        Pipeline pipeline =
            verdict.is_gpu() ? place_on_gpu(verdict, search, control) : place_on_cpu(verdict, search, control);
        limit_cache(pipeline);
        return pipeline;
      } catch (const DeviceFailure& failure) {
        search.reject(verdict.id, failure.code(), failure.what());
      }
    }
  }

  bool learn(const Pipeline& pipeline, const Mishap& mishap) override {
    const Verdict& gpu = pipeline.leader().verdict;
    const DeviceFailure& failure = mishap.failure;
    const Footprint& footprint = pipeline.plan().gpu;
    const bool strict = request_.device.strict;
    Restraint& restraint = restraints_[gpu.id];
    if (failure.code() == "out_of_memory" || failure.code() == "slowed") {
      if (strict) return false;
      // The next plan has room for twice the tokens, so that this does not come again with the next page.
      const uint64_t held = std::min(footprint.bytes(mishap.tokens), restraint.bytes.value_or(UINT64_MAX));
      restraint.bytes = held - (held / (failure.code() == "slowed" ? 4 : 16));
      restraint.why = failure.what();
      request_.context = std::max({request_.context, 2 * uint64_t{mishap.tokens}, uint64_t{SFP_PAGE_TOKENS}});
    } else if (!strict && failure.code() == "lost" && mishap.rows > kLeastRows) {
      // A watchdog takes a long step for a hang.
      restraint.max_rows = mishap.rows > 4 * kLeastRows ? 4 * kLeastRows : kLeastRows;
    } else if (!strict && failure.code() == "not_finite" && (gpu.info.features & kFastFeatures) != 0) {
      restraint.features_off = kFastFeatures;  // Halves overflow where floats do not.
    } else {
      if (!strict) restraint.ban = failure;
      examiner_.blame(gpu, request_.device, failure, true);
    }
    return !strict;
  }

  [[nodiscard]] bool may_relieve(const Pipeline& pipeline) const override {
    return pipeline.leader().verdict.info.kind == SFP_DEVICE_DISCRETE && !request_.device.strict &&
           !request_.gpu_layers;
  }

  [[nodiscard]] const std::vector<Contestant>& ranking() const { return ranking_; }

 private:
  static constexpr uint32_t kLeastRows = 16;

  [[nodiscard]] uint32_t layers() const { return static_cast<uint32_t>(network_->layer_starts.size() - 1); }

  void require_same_files() const {
    for (const auto& [path, stamp] : stamps_) {
      if (stamp_of(to_path(path)) == stamp) continue;
      fail(SF_ERROR_IO, "{} has changed or gone since the model was loaded, so its weights cannot be read again", path);
    }
  }

  // The request, with the outcome of a contest in the place of "auto".
  DeviceRequest resolved_order(const Control& control) {
    DeviceRequest request = request_.device;
    if (request_.gpu_layers == 0U) {
      if (names_gpu(request)) {
        control.events.emit(
            {EventKind::kNote, "no_gpu_layers", "no GPU is used, since the number of GPU layers is set to 0"});
      }
      return without_gpus(request);
    }
    if ((request_.gpu_layers || request.gpu_memory > 0) && !admits_gpus(request)) {
      control.events.emit({EventKind::kNote, "gpu_options_unused",
                           "the GPU options have no effect, since the device order names no GPU"});
    }
    const std::vector<std::string> names = names_in(request);
    request.order.clear();
    for (const std::string& name : names) {
      if (name != "auto") {
        request.order += name + ',';
        continue;
      }
      const auto plan_for = [this](const Verdict& gpu) {
        return Fitting(*network_, request_, restraints_[gpu.id]).estimate(gpu);
      };
      ranking_ = Contest{*network_, request_.device, *discovery_, examiner_, plan_for}.hold(control);
      if (request_.gpu_layers && ranking_.size() > 1 && ranking_.front().id == "cpu") {
        control.events.emit(
            {EventKind::kNote, "gpu_options_unused",
             "the number of GPU layers has no effect, since the CPU is faster; name the GPU to use it"});
      }
      for (const Contestant& contestant : ranking_) {
        request.order += contestant.id + ',';
        if (contestant.id == "cpu" || request.strict) break;
      }
    }
    return request;
  }

  [[nodiscard]] std::string contest_reason(std::string_view id) const {
    const auto found = std::ranges::find(ranking_, id, &Contestant::id);
    return found == ranking_.end() ? "" : found->reason;
  }

  Pipeline place_on_cpu(const Verdict& verdict, DeviceSearch& search, const Control& control) {
    Choice choice;
    try {
      choice = start_device(verdict, request_.device);
    } catch (const Error& error) {
      throw gpu_failure(error, "start_failed");
    }
    if (const std::optional<std::string> objection = choice.device->objection_to(network_->graph)) {
      throw DeviceFailure(SF_ERROR_UNSUPPORTED, "unsupported_op", *objection);
    }
    search.accept(choice, contest_reason(family_of(verdict.id)));
    Pipeline pipeline(plan_for_cpu(*network_));
    load_on_cpu(pipeline, std::move(choice), control);
    return pipeline;
  }

  // False if it is to be tried without its fast variants.
  bool passes_as_it_is(Pipeline& pipeline, const Control& control) {
    const Verdict& gpu = pipeline.leader().verdict;
    Restraint& restraint = restraints_[gpu.id];
    try {
      examiner_.check_programs(pipeline, request_.device, restraint, control);
      return true;
    } catch (const DeviceFailure& failure) {
      const bool is_wrong = failure.code() == "wrong_results" || failure.code() == "not_finite";
      if (!is_wrong || (gpu.info.features & kFastFeatures) == 0) throw;
      restraint.features_off = gpu.info.features & kFastFeatures;
      restraint.program_fault = failure.what();
      return false;
    }
  }

  Pipeline place_on_gpu(const Verdict& gpu, DeviceSearch& search, const Control& control) {
    for (;;) {
      if (std::optional<Pipeline> pipeline = try_on_gpu(gpu, search, control)) return std::move(*pipeline);
    }
  }

  std::optional<Pipeline> try_on_gpu(const Verdict& gpu, DeviceSearch& search, const Control& control) {
    const Restraint restraint = restraints_[gpu.id];
    if (restraint.ban) throw DeviceFailure(*restraint.ban);
    Fitting fitting(*network_, request_, restraint);
    // A GPU that is too small is not worth checking.
    if (!fitting.estimate(gpu).uses(Side::kGpu)) {
      throw DeviceFailure(SF_ERROR_OUT_OF_MEMORY, "out_of_memory", "not one layer fits: " + fitting.shortage());
    }
    // The examiner has blamed the GPU for what it throws.
    bool is_blamed = false;
    const auto start = [&] {
      is_blamed = true;
      Choice choice = examiner_.admit(gpu, request_.device, restraint.features_off, discovery_->background(), control);
      is_blamed = false;
      return choice;
    };
    const auto on_gpu = [&](const auto& action) {
      try {
        return action();
      } catch (const Error& error) {
        const DeviceFailure failure = gpu_failure(error, "load_failed");
        if (!is_blamed) examiner_.blame(gpu, request_.device, failure);
        throw DeviceFailure(failure);
      }
    };
    std::function<void(uint64_t)> on_weight;
    if (loads_) on_weight = [&](uint64_t bytes) { report(bytes, control); };
    Pipeline pipeline = on_gpu([&] { return fitting.fit(start, on_weight, control.events); });

    // Its events wait until the GPU has passed.
    std::vector<Event> host_events;
    if (pipeline.plan().uses(Side::kCpu)) {
      load_on_cpu(pipeline, choose_device(without_gpus(request_.device), Graph(), Events::into(host_events)), control);
    }
    if (loads_ && !on_gpu([&] { return passes_as_it_is(pipeline, control); })) return std::nullopt;
    pipeline.choice(Side::kGpu).device->ignore_cancel();

    search.accept(pipeline.choice(Side::kGpu), contest_reason(gpu.id));
    announce_shortfalls(pipeline.plan(), gpu.id, fitting.shortage(), control.events);
    announce(pipeline, Side::kGpu, fitting.context(), control.events);
    for (const Event& event : host_events) control.events.emit(event);
    if (pipeline.plan().uses(Side::kCpu)) announce(pipeline, Side::kCpu, fitting.context(), control.events);
    return pipeline;
  }

  void announce_shortfalls(const Plan& plan, const std::string& gpu, const std::string& shortage,
                           const Events& events) const {
    if (plan.short_of_memory) {
      events.emit({EventKind::kFallback, "split",
                   formatted("{} of {} layers run on it, and the CPU takes {}: {}", plan.gpu_layers, layers(),
                             share_text(plan, Side::kCpu, layers()), shortage),
                   gpu});
    }
    for (const Detour& detour : plan.detours) {
      if (detour.route == Route::kCpu) {
        events.emit({EventKind::kFallback, "op_on_cpu", detour_text(detour) + "; the CPU runs that", gpu});
      } else {
        events.emit({EventKind::kNote, "op_decomposed", detour_text(detour) + "; it runs that in parts", gpu});
      }
    }
  }

  void announce(const Pipeline& pipeline, Side side, uint64_t context, const Events& events) const {
    const Plan& plan = pipeline.plan();
    const std::string steps = plan.max_rows < kMaxRows ? formatted(", in steps of up to {} tokens", plan.max_rows) : "";
    events.emit(
        {EventKind::kPlaced, side == Side::kGpu ? "gpu_share" : "cpu_share",
         formatted("{}: {}{}", share_text(plan, side, layers()), footprint_text(plan.footprint(side), context), steps),
         pipeline.choice(side).verdict.id});
  }

  void load_on_cpu(Pipeline& pipeline, Choice choice, const Control& control) {
    const uint64_t needed = bytes_to_start(pipeline.plan().cpu);
    uint64_t& available = choice.verdict.info.free_bytes;
    const bool is_capped = request_.device.memory > 0 && request_.device.memory < available;
    if (is_capped) available = request_.device.memory;
    if (loads_ && needed > available) {
      fail(SF_ERROR_OUT_OF_MEMORY,
           "the model needs {} of memory, but only {} is {}; use a smaller or more quantised model",
           formatted_bytes(needed), formatted_bytes(available), is_capped ? "allowed" : "available");
    }
    pipeline.choice(Side::kCpu) = std::move(choice);
    if (!loads_) return;
    uint64_t loaded = pipeline.plan().gpu.weight_bytes;
    report(loaded, control);
    with_numa_policy(request_.device.numa,
                     [&] { pipeline.load(Side::kCpu, [&](uint64_t bytes) { report(loaded += bytes, control); }); });
  }

  // To what the user's cap on the host's memory leaves.
  void limit_cache(Pipeline& pipeline) const {
    const Plan& plan = pipeline.plan();
    const bool shares_memory = plan.uses(Side::kGpu) && pipeline.leader().verdict.info.kind != SFP_DEVICE_DISCRETE;
    const uint64_t taken =
        (plan.uses(Side::kCpu) ? bytes_to_start(plan.cpu) : 0) + (shares_memory ? plan.gpu.bytes(1) : 0);
    const uint64_t page = plan.cpu.cache_bytes(1) + (shares_memory ? plan.gpu.cache_bytes(1) : 0);
    const uint64_t cap = request_.device.memory;
    if (cap > 0 && page > 0) pipeline.limit_pages(1 + ((cap - std::min(cap, taken)) / page));
  }

  // Progress only rises, though a second try starts again and a tied embedding may be loaded on both devices.
  void report(uint64_t loaded, const Control& control) {
    reported_ = std::clamp(loaded, reported_, total_);
    control.report(reported_, total_);
    control.stop_if_cancelled();
  }

  std::shared_ptr<const Network> network_;
  PlacementRequest request_;
  std::shared_ptr<Discovery> discovery_;
  bool loads_;
  Examiner examiner_;
  std::map<std::string, std::string> stamps_;    // Of the model's files.
  std::map<std::string, Restraint> restraints_;  // By device.
  std::vector<Contestant> ranking_;
  uint64_t total_ = network_->graph.weight_bytes();
  uint64_t reported_ = 0;
};

}  // namespace

Placed place(std::shared_ptr<const Network> network, const PlacementRequest& request, const Control& control) {
  DeviceRequest cancellable = request.device;
  cancellable.cancel = control.cancel;
  // Whoever names a GPU may just have mended something.
  const auto listing = names_gpu(request.device) ? Discovery::Listing::kFresh : Discovery::Listing::kRemembered;
  auto placer =
      std::make_unique<Placer>(std::move(network), request, std::make_shared<Discovery>(cancellable, listing), true);
  Pipeline pipeline = placer->place(control);
  return {std::move(placer), std::move(pipeline)};
}

Pipeline preview_placement(std::shared_ptr<const Network> network, const PlacementRequest& request,
                           std::shared_ptr<Discovery> discovery, const Control& control,
                           std::vector<Contestant>& ranking) {
  Placer placer(std::move(network), request, std::move(discovery), false);
  Pipeline pipeline = placer.place(control);
  ranking = placer.ranking();
  return pipeline;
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
