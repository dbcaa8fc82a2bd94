// `surefoot doctor`: one report on this machine's devices, with what to do about each problem, for a bug ticket.

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "cli/commands.h"
#include "cli/devices.h"
#include "cli/loading.h"
#include "cli/output.h"
#include "cli/system.h"

namespace surefoot::cli {
namespace {

using nlohmann::json;

// By the code of a rejection or a note. What is not here is no problem.
std::string advice_for(const std::string& code) {
  constexpr const char* kUpdate = "Update the GPU's driver. If it goes on, send this report to the app's developer.";
  static const std::map<std::string, const char*> advice = {
      {"no_driver", "If this machine has a GPU, install its maker's driver. If it has none, there is nothing to do."},
      {"no_device", "Check that the GPU is plugged in and enabled, and that this user may use it."},
      {"module_failed", "Install the app again: one of its files is missing or damaged."},
      {"unsuitable", "Update the GPU's driver. If that does not help, the GPU is too old, and the CPU is used."},
      {"start_failed", kUpdate},
      {"load_failed", kUpdate},
      {"crashed", kUpdate},
      {"crash_marker", "If the app did crash, update the GPU's driver. If not, run `surefoot devices --reset`."},
      {"timed_out",
       "Update the GPU's driver. If it is only slow, set SUREFOOT_GPU_TIMEOUT to 60, and it is tried at once."},
      {"failed_before", "If it happens again, update the GPU's driver, and undo any overclocking."},
      {"lost", "Update the GPU's driver, and undo any overclocking."},
      {"wrong_results", "Update the GPU's driver, and undo any overclocking. Send this report to the app's developer."},
      {"not_finite", "Download the model again. If it goes on, update the GPU's driver."},
      {"variant_dropped", "Update the GPU's driver for more speed. The results are right as it is."},
      {"layers_disabled", "Update or remove overlays and screen recorders. The GPU works without them."},
      {"in_process", "Let the app start processes, so that a driver's crash cannot end it."},
      {"out_of_memory", "Close other programs that use the GPU, or use a smaller model or a shorter context."},
      {"split", "For more speed, close other programs that use the GPU, or use a smaller model or a shorter context."},
      {"nothing_chosen", "Name another device, or turn strictness off."},
      {"model_too_large", "Close other programs, raise any cap on memory, or use a smaller or more quantised model."},
      {"cache_unwritable", "Set SUREFOOT_CACHE_DIR to a folder that this user may write to."},
      {"unsupported_op", "Send this report to the app's developer."},
      {"op_on_cpu", "Send this report to the app's developer."}};
  return advice.contains(code) ? advice.at(code) : "";
}

bool is_the_systems(std::string_view path) {
  return path.starts_with("/usr/") || path.starts_with("/etc/") || path.starts_with("/lib/");
}

std::string with_slashes(std::string text) {
  std::ranges::replace(text, static_cast<char>(std::filesystem::path::preferred_separator), '/');
  return text;
}

// The folders that this run was told of, the longest first. Whatever marks their names hold, they can be found whole.
std::vector<std::string> private_folders(const std::string& model) {
  std::error_code no_folder;
  std::vector<std::string> folders;
  const auto add_parents = [&](std::string_view text) {
    const std::filesystem::path path = as_path(text);
    folders.push_back(path.parent_path().string());
    folders.push_back(absolute(path, no_folder).parent_path().string());
  };
  add_parents(model);
  for (const std::string& line : environment_lines()) {
    const std::string_view text = line;
    const std::string_view value = text.substr(text.find('=') + 1);
    for (const char* start : {"HOME=", "USERPROFILE=", "SUREFOOT_CACHE_DIR="}) {
      if (text.starts_with(start)) folders.emplace_back(value);
    }
    if (text.starts_with("SUREFOOT_") || text.starts_with("VK_")) add_parents(value);
  }
  std::ranges::transform(folders, folders.begin(), with_slashes);
  std::erase_if(folders, [](const std::string& folder) { return folder.size() < 3 || is_the_systems(folder + '/'); });
  std::ranges::sort(folders, std::greater(), &std::string::size);
  return folders;
}

// Leaves of each path only its file's name, unless it is the system's. A folder's name may have spaces, so a path
// runs to the last slash before a mark that ends it.
std::string without_paths(std::string text, const std::vector<std::string>& folders) {
  for (const std::string& folder : folders) {
    for (size_t at = 0; (at = text.find(folder + '/', at)) != std::string::npos; at += 2)
      text.replace(at, folder.size(), "/~");
  }
  for (size_t at = 0; (at = text.find('/', at)) != std::string::npos; ++at) {
    if (at > 0 && std::string_view(" \"'(=:").find(text[at - 1]) == std::string_view::npos) continue;
    const std::string_view path = std::string_view(text).substr(at, text.find_first_of(":;\"\n", at) - at);
    if (is_the_systems(path)) continue;
    text.replace(at, path.rfind('/'), "...");
    at += 3;
  }
  return text;
}

void remove_paths(json& value, const std::vector<std::string>& folders) {
  if (value.is_string()) value = without_paths(with_slashes(value.get<std::string>()), folders);
  if (!value.is_structured()) return;
  for (json& part : value) remove_paths(part, folders);
}

// The others hold paths, and are only said to be set.
json settings() {
  const std::set<std::string> plain = {"SUREFOOT_DEVICE",     "SUREFOOT_STRICT",      "SUREFOOT_THREADS",
                                       "SUREFOOT_NUMA",       "SUREFOOT_MEMORY",      "SUREFOOT_GPU_MEMORY",
                                       "SUREFOOT_GPU_LAYERS", "SUREFOOT_GPU_DISABLE", "SUREFOOT_IN_PROCESS",
                                       "SUREFOOT_LOG",        "SUREFOOT_GPU_TIMEOUT", "VK_INSTANCE_LAYERS"};
  json found = json::object();
  for (const std::string& text : environment_lines()) {
    const std::string name = text.substr(0, text.find('='));
    if (!name.starts_with("SUREFOOT_") && !name.starts_with("VK_")) continue;
    found[name] = plain.contains(name) ? text.substr(name.size() + 1) : "(set)";
  }
  return found;
}

json problems_in(const json& report, const std::vector<Event>& events) {
  json problems = json::array();
  std::set<std::string> seen;
  const auto add = [&](const Event& event) {
    const std::string advice = advice_for(event.code);
    if (advice.empty() || !seen.insert(event.device + ' ' + event.code).second) return;
    problems.push_back({{"device", event.device}, {"code", event.code}, {"reason", event.reason}, {"advice", advice}});
  };
  for (const json& device : report.at("devices")) add({"", device.at("code"), device.at("id"), device.at("reason")});
  for (const Event& event : events) add(event);
  if (report.at("chosen").is_null()) add({"", "nothing_chosen", "", report.at("reason")});
  if (report.contains("plan") && report.at("plan").at("fits") == false) {
    add({"", "model_too_large", report.at("plan").at("device"), "the model does not fit in memory"});
  }
  if (report.at("cache_writable") == false) {
    add({"", "cache_unwritable", "", "the cache folder cannot be written, so GPUs are checked at every start"});
  }
  return problems;
}

}  // namespace

int run_doctor(const Arguments& arguments) {
  std::vector<Event> events;
  ModelOptions options = model_options(arguments);
  options.on_event = [&](const Event& event) { events.push_back(event); };
  json report;
  json trouble;
  try {
    report = json::parse(devices(
        arguments.model.empty() ? std::nullopt : std::optional(locate_model(arguments, Purpose::kRun)), options));
  } catch (const std::runtime_error& error) {
    if (arguments.model.empty()) throw;
    report = json::parse(devices(std::nullopt, options));
    trouble = {{"device", ""},
               {"code", "model_failed"},
               {"reason", error.what()},
               {"advice", "Check the model's name, or download it again."}};
  }
  report["version"] = version();
  report["system"] = system_description();
  report["settings"] = settings();
  report["problems"] = problems_in(report, events);
  if (!trouble.is_null()) report["problems"].push_back(trouble);
  remove_paths(report, private_folders(arguments.model));
  const std::string whole = report.dump(-1, ' ', false, json::error_handler_t::replace);
  if (arguments.json) {
    print(whole + '\n');
    return 0;
  }

  print_row("surefoot", report.at("version").get<std::string>());
  print_row("system", report.at("system").get<std::string>());
  for (const auto& setting : report.at("settings").items()) {
    print_row("setting", fmt::format("{}={}", setting.key(), setting.value().get<std::string>()));
  }
  print("\n");
  print_devices(whole, arguments.context);
  print("\n");
  if (report.at("problems").empty()) print_row("problems", "none");
  for (const json& problem : report.at("problems")) {
    const std::string device = problem.at("device");
    print_row("problem", (device.empty() ? "" : device + ": ") + problem.at("reason").get<std::string>());
    print_row("what to do", problem.at("advice").get<std::string>());
  }
  return 0;
}

}  // namespace surefoot::cli
