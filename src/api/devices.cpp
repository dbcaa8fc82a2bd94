// The report on devices.

#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>

#include "api/boundary.h"
#include "base/path.h"
#include "devices/gpu_settings.h"

namespace surefoot::api {
namespace {

using Json = nlohmann::ordered_json;

// Keeps the rejections, on their way to the app.
struct Listener {
  Events app;
  std::vector<Event> rejections;

  static void hear(void* user_data, const sf_event* event) {
    auto& self = *static_cast<Listener*>(user_data);
    if (std::string_view(event->kind) == "rejected") {
      self.rejections.push_back({EventKind::kRejected, event->code, event->reason, event->device});
    }
    if (self.app.callback != nullptr) self.app.callback(self.app.user_data, event);
  }
};

Json entry_for(const Verdict& verdict) {
  Json entry = {{"id", verdict.id},
                {"name", verdict.name},
                {"usable", verdict.backend != nullptr},
                {"code", verdict.code},
                {"reason", verdict.reason}};
  if (verdict.is_gpu()) {
    const sfp_device_info& info = verdict.info;
    entry.update({{"kind", kind_name(info.kind)},
                  {"driver", std::string(info.driver)},
                  {"features", feature_names(info.features)},
                  {"subgroup_size", info.subgroup_size},
                  {"free_bytes", info.free_bytes},
                  {"total_bytes", info.total_bytes}});
  }
  return entry;
}

// Every device, with why it was chosen or passed over.
std::vector<Verdict> all_verdicts(const DeviceRequest& request, const Verdict& chosen,
                                  const std::vector<Event>& rejections) {
  std::vector<Verdict> verdicts =
      admits_gpus(request)
          ? probe_gpus("vulkan", request.module_folder)
          : std::vector<Verdict>{{.id = "vulkan",
                                  .code = "not_asked",
                                  .reason = "no GPU driver was loaded, as the options ask for no GPU"}};
  for (const KnownDevice& known : known_devices()) verdicts.push_back(probe(known, request.module_folder));
  for (Verdict& verdict : verdicts) {
    if (verdict.id == chosen.id) verdict = chosen;
    if (const auto event = std::ranges::find(rejections, verdict.id, &Event::device); event != rejections.end()) {
      verdict.code = event->code;
      verdict.reason = event->reason;
      verdict.backend = nullptr;
    }
    if (!verdict.reason.empty()) continue;
    if (verdict.is_gpu() && !names_gpu(request)) {
      verdict.reason = formatted("to use it, name it: --device {0}, or SUREFOOT_DEVICE={0}", verdict.id);
    } else if (verdict.id == "reference" || chosen.id.empty()) {
      verdict.reason = "it was not asked for";
    } else {
      verdict.reason = formatted("{} comes before it", chosen.id);
    }
  }
  return verdicts;
}

Json plan_for(const Decoder& decoder, const Pipeline& pipeline, uint64_t gpu_memory) {
  const Plan& plan = pipeline.plan();
  const auto layers = static_cast<uint32_t>(decoder.layer_starts.size() - 1);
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
          {"weight_bytes", decoder.graph.weight_bytes()},
          {"kv_bytes_per_token", decoder.graph.cache_bytes_per_token()},
          {"available_bytes", shares.front().at("available_bytes")},
          {"fits", fits},
          {"context_length", decoder.context},
          {"context_that_fits", fits ? context_that_fits : 0},
          {"layers", layers},
          {"gpu_layers", plan.gpu_layers},
          {"shares", shares}};
}

Json report_on_devices(const char* path, const ModelOptions& options) {
  validate(options.device);
  std::optional<Decoder> decoder;
  if (path != nullptr) decoder = build_decoder(open_checkpoint(to_path(path)), options.quantize);
  const ThreadBudget threads = threads_for(options.device);
  Json report = {{"devices", Json::array()},
                 {"chosen", nullptr},
                 {"threads", threads.threads},
                 {"threads_reason", threads.reason}};

  Listener listener{options.events};
  const Events events{Listener::hear, &listener};
  Verdict chosen;
  try {
    if (decoder) {
      const Pipeline pipeline = preview_placement(*decoder, options.placement(), events);
      chosen = pipeline.leader().verdict;
      report["plan"] = plan_for(*decoder, pipeline, options.device.gpu_memory);
    } else {
      chosen =
          choose_device(options.gpu_layers == 0U ? without_gpus(options.device) : options.device, {}, events).verdict;
    }
    report["chosen"] = chosen.id;
  } catch (const Error& error) {
    if (error.status() != SF_ERROR_DEVICE) throw;
    chosen.reason = error.what();
  }
  report["reason"] = chosen.reason;

  for (const Verdict& verdict : all_verdicts(options.gpu_layers == 0U ? without_gpus(options.device) : options.device,
                                             chosen, listener.rejections))
    report["devices"].push_back(entry_for(verdict));
  return report;
}

}  // namespace
}  // namespace surefoot::api

using namespace surefoot::api;

sf_status sf_devices(const char* path, const sf_model_options* options, char** json) {
  return attempt([&] {
    char*& result = output(json, "json");
    const Json report = report_on_devices(path, model_options(options));
    result = hand_over(report.dump(-1, ' ', false, Json::error_handler_t::replace));
  });
}
