#include "selection/contest.h"

#include <algorithm>
#include <limits>

namespace surefoot {
namespace {

// The turn of a conversation that devices are compared on. A window of speech has its frames for a prompt.
constexpr double kPromptTokens = 256;
constexpr double kReplyTokens = 128;
// A GPU takes longer to load and has more ways to fail, so a near tie goes to the CPU.
constexpr double kGpuHandicap = 1.1;

double turn_seconds(const Contestant& contestant, const Network& network) {
  if (!contestant.speed || contestant.speed->prefill == 0) return std::numeric_limits<double>::infinity();
  return (contestant.gpu_layers > 0 ? kGpuHandicap : 1) *
         (((network.encoder ? network.encoder->frames : kPromptTokens) / contestant.speed->prefill) +
          (kReplyTokens / contestant.speed->decode));
}

std::string speed_text(const Speed& speed) {
  const auto number = [](double value) {
    return value < 100 ? formatted("{:.1f}", value) : formatted("{:.0f}", value);
  };
  const std::string decode = formatted("{} tokens/s in decode", number(speed.decode));
  return speed.prefill == 0 ? decode : formatted("{} and {} in prefill", decode, number(speed.prefill));
}

// Each side takes its part of the time.
Speed speed_of_split(const Network& network, const Plan& plan, const Speed& gpu, const Speed& cpu) {
  if (!plan.uses(Side::kCpu) || gpu.prefill == 0) return gpu;
  const auto all_layers = static_cast<double>(network.layer_starts.size() - 1);
  const double first_layers = network.encoder ? network.encoder->layers : all_layers;
  const double layers = std::min(plan.gpu_layers / first_layers, 1.0);
  double bytes = static_cast<double>(plan.gpu.weight_bytes) / static_cast<double>(network.graph.weight_bytes());
  if (network.encoder) bytes = std::max(plan.gpu_layers - first_layers, 0.0) / (all_layers - first_layers + 1);
  if (plan.gpu_output) bytes = 1;
  return {1 / ((layers / gpu.prefill) + ((1 - layers) / cpu.prefill)),
          1 / ((bytes / gpu.decode) + ((1 - bytes) / cpu.decode))};
}

// Direct3D has only the base kernels, and takes long to compile them.
const Verdict* better_way_to(const Verdict& gpu, const std::vector<Verdict>& winners) {
  const std::string_view card = gpu.info.card;
  if (family_of(gpu.id) != "d3d12" || card.empty()) return nullptr;
  const auto found = std::ranges::find_if(winners, [&](const Verdict& other) { return other.info.card == card; });
  return found == winners.end() ? nullptr : &*found;
}

Verdict fastest_tier(const DeviceRequest& request) {
  Verdict tier;
  for (const KnownDevice& known : known_devices()) {
    if (!tier.is_usable() && family_of(known.id) == "cpu") tier = probe(known, request.module_folder);
  }
  return tier;
}

}  // namespace

std::vector<Contestant> Contest::hold(const Control& control) const {
  std::string setbacks;
  const auto reject = [&](const std::string& id, const std::string& code, const std::string& reason) {
    control.events.emit({EventKind::kRejected, code, reason, id});
    constexpr std::array kNoTrouble = {"no_driver", "no_hardware", "no_device", "software_device", "unsuitable"};
    if (std::ranges::count(kNoTrouble, code) > 0) return;
    setbacks += formatted("{}{}: {}", setbacks.empty() ? "" : "; ", id, reason);
  };

  Contestant cpu{"cpu"};
  std::vector<Contestant> ranking;
  std::vector<Verdict> winners;  // Over the CPU.
  std::vector<Verdict> gpus = discovery.all_gpus(control.events);
  std::ranges::stable_sort(gpus, {}, [](const Verdict& gpu) { return gpu.info.kind; });
  for (const Verdict& gpu : gpus) {
    if (!gpu.is_usable()) {
      reject(gpu.id, gpu.code, gpu.reason);
      continue;
    }
    if (gpu.info.kind == SFP_DEVICE_SOFTWARE) {
      reject(gpu.id, "software_device", kSoftwareReason);
      continue;
    }
    if (const Verdict* better = better_way_to(gpu, winners)) {
      control.events.emit(
          {EventKind::kRejected, "slower",
           formatted("it is the same card as {}, which has faster kernels, so it was not timed", better->id), gpu.id});
      continue;
    }
    const Plan plan = plan_for(gpu);
    if (!plan.uses(Side::kGpu)) {
      reject(gpu.id, "out_of_memory",
             formatted("not one layer fits in its memory, of which {} is free", formatted_bytes(gpu.info.free_bytes)));
      continue;
    }
    if (const Verdict tier = fastest_tier(request); !cpu.speed && tier.is_usable()) {
      cpu.speed = examiner.speed_of(tier, request, 0, discovery.background(), control);
    }
    try {
      const double least_decode = cpu.speed ? cpu.speed->decode / 4 : 0;
      std::optional<Speed> speed = examiner.speed_of(gpu, request, least_decode, discovery.background(), control);
      if (speed && cpu.speed) speed = speed_of_split(network, plan, *speed, *cpu.speed);
      ranking.push_back({gpu.id, speed, plan.gpu_layers});
      if (speed && turn_seconds(ranking.back(), network) < turn_seconds(cpu, network)) winners.push_back(gpu);
    } catch (const DeviceFailure& failure) {
      reject(gpu.id, failure.code(), failure.what());
    }
  }

  // A GPU that has not been timed is taken to be faster than the CPU.
  ranking.push_back(cpu);
  const auto is_timed = [](const Contestant& each) { return each.speed.has_value(); };
  if (std::ranges::all_of(ranking, is_timed)) {
    std::ranges::stable_sort(ranking, {}, [&](const Contestant& each) { return turn_seconds(each, network); });
  }
  const auto on_cpu = std::ranges::find(ranking, cpu.id, &Contestant::id);
  for (auto each = ranking.begin(); each != ranking.end(); ++each) {
    if (each > on_cpu) {
      control.events.emit({EventKind::kRejected, "slower",
                           formatted("it gains nothing on this model: it would give {}, and the CPU gives {}",
                                     speed_text(*each->speed), speed_text(*cpu.speed)),
                           each->id});
    } else if (each != on_cpu && !(each->speed && cpu.speed)) {
      each->reason = "it is likely to be the fastest, though it has not been timed on this model";
    } else if (each != on_cpu) {
      each->reason = formatted("it is the fastest on this model, at {}, where the CPU gives {}",
                               speed_text(*each->speed), speed_text(*cpu.speed));
    } else if (ranking.size() > 1) {
      each->reason = "no GPU that is left is faster on this model";
    }
  }
  if (!setbacks.empty()) {
    if (request.strict) fail(SF_ERROR_DEVICE, "a GPU cannot be used, and strictness allows no fallback: {}", setbacks);
    control.events.emit({EventKind::kFallback, "gpu_unusable", "going on without " + setbacks});
  }
  return ranking;
}

}  // namespace surefoot
