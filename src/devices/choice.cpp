#include "devices/choice.h"

#include <algorithm>
#include <optional>

#include "base/path.h"

namespace surefoot {
namespace {

bool matches(std::string_view name, const KnownDevice& device) {
  return device.id == name || family_of(device.id) == (name == "auto" ? "cpu" : name);
}

// What a name such as "vulkan" or "vulkan:1" may mean, best first.
std::deque<Verdict> gpus_named(const std::string& name, std::vector<Verdict> found) {
  const std::string_view api = family_of(name);
  if (found.front().id == api) {
    found.front().id = name;
  } else if (name == api) {
    static_assert(SFP_DEVICE_DISCRETE < SFP_DEVICE_INTEGRATED && SFP_DEVICE_INTEGRATED < SFP_DEVICE_SOFTWARE);
    std::ranges::stable_sort(found, {}, [](const Verdict& gpu) { return gpu.info.kind; });
  } else if (const auto named = std::ranges::find(found, name, &Verdict::id); named != found.end()) {
    return {*named};
  } else {
    std::string listed;
    for (const Verdict& gpu : found) listed += formatted("{}{} ({})", listed.empty() ? "" : ", ", gpu.id, gpu.name);
    return {{.id = name, .code = "no_device", .reason = "there is no such device, only " + listed}};
  }
  return {found.begin(), found.end()};
}

// A driver's order can change from one start to the next, as with Mesa's DRI_PRIME.
uint32_t index_among(const std::vector<sfp_device_info>& devices, const Verdict& gpu) {
  const auto is_it = [&](const sfp_device_info& info) {
    return info.name == gpu.name && std::string_view(info.card) == gpu.info.card;
  };
  if (gpu.index < devices.size() && is_it(devices[gpu.index])) return gpu.index;
  auto found = std::ranges::find_if(devices, is_it);
  if (found == devices.end() && lasting_card_name(gpu.info).empty()) {
    if (gpu.index < devices.size() && devices[gpu.index].name == gpu.name) return gpu.index;
    found = std::ranges::find_if(devices, [&](const sfp_device_info& info) { return info.name == gpu.name; });
  }
  if (found == devices.end()) throw DeviceFailure(SF_ERROR_DEVICE, "no_device", "its driver no longer lists it");
  return static_cast<uint32_t>(found - devices.begin());
}

std::string traits_of(const Choice& choice) {
  const Verdict& verdict = choice.verdict;
  if (!verdict.is_gpu()) return formatted("threads: {} ({})", choice.threads.threads, choice.threads.reason);
  std::string features;
  for (const std::string_view name : feature_names(verdict.info.features)) features += formatted(" {}", name);
  return formatted("{} ({}, {} free); driver: {}; features:{}", verdict.name, kind_name(verdict.info.kind),
                   formatted_bytes(verdict.info.free_bytes), verdict.info.driver,
                   features.empty() ? " none" : features);
}

}  // namespace

Choice start_device(Verdict verdict, const DeviceRequest& request, uint32_t features_off) {
  const std::shared_ptr<Backend> backend = verdict.connect(request.cancel);
  if (verdict.is_gpu()) {
    const std::vector<sfp_device_info> devices = backend->devices();
    verdict.index = index_among(devices, verdict);
    verdict.is_remembered = false;
    features_off |= disabled_features();
    verdict.info = devices[verdict.index];
    verdict.info.features &= ~features_off;
  }
  Choice choice{std::move(verdict), threads_for(request)};
  const sfp_device_info& info = choice.verdict.info;
  const std::string folder = to_utf8(request.cache);
  // Most drivers grant more than a card has, and then page it over the bus, which is slower than the CPU.
  const bool holds_back = info.kind == SFP_DEVICE_DISCRETE && request.gpu_memory == 0 && !request.may_overfill;
  const sfp_device_options options{
      .threads = static_cast<uint32_t>(choice.threads.threads),
      .features_off = features_off,
      .memory_limit = holds_back ? std::max<uint64_t>(info.free_bytes, 1) : request.gpu_memory,
      .cache_folder = folder.c_str(),
      .places_by_node = request.numa.kind == NumaPolicy::kAuto ? 1U : 0U};
  with_numa_policy(choice.verdict.is_gpu() ? NumaPolicy() : request.numa,
                   [&] { choice.device = backend->open(choice.verdict.index, options); });
  return choice;
}

DeviceSearch::DeviceSearch(DeviceRequest request, Discovery& discovery, Events events)
    : request_(std::move(request)), discovery_(discovery), events_(events) {
  const std::vector<std::string> names = names_in(request_);
  names_.assign(names.begin(), names.end());
  if (!request_.strict) names_.emplace_back("cpu");
}

Verdict DeviceSearch::next() {
  for (;;) {
    while (tiers_.empty() && gpus_.empty()) look_up_next_name();
    Verdict verdict;
    if (gpus_.empty()) {
      verdict = probe(*tiers_.front(), request_.module_folder);
      tiers_.pop_front();
    } else {
      verdict = std::move(gpus_.front());
      gpus_.pop_front();
    }
    if (!tried_.insert(verdict.id).second) continue;

    if (verdict.is_usable()) return verdict;
    if (name_ != verdict.id && verdict.code == "missing_instructions") {
      // That "cpu" passes over a tier that the processor lacks is the normal course, not a fallback.
      events_.emit({EventKind::kRejected, verdict.code, verdict.reason, verdict.id});
    } else {
      reject(verdict.id, verdict.code, verdict.reason);
    }
  }
}

void DeviceSearch::reject(const std::string& id, const std::string& code, const std::string& reason) {
  events_.emit({EventKind::kRejected, code, reason, id});
  setbacks_ += formatted("{}{}: {}", setbacks_.empty() ? "" : "; ", id, reason);
  if (!request_.strict) return;
  tiers_.clear();
  gpus_.clear();
}

void DeviceSearch::accept(Choice& choice, const std::string& why) {
  Verdict& verdict = choice.verdict;
  if (!setbacks_.empty()) {
    events_.emit({EventKind::kFallback, "preferred_device_unusable",
                  formatted("using {} instead of {}", verdict.id, setbacks_), verdict.id});
  }
  verdict.reason = !why.empty()          ? why
                   : name_ == verdict.id ? "it was asked for by name"
                   : verdict.is_gpu()    ? formatted("{} was asked for, and has no better device to offer", name_)
                                         : "it is the fastest tier that this machine can run";
  events_.emit({EventKind::kChosen, why.empty() && (name_ == verdict.id || verdict.is_gpu()) ? "requested" : "fastest",
                formatted("{}; {}", verdict.reason, traits_of(choice)), verdict.id});
}

void DeviceSearch::look_up_next_name() {
  if (names_.empty()) {
    fail(SF_ERROR_DEVICE, "no {}device can be used: {}", request_.strict ? "requested " : "", setbacks_);
  }
  name_ = std::move(names_.front());
  names_.pop_front();
  if (is_gpu_name(name_)) gpus_ = gpus_named(name_, discovery_.gpus(family_of(name_), events_));
  for (const KnownDevice& known : known_devices()) {
    if (matches(name_, known)) tiers_.push_back(&known);
  }
}

Choice choose_device(const DeviceRequest& request, const Graph& graph, const Events& events) {
  Discovery discovery(request, Discovery::Listing::kFresh);
  DeviceSearch search(request, discovery, events);
  for (;;) {
    const Verdict verdict = search.next();
    try {
      Choice choice = start_device(verdict, request);
      if (const std::optional<std::string> objection = choice.device->objection_to(graph)) {
        throw DeviceFailure(SF_ERROR_UNSUPPORTED, "unsupported_op", *objection);
      }
      search.accept(choice);
      return choice;
    } catch (const Error& error) {
      search.reject(verdict.id, gpu_failure(error, "start_failed").code(), error.what());
    }
  }
}

}  // namespace surefoot
