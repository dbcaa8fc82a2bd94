// The report on devices.

#include <nlohmann/json.hpp>

#include "api/boundary.h"
#include "base/path.h"
#include "devices/gpu_settings.h"

namespace surefoot::api {
namespace {

using Json = nlohmann::ordered_json;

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
std::vector<Verdict> all_verdicts(const DeviceRequest& request, const Verdict& chosen) {
  std::vector<Verdict> verdicts =
      admits_gpus(request)
          ? probe_gpus("vulkan", request.module_folder)
          : std::vector<Verdict>{{.id = "vulkan",
                                  .code = "not_asked",
                                  .reason = "no GPU driver was loaded, as the device order names none"}};
  for (const KnownDevice& known : known_devices()) verdicts.push_back(probe(known, request.module_folder));
  for (Verdict& verdict : verdicts) {
    if (verdict.id == chosen.id) verdict = chosen;
    if (!verdict.reason.empty()) continue;
    if (verdict.is_gpu()) {
      verdict.reason = formatted("to use it, name it: --device {0}, or SUREFOOT_DEVICE={0}", verdict.id);
    } else if (verdict.id == "reference" || chosen.id.empty()) {
      verdict.reason = "it was not asked for";
    } else {
      verdict.reason = formatted("{} comes before it", chosen.id);
    }
  }
  return verdicts;
}

Json plan_for(const Checkpoint& checkpoint, const Graph& graph, const Verdict& device) {
  const bool fits = bytes_to_start(graph) <= device.info.free_bytes;
  const uint64_t per_token = graph.cache_bytes_per_token();
  return {{"device", device.id},
          {"weight_bytes", graph.weight_bytes()},
          {"kv_bytes_per_token", per_token},
          {"available_bytes", device.info.free_bytes},
          {"fits", fits},
          {"context_length", checkpoint.config.context},
          {"context_that_fits",
           fits ? SFP_PAGE_TOKENS + ((device.info.free_bytes - bytes_to_start(graph)) / per_token) : 0}};
}

Json report_on_devices(const char* path, const ModelOptions& options) {
  validate(options.device);
  const std::optional<Checkpoint> checkpoint =
      path != nullptr ? std::optional(open_checkpoint(to_path(path))) : std::nullopt;
  const Graph graph = checkpoint ? build_decoder(*checkpoint, options.quantize).graph : Graph{};
  const ThreadBudget threads = threads_for(options.device);
  Json report = {{"devices", Json::array()},
                 {"chosen", nullptr},
                 {"threads", threads.threads},
                 {"threads_reason", threads.reason}};

  Verdict chosen;
  try {
    chosen = choose_device(options.device, graph, options.events).verdict;
    report["chosen"] = chosen.id;
    if (checkpoint) report["plan"] = plan_for(*checkpoint, graph, chosen);
  } catch (const Error& error) {
    if (error.status() != SF_ERROR_DEVICE) throw;
    chosen.reason = error.what();
  }
  report["reason"] = chosen.reason;

  for (const Verdict& verdict : all_verdicts(options.device, chosen)) report["devices"].push_back(entry_for(verdict));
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
