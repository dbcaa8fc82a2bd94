#include "devices/choice.h"

#include <algorithm>
#include <array>
#include <optional>

#include "base/environment.h"
#include "base/error.h"
#include "devices/gpu_settings.h"

namespace surefoot {
namespace {

constexpr int kMaxThreads = 1024;

std::string_view family_of(std::string_view name) { return name.substr(0, name.find(':')); }

bool matches(std::string_view name, const KnownDevice& device) {
  return device.id == name || family_of(device.id) == (name == "auto" ? "cpu" : name);
}

bool is_gpu_name(std::string_view name) {
  constexpr std::array<std::string_view, 3> kApis = {"cuda", "vulkan", "d3d12"};
  const std::string_view index = name.substr(family_of(name).size());
  return std::ranges::find(kApis, family_of(name)) != kApis.end() &&
         (index.empty() || (index.size() > 1 && index.find_first_not_of("0123456789", 1) == std::string_view::npos));
}

std::vector<std::string> names_in(const DeviceRequest& request) {
  std::vector<std::string> names =
      listed_words(request.order.empty() ? environment_variable("SUREFOOT_DEVICE") : request.order);
  for (const std::string& name : names) {
    if (is_gpu_name(name) || std::ranges::any_of(known_devices(), [&](auto& known) { return matches(name, known); })) {
      continue;
    }
    std::string choices = "auto, cuda[:N], vulkan[:N], d3d12[:N], cpu";
    for (const KnownDevice& known : known_devices()) choices += formatted(", {}", known.id);
    fail(SF_ERROR_ARGUMENT, "unknown device \"{}\"{}; the names are {}", name,
         request.order.empty() ? " in SUREFOOT_DEVICE" : "", choices);
  }
  if (names.empty()) names.emplace_back("auto");
  return names;
}

// What a name such as "vulkan" or "vulkan:1" may mean, best first.
std::deque<Verdict> gpus_named(const std::string& name, const std::filesystem::path& folder) {
  const std::string_view api = family_of(name);
  std::vector<Verdict> found = probe_gpus(api, folder);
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

void validate(const DeviceRequest& request) {
  if (names_gpu(request)) disabled_features();
  if (request.threads < 0 || request.threads > kMaxThreads) {
    fail(SF_ERROR_ARGUMENT, "the thread count must be from 0 to {}, not {}", kMaxThreads, request.threads);
  }
}

ThreadBudget threads_for(const DeviceRequest& request) {
  return request.threads > 0 ? ThreadBudget{request.threads, "as asked"} : thread_budget();
}

std::string first_name_in(const DeviceRequest& request) { return names_in(request).front(); }

bool names_gpu(const DeviceRequest& request) { return std::ranges::any_of(names_in(request), is_gpu_name); }

bool admits_gpus(const DeviceRequest& request) {
  return std::ranges::any_of(names_in(request),
                             [](const std::string& name) { return name == "auto" || is_gpu_name(name); });
}

DeviceRequest without_gpus(DeviceRequest request) {
  std::string order;
  for (const std::string& name : names_in(request)) {
    if (!is_gpu_name(name)) order += name + ',';
  }
  request.order = order.empty() ? "cpu" : order;
  return request;
}

std::unique_ptr<Device> start_device(const Verdict& verdict, const DeviceRequest& request) {
  const std::string folder = cache_folder();
  // Most drivers grant more than a card has, and then page it over the bus, which is slower than the CPU.
  const bool holds_back = verdict.info.kind == SFP_DEVICE_DISCRETE && request.gpu_memory == 0 && !request.may_overfill;
  const sfp_device_options options{
      .threads = static_cast<uint32_t>(threads_for(request).threads),
      .features_off = verdict.is_gpu() ? disabled_features() : 0,
      .memory_limit = holds_back ? std::max<uint64_t>(verdict.info.free_bytes, 1) : request.gpu_memory,
      .cache_folder = folder.c_str()};
  return std::make_unique<Device>(verdict.backend, verdict.index, options);
}

DeviceSearch::DeviceSearch(DeviceRequest request, Events events) : request_(std::move(request)), events_(events) {
  const std::vector<std::string> names = names_in(request_);
  names_.assign(names.begin(), names.end());
  if (!request_.strict) names_.emplace_back("cpu");
}

Choice DeviceSearch::next() {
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

    if (verdict.backend) {
      try {
        return {verdict, threads_for(request_), start_device(verdict, request_)};
      } catch (const Error& error) {
        reject(verdict.id, error.status() == SF_ERROR_OUT_OF_MEMORY ? "out_of_memory" : "start_failed", error.what());
      }
    } else if (name_ != verdict.id && verdict.code == "missing_instructions") {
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

void DeviceSearch::accept(Choice& choice) {
  Verdict& verdict = choice.verdict;
  if (!setbacks_.empty()) {
    events_.emit({EventKind::kFallback, "preferred_device_unusable",
                  formatted("using {} instead of {}", verdict.id, setbacks_), verdict.id});
  }
  verdict.reason = name_ == verdict.id ? "it was asked for by name"
                   : verdict.is_gpu()  ? formatted("{} was asked for, and has no better device to offer", name_)
                                       : "it is the fastest tier that this machine can run";
  events_.emit({EventKind::kChosen, name_ == verdict.id || verdict.is_gpu() ? "requested" : "fastest",
                formatted("{}; {}", verdict.reason, traits_of(choice)), verdict.id});
}

void DeviceSearch::look_up_next_name() {
  if (names_.empty()) {
    fail(SF_ERROR_DEVICE, "no {}device can be used: {}", request_.strict ? "requested " : "", setbacks_);
  }
  name_ = std::move(names_.front());
  names_.pop_front();
  if (is_gpu_name(name_)) gpus_ = gpus_named(name_, request_.module_folder);
  for (const KnownDevice& known : known_devices()) {
    if (matches(name_, known)) tiers_.push_back(&known);
  }
}

Choice choose_device(const DeviceRequest& request, const Graph& graph, const Events& events) {
  DeviceSearch search(request, events);
  for (;;) {
    Choice choice = search.next();
    if (const std::optional<std::string> objection = choice.device->objection_to(graph)) {
      search.reject(choice.verdict.id, "unsupported_op", *objection);
      continue;
    }
    search.accept(choice);
    return choice;
  }
}

}  // namespace surefoot
