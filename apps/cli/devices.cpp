// `surefoot devices`: every device with its verdict and, given a model, the plan for it.

#include "cli/devices.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "cli/commands.h"
#include "cli/loading.h"
#include "cli/output.h"

namespace surefoot::cli {
namespace {

using nlohmann::json;

std::string text(const json& value) { return value.is_string() ? value.get<std::string>() : "none"; }

void print_device(const json& device, bool chosen) {
  const auto print_detail = [](const std::string& detail) { print_row("", fmt::format("{:<10}{}", "", detail)); };
  const char* verdict = chosen ? "chosen" : device.at("usable") == true ? "usable" : "unusable";
  const std::string name = text(device.at("name"));
  const std::string reason = text(device.at("reason"));
  print_row(text(device.at("id")), fmt::format("{:<10}{}", verdict, name.empty() ? reason : name));
  if (device.contains("driver")) {
    print_detail(fmt::format("{}, {}, {} free of {}, driver {}", text(device.at("vendor")), text(device.at("kind")),
                             size_text(device.at("free_bytes")), size_text(device.at("total_bytes")),
                             text(device.at("driver"))));
    std::string features;
    for (const json& feature : device.at("features")) features += ' ' + text(feature);
    print_detail("features:" + (features.empty() ? " none" : features));
    if (device.at("same_card_as").is_string()) print_detail("the same card as " + text(device.at("same_card_as")));
  }
  if (device.contains("decode_tps")) {
    const json& prefill = device.at("prefill_tps");
    print_detail(fmt::format("measured: {:.1f} tokens/s in decode{}", device.at("decode_tps").get<double>(),
                             prefill.is_null() ? "" : fmt::format(" and {:.1f} in prefill", prefill.get<double>())));
  }
  if (!name.empty()) print_detail(reason);
}

void print_plan(const json& plan, std::optional<size_t> context) {
  const uint64_t per_token = plan.at("kv_bytes_per_token");
  print_row("weights", fmt::format("{} on {}", size_text(plan.at("weight_bytes")), text(plan.at("device"))));
  if (const json& shares = plan.at("shares"); shares.size() > 1) {
    for (const json& share : shares) {
      print_row("", fmt::format("{} on {}: {}", size_text(share.at("weight_bytes")), text(share.at("device")),
                                text(share.at("holds"))));
    }
  }
  print_row("KV cache",
            fmt::format("{} a token{}", size_text(per_token),
                        context ? fmt::format(", {} at {}", size_text(per_token * *context), *context) : ""));
  const uint64_t room = plan.at("context_that_fits");
  const uint64_t wanted = context.value_or(plan.at("context_length").get<size_t>());
  const std::string verdict = plan.at("fits") == false ? "does not fit"
                              : room >= wanted         ? "fits"
                                               : fmt::format("fits with {} of its {} tokens of context", room, wanted);
  std::string available;
  for (const json& share : plan.at("shares")) {
    available += fmt::format("{}{} on {}", available.empty() ? "" : " and ", size_text(share.at("available_bytes")),
                             text(share.at("device")));
  }
  print_row("memory", fmt::format("{} available: the model {}", available, verdict));
}

}  // namespace

void print_devices(const std::string& report_json, std::optional<size_t> context) {
  const json report = json::parse(report_json);
  for (const json& device : report.at("devices")) print_device(device, device.at("id") == report.at("chosen"));
  print("\n");
  if (report.at("chosen").is_null()) print_row("chosen", text(report.at("reason")));
  print_row("threads", fmt::format("{}: {}", report.at("threads").get<int>(), text(report.at("threads_reason"))));
  if (const json plan = report.value("plan", json()); plan.is_object()) print_plan(plan, context);
}

int run_devices(const Arguments& arguments) {
  const std::optional<std::string> path =
      arguments.model.empty() ? std::nullopt : std::optional(locate_model(arguments, Purpose::kRun));
  if (arguments.reset) forget_devices();
  EventLog log(arguments.verbose);
  ModelOptions options = model_options(arguments);
  options.on_event = log.callback();
  const std::string answer = arguments.quick ? plan(path, options) : devices(path, options);
  if (arguments.json) {
    print(answer + '\n');
  } else {
    print_devices(answer, arguments.context);
  }
  return 0;
}

}  // namespace surefoot::cli
