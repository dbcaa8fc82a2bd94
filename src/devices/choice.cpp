#include "devices/choice.h"

#include <algorithm>
#include <array>
#include <optional>
#include <set>
#include <sstream>

#include "base/environment.h"
#include "base/error.h"

namespace surefoot {
namespace {

constexpr int kMaxThreads = 1024;

std::string_view family_of(std::string_view name) { return name.substr(0, name.find(':')); }

bool matches(std::string_view name, const KnownDevice& device) {
  return device.id == name || family_of(device.id) == (name == "auto" ? "cpu" : name);
}

bool names_a_gpu(std::string_view name) {
  constexpr std::array<std::string_view, 3> kApis = {"cuda", "vulkan", "d3d12"};
  const std::string_view index = name.substr(family_of(name).size());
  return std::ranges::find(kApis, family_of(name)) != kApis.end() &&
         (index.empty() || (index.size() > 1 && index.find_first_not_of("0123456789", 1) == std::string_view::npos));
}

std::vector<std::string> names_in(const DeviceRequest& request) {
  std::string order = request.order.empty() ? environment_variable("SUREFOOT_DEVICE") : request.order;
  for (char& c : order) c = c == ',' ? ' ' : static_cast<char>(c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);

  std::vector<std::string> names;
  std::istringstream words(order);
  for (std::string name; words >> name; names.push_back(name)) {
    if (names_a_gpu(name) || std::ranges::any_of(known_devices(), [&](auto& known) { return matches(name, known); })) {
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

// Tries devices in turn, and remembers why each failed.
class Search {
 public:
  Search(const DeviceRequest& request, const Graph& graph, const Events& events)
      : request_(request), graph_(graph), events_(events), threads_(threads_for(request)) {}

  std::optional<Choice> attempt(const std::string& name) {
    if (names_a_gpu(name)) {
      reject({.id = name, .code = "no_backend", .reason = formatted("this build has no {} back end", family_of(name))});
      return std::nullopt;
    }
    for (const KnownDevice& known : known_devices()) {
      if (!matches(name, known) || !tried_.insert(known.id).second) continue;
      Verdict verdict = probe(known, request_.module_folder);
      if (std::unique_ptr<Device> device = open(verdict)) return Choice{verdict, threads_, std::move(device)};
      // That "cpu" passes over a tier that the processor lacks is the normal course, not a fallback.
      const bool expected = name != known.id && verdict.code == "missing_instructions";
      reject(verdict, expected);
      if (!expected && request_.strict) break;
    }
    return std::nullopt;
  }

  // The rejections that the user would not expect.
  [[nodiscard]] const std::string& setbacks() const { return setbacks_; }

 private:
  std::unique_ptr<Device> open(Verdict& verdict) const {
    if (!verdict.backend) return nullptr;
    try {
      const sfp_device_options options{.threads = static_cast<uint32_t>(threads_.threads)};
      auto device = std::make_unique<Device>(verdict.backend, 0, options);
      const std::optional<std::string> objection = device->objection_to(graph_);
      if (!objection) return device;
      verdict.code = "unsupported_op";
      verdict.reason = *objection;
    } catch (const Error& error) {
      verdict.code = "start_failed";
      verdict.reason = error.what();
    }
    return nullptr;
  }

  void reject(const Verdict& verdict, bool expected = false) {
    events_.emit({EventKind::kRejected, verdict.code, verdict.reason, verdict.id});
    if (!expected) setbacks_ += formatted("{}{}: {}", setbacks_.empty() ? "" : "; ", verdict.id, verdict.reason);
  }

  const DeviceRequest& request_;
  const Graph& graph_;
  const Events& events_;
  ThreadBudget threads_;
  std::set<std::string_view> tried_;
  std::string setbacks_;
};

}  // namespace

void validate(const DeviceRequest& request) {
  names_in(request);
  if (request.threads < 0 || request.threads > kMaxThreads) {
    fail(SF_ERROR_ARGUMENT, "the thread count must be from 0 to {}, not {}", kMaxThreads, request.threads);
  }
}

ThreadBudget threads_for(const DeviceRequest& request) {
  return request.threads > 0 ? ThreadBudget{request.threads, "as asked"} : thread_budget();
}

Choice choose_device(const DeviceRequest& request, const Graph& graph, const Events& events) {
  std::vector<std::string> names = names_in(request);
  if (!request.strict) names.emplace_back("cpu");

  Search search(request, graph, events);
  for (const std::string& name : names) {
    std::optional<Choice> choice = search.attempt(name);
    if (!choice) continue;
    Verdict& verdict = choice->verdict;
    if (!search.setbacks().empty()) {
      events.emit({EventKind::kFallback, "preferred_device_unusable",
                   formatted("using {} instead of {}", verdict.id, search.setbacks()), verdict.id});
    }
    const bool named = name == verdict.id;
    verdict.reason = named ? "it was asked for by name" : "it is the fastest tier that this machine can run";
    events.emit({EventKind::kChosen, named ? "requested" : "fastest",
                 formatted("{}; threads: {} ({})", verdict.reason, choice->threads.threads, choice->threads.reason),
                 verdict.id});
    return std::move(*choice);
  }
  fail(SF_ERROR_DEVICE, "no {}device can be used: {}", request.strict ? "requested " : "", search.setbacks());
}

}  // namespace surefoot
