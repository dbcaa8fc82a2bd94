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

Json report_on_devices(const char* path, const ModelOptions& options) {
  validate(options.device);
  const Graph graph = path != nullptr ? build_decoder(open_checkpoint(to_path(path)), options.quantize).graph : Graph{};
  const Choice choice = choose_device(options.device, graph, options.events);

  Json report = {{"devices", Json::array()},
                 {"chosen", choice.verdict.id},
                 {"threads", choice.threads.threads},
                 {"threads_reason", choice.threads.reason}};
  for (const KnownDevice& known : known_devices()) {
    Verdict verdict = known.id == choice.verdict.id ? choice.verdict : probe(known, options.device.module_folder);
    if (verdict.reason.empty()) {
      verdict.reason = known.id == "reference" ? "it runs only when it is asked for by name"
                                               : formatted("{} comes before it", choice.verdict.id);
    }
    report["devices"].push_back(entry_for(verdict));
  }
  if (path != nullptr) {
    report["plan"] = {{"device", choice.verdict.id},
                      {"weight_bytes", graph.weight_bytes()},
                      {"kv_bytes_per_token", graph.cache_bytes_per_token()},
                      {"available_bytes", choice.verdict.free_bytes},
                      {"fits", bytes_to_start(graph) <= choice.verdict.free_bytes}};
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
