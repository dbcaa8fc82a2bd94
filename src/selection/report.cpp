#include "selection/report.h"

#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>

#include "base/file.h"
#include "base/file_system.h"
#include "devices/record.h"

namespace surefoot {
namespace {

using Json = nlohmann::ordered_json;

bool is_wanted(const Verdict& gpu, const DeviceRequest& request) {
  return gpu.is_usable() && std::ranges::any_of(names_in(request), [&](const std::string& name) {
           return name == gpu.id || name == family_of(gpu.id) ||
                  (name == "auto" && gpu.info.kind != SFP_DEVICE_SOFTWARE);
         });
}

Json entry_for(const Verdict& verdict, const std::vector<Verdict>& all, const std::vector<Contestant>& ranking) {
  Json entry = {{"id", verdict.id},
                {"name", verdict.name},
                {"usable", verdict.is_usable()},
                {"code", verdict.code},
                {"reason", verdict.reason}};
  const auto first_tier =
      std::ranges::find_if(all, [](const Verdict& each) { return each.is_usable() && !each.is_gpu(); });
  const std::string contestant = first_tier != all.end() && first_tier->id == verdict.id ? "cpu" : verdict.id;
  if (const auto timed = std::ranges::find(ranking, contestant, &Contestant::id);
      timed != ranking.end() && timed->speed) {
    entry["prefill_tps"] = timed->speed->prefill > 0 ? Json(timed->speed->prefill) : Json();
    entry["decode_tps"] = timed->speed->decode;
  }
  if (!verdict.is_gpu()) return entry;
  const sfp_device_info& info = verdict.info;
  const std::string card = info.card;
  const Verdict& first =
      *std::ranges::find_if(all, [&](const Verdict& each) { return each.is_gpu() && each.info.card == card; });
  entry.update({{"kind", kind_name(info.kind)},
                {"vendor", vendor_name(info.vendor)},
                {"driver", std::string(info.driver)},
                {"same_card_as", card.empty() || first.id == verdict.id ? Json() : Json(first.id)},
                {"features", feature_names(info.features)},
                {"subgroup_size", info.subgroup_size},
                {"free_bytes", info.free_bytes},
                {"total_bytes", info.total_bytes}});
  return entry;
}

// Adds to each device why it was chosen or passed over.
void explain(std::vector<Verdict>& verdicts, const Verdict& chosen, const std::vector<Event>& events) {
  for (Verdict& verdict : verdicts) {
    if (verdict.id == chosen.id) verdict = chosen;
    for (const Event& event : events) {
      if (event.kind != EventKind::kRejected || event.device != verdict.id) continue;
      verdict.code = event.code;
      verdict.reason = event.reason;
      if (event.code != "slower" && event.code != "software_device") verdict.connect = nullptr;
    }
    if (!verdict.reason.empty()) continue;
    verdict.reason = verdict.id == "reference" || chosen.id.empty() ? "it was not asked for"
                                                                    : formatted("{} comes before it", chosen.id);
  }
}

// With no model there is no speed to go by, so "auto" takes the GPUs by their kind.
Verdict likeliest_device(DeviceRequest request, Discovery& discovery, const Events& events) {
  std::string order;
  std::string guess;
  for (const std::string& name : names_in(request)) {
    std::vector<Verdict> gpus = name == "auto" ? discovery.all_gpus(events) : std::vector<Verdict>();
    std::ranges::stable_sort(gpus, {}, [](const Verdict& gpu) { return gpu.info.kind; });
    for (const Verdict& gpu : gpus) {
      if (is_wanted(gpu, request) && GpuRecord(gpu, request.cache).tell(events)) guess += gpu.id + ',';
      if (gpu.is_usable() && !is_wanted(gpu, request))
        events.emit({EventKind::kRejected, "software_device", kSoftwareReason, gpu.id});
    }
    order += (name == "auto" ? guess : "") + name + ',';
  }
  request.order = order;
  DeviceSearch search(request, discovery, events);
  Choice choice{search.next(), threads_for(request)};
  const bool is_guess = guess.find(choice.verdict.id + ',') != std::string::npos;
  search.accept(choice, is_guess ? "it is likely to be the fastest; each model is checked and timed on it first" : "");
  return choice.verdict;
}

bool is_writable(const std::filesystem::path& folder) {
  const bool written = !folder.empty() && replace_file(folder / "trial", "");
  if (written) discard_file(folder / "trial");
  return written;
}

Json plan_for(const Network& network, const Pipeline& pipeline, uint64_t gpu_memory) {
  const Plan& plan = pipeline.plan();
  const auto layers = static_cast<uint32_t>(network.layer_starts.size() - 1);
  Json shares = Json::array();
  bool fits = true;
  uint64_t context_that_fits = std::numeric_limits<uint64_t>::max();
  for (const Side side : {Side::kGpu, Side::kCpu}) {
    if (!plan.uses(side)) continue;
    const Footprint& footprint = plan.footprint(side);
    const Verdict& device = pipeline.choice(side).verdict;
    const uint64_t available = side == Side::kGpu && gpu_memory > 0 ? gpu_memory : device.info.free_bytes;
    const uint64_t needed = side == Side::kGpu ? footprint.bytes(1) : bytes_to_start(footprint);
    fits = fits && needed <= available;
    if (fits && footprint.cache_bytes_per_token > 0) {
      context_that_fits =
          std::min(context_that_fits, SFP_PAGE_TOKENS + ((available - needed) / (footprint.cache_bytes_per_token +
                                                                                 footprint.copied_bytes_per_token)));
    }
    shares.push_back({{"device", device.id},
                      {"holds", share_text(plan, side, layers)},
                      {"weight_bytes", footprint.weight_bytes},
                      {"kv_bytes_per_token", footprint.cache_bytes_per_token},
                      {"available_bytes", available}});
  }
  return {{"device", pipeline.device_id()},
          {"weight_bytes", network.graph.weight_bytes()},
          {"kv_bytes_per_token", network.graph.cache_bytes_per_token()},
          {"available_bytes", shares.front().at("available_bytes")},
          {"fits", fits},
          {"context_length", network.context},
          {"context_that_fits", fits ? context_that_fits : 0},
          {"layers", layers},
          {"gpu_layers", plan.gpu_layers},
          {"shares", shares}};
}

}  // namespace

std::string report_on_devices(const std::shared_ptr<const Network>& network, const PlacementRequest& request,
                              const Control& control) {
  const DeviceRequest devices = request.gpu_layers == 0U ? without_gpus(request.device) : request.device;
  const ThreadBudget threads = threads_for(devices);
  Json report = {{"devices", Json::array()},
                 {"chosen", nullptr},
                 {"threads", threads.threads},
                 {"threads_reason", threads.reason}};
  if (request.examines) report["cache_writable"] = is_writable(devices.cache);

  const auto discovery = std::make_shared<Discovery>(
      devices, request.examines ? Discovery::Listing::kFresh : Discovery::Listing::kRemembered);
  std::vector<Event> events;
  std::vector<Contestant> ranking;
  Verdict chosen;
  try {
    if (network) {
      const Pipeline pipeline = preview_placement(network, request, discovery,
                                                  {.cancel = control.cancel, .events = Events::into(events)}, ranking);
      chosen = pipeline.leader().verdict;
      report["plan"] = plan_for(*network, pipeline, devices.gpu_memory);
    } else {
      chosen = likeliest_device(devices, *discovery, Events::into(events));
    }
    report["chosen"] = chosen.id;
  } catch (const Error& error) {
    if (error.status() != SF_ERROR_DEVICE) throw;
    chosen.reason = error.what();
  }
  report["reason"] = chosen.reason;

  std::vector<Verdict> verdicts =
      admits_gpus(devices) ? discovery->all_gpus(Events::into(events)) : discovery->unasked();
  for (const KnownDevice& known : known_devices()) verdicts.push_back(probe(known, devices.module_folder));
  explain(verdicts, chosen, events);
  for (const Verdict& verdict : verdicts) report["devices"].push_back(entry_for(verdict, verdicts, ranking));
  for (const Event& event : events) control.events.emit(event);
  return report.dump(-1, ' ', false, Json::error_handler_t::replace);
}

bool has_usable_gpu(const DeviceRequest& request, const Events& events) {
  if (!admits_gpus(request)) return false;
  Discovery discovery(request, Discovery::Listing::kRemembered);
  return std::ranges::any_of(discovery.all_gpus(events), [&](const Verdict& gpu) {
    return is_wanted(gpu, request) && GpuRecord(gpu, request.cache).tell(events);
  });
}

}  // namespace surefoot
