// The report on devices.

#include <nlohmann/json.hpp>

#include "api/boundary.h"
#include "base/path.h"

namespace surefoot::api {
namespace {

using Json = nlohmann::ordered_json;

Json entry_for(const Verdict& verdict) {
  return {{"id", verdict.id},
          {"name", verdict.name},
          {"usable", verdict.backend != nullptr},
          {"code", verdict.code},
          {"reason", verdict.reason}};
}

Json plan_for(const Checkpoint& checkpoint, const Graph& graph, const Verdict& device) {
  const bool fits = bytes_to_start(graph) <= device.free_bytes;
  const uint64_t per_token = graph.cache_bytes_per_token();
  return {
      {"device", device.id},
      {"weight_bytes", graph.weight_bytes()},
      {"kv_bytes_per_token", per_token},
      {"available_bytes", device.free_bytes},
      {"fits", fits},
      {"context_length", checkpoint.config.context},
      {"context_that_fits", fits ? SFP_PAGE_TOKENS + ((device.free_bytes - bytes_to_start(graph)) / per_token) : 0}};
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

  for (const KnownDevice& known : known_devices()) {
    Verdict verdict = known.id == chosen.id ? chosen : probe(known, options.device.module_folder);
    if (verdict.reason.empty()) {
      verdict.reason = known.id == "reference" || chosen.id.empty() ? "it was not asked for"
                                                                    : formatted("{} comes before it", chosen.id);
    }
    report["devices"].push_back(entry_for(verdict));
  }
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
