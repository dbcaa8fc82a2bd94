#include "devices/discovery.h"

#include <algorithm>
#include <cstring>

#include "base/file_system.h"
#include "base/gpu_drivers.h"
#include "base/path.h"
#include "devices/drivers.h"
#include "devices/module.h"
#include "devices/record.h"
#include "devices/verdicts.h"
#include "devices/worker/proxy.h"

namespace surefoot {
namespace {

constexpr int64_t kListingLife = int64_t{24} * 3600;

// What asking a driver came to.
struct Answer {
  std::vector<sfp_device_info> devices;
  std::optional<DeviceFailure> failure;
  std::string layers_fault;
  bool wants_retry = false;
  bool is_remembered = false;
};

// One driver, and the way to run it. Copies of it go to other threads.
struct Source {
  std::string api;
  Driver driver;
  std::filesystem::path module;
  std::filesystem::path cache;
  bool in_process;
  bool waits;  // For a driver that hung before.
  std::string key = Verdicts::key_for(
      formatted("driver {} {} {}", driver.stamp, stamp_of(module), stamp_of(worker::program_in(module.parent_path()))));

  [[nodiscard]] std::shared_ptr<Backend> connect(bool with_layers, const CancelFlag& cancel) const {
    if (in_process) return load_module(module, std::make_unique<CrashMarker>(cache, key));
    Variables variables = driver.variables;
    if (!with_layers) variables.insert(driver.without_layers.begin(), driver.without_layers.end());
    return worker::isolated_backend({module, variables, gpu_timeout(), cancel, cards_for(api).value_or(1)});
  }

  [[nodiscard]] Answer list(bool with_layers, const CancelFlag& cancel) const {
    std::shared_ptr<Backend> backend;
    try {
      backend = connect(with_layers, cancel);
      return {backend->devices()};
    } catch (const DeviceFailure& failure) {
      return {.failure = failure};
    } catch (const Error& error) {
      const sf_status status = error.status();
      if (status == SF_CANCELLED) throw;
      const char* code = !backend || status == SF_ERROR_INTERNAL ? "module_failed" : "no_driver";
      return {.failure = DeviceFailure(status, code, error.what())};
    }
  }

  // Starts the driver, and remembers the outcome. A hang is tried without layers only where nobody waits for that.
  [[nodiscard]] Answer ask(Memo memo, bool in_background, const CancelFlag& cancel) const {
    Answer answer = list(memo.layers_fault.empty(), cancel);
    const std::string code = answer.failure ? answer.failure->code() : "";
    if (memo.layers_fault.empty() && !driver.without_layers.empty() &&
        (code == "crashed" || code == "lost" || (code == "timed_out" && in_background))) {
      if (Answer bare = list(false, cancel); !bare.failure) {
        memo.layers_fault = answer.failure->what();
        answer = std::move(bare);
      }
    }
    answer.layers_fault = memo.layers_fault;

    const Memo before = memo;
    memo.devices.reset();
    if (!answer.failure || (answer.failure->code() == "no_driver" && answer.failure->status() == SF_ERROR_DEVICE)) {
      memo = {.time = time_now(),
              .hardware = gpu_hardware_stamp(),
              .devices = answer.devices,
              .start_fault = answer.failure ? answer.failure->what() : "",
              .layers_fault = memo.layers_fault};
    } else if ((code == "crashed" || code == "timed_out") && !(in_background && code == "timed_out")) {
      memo.setback = Setback::after(before.setback, code, answer.failure->what());
    }
    if (may_change_soon(answer)) memo.devices.reset();
    Verdicts(cache).remember(key, memo);
    return answer;
  }

  // A card may be asleep, as after the machine has been, or in another program's hands.
  [[nodiscard]] bool may_change_soon(const Answer& answer) const {
    if (answer.devices.empty()) return cards_for(api).value_or(0) > 0;
    return std::ranges::any_of(answer.devices,
                               [](const sfp_device_info& info) { return info.objection_may_pass != 0; });
  }

  // What is known without starting the driver, if that will do.
  [[nodiscard]] std::optional<Answer> recall(Memo& memo, Discovery::Listing listing) const {
    memo = Verdicts(cache).recall(key);
    if (in_process && CrashMarker::take_crash(cache, key)) {
      memo.setback =
          Setback::after(memo.setback, "crash_marker", "the app ended in the middle of a call to the driver");
      Verdicts(cache).remember(key, memo);
    }
    if (const auto retry = memo.setback ? memo.setback->retry(waits) : Setback::Retry::kNow;
        retry != Setback::Retry::kNow) {
      return Answer{.failure = memo.setback->recalled(), .wants_retry = retry == Setback::Retry::kInBackground};
    }
    if (listing == Discovery::Listing::kRemembered && memo.devices && time_now() - memo.time < kListingLife &&
        memo.hardware == gpu_hardware_stamp()) {
      if (!memo.start_fault.empty())
        return Answer{.failure = DeviceFailure(SF_ERROR_DEVICE, "no_driver", memo.start_fault)};
      return Answer{.devices = *memo.devices, .layers_fault = memo.layers_fault, .is_remembered = true};
    }
    return std::nullopt;
  }
};

std::vector<Answer> ask_all(const std::vector<Source>& sources, Discovery::Listing listing, const CancelFlag& cancel,
                            Background& background) {
  std::vector<Answer> answers(sources.size());
  std::vector<std::future<Answer>> pending(sources.size());
  for (size_t i = 0; i < sources.size(); ++i) {
    const Source& source = sources[i];
    Memo memo;
    if (std::optional<Answer> known = source.recall(memo, listing)) {
      answers[i] = std::move(*known);
    } else {
      const std::launch launch = sources.size() > 1 ? std::launch::async : std::launch::deferred;
      start_without_signals([&] { pending[i] = std::async(launch, &Source::ask, &source, memo, false, cancel); });
    }
    if (!answers[i].wants_retry) continue;
    // It counts as failed from the start, since the app may end before it does.
    memo.setback = Setback::after(memo.setback, memo.setback->code, memo.setback->reason);
    Verdicts(source.cache).remember(source.key, memo);
    background.start([source, memo](const CancelFlag& stop) { static_cast<void>(source.ask(memo, true, stop)); });
  }
  for (size_t i = 0; i < sources.size(); ++i) {
    if (pending[i].valid()) answers[i] = pending[i].get();
  }
  return answers;
}

Verdict verdict_on(const Source& source, const Answer& answer, uint32_t index) {
  sfp_device_info info = answer.devices[index];
  info.features &= ~disabled_features();
  const bool usable = info.objection[0] == '\0';
  Verdict verdict{"", info.name, usable ? "usable" : "unsuitable", info.objection, info, index};
  verdict.identity =
      formatted("{} {} {} {} {}", source.key, info.name, info.driver, lasting_card_name(info), info.features);
  if (usable) {
    verdict.connect = [source, with_layers = answer.layers_fault.empty()](const CancelFlag& cancel) {
      return source.connect(with_layers, cancel);
    };
  }
  if (usable && answer.layers_fault.empty() && !source.driver.without_layers.empty()) {
    verdict.connect_bare = [source](const CancelFlag& cancel) { return source.connect(false, cancel); };
  }
  verdict.is_remembered = answer.is_remembered;
  return verdict;
}

// A loader that ignores the variables, as it does in a privileged process, gives every worker all the devices.
bool is_listed(const std::vector<Verdict>& verdicts, const sfp_device_info& info) {
  return info.card[0] != '\0' && std::ranges::any_of(verdicts, [&](const Verdict& other) {
           return other.name == info.name && std::strcmp(other.info.card, info.card) == 0 &&
                  std::strcmp(other.info.driver, info.driver) == 0;
         });
}

// Mesa installs drivers for hardware that the machine lacks, and their errors mean nothing.
bool is_a_card_missing(const std::vector<Verdict>& verdicts) {
  constexpr std::array<uint32_t, 3> kMakers = {0x1002, 0x10DE, 0x8086};
  return std::ranges::any_of(gpu_vendors(), [&](uint32_t vendor) {
    return std::ranges::count(kMakers, vendor) > 0 &&
           std::ranges::none_of(verdicts, [&](const Verdict& gpu) { return gpu.info.vendor == vendor; });
  });
}

}  // namespace

const std::vector<Verdict>& Discovery::gpus(std::string_view api, const Events& events) {
  auto known = found_.find(api);
  if (known == found_.end()) known = found_.emplace(api, find(api, events)).first;
  return known->second;
}

std::vector<Verdict> Discovery::all_gpus(const Events& events) {
  std::vector<Verdict> all;
  for (const std::string_view api : kGpuApis) {
    std::ranges::copy_if(gpus(api, events), std::back_inserter(all),
                         [](const Verdict& verdict) { return verdict.code != "no_backend"; });
  }
  return all;
}

std::vector<Verdict> Discovery::unasked() const {
  std::vector<Verdict> all;
  for (const std::string_view api : kGpuApis) {
    if (lacks_module(api)) continue;
    all.push_back({.id = std::string(api),
                   .code = "not_asked",
                   .reason = "no GPU driver was loaded, as the options ask for no GPU"});
  }
  return all;
}

bool Discovery::lacks_module(std::string_view api) const {
  return entry_at(request_.module_folder / module_file_name(api)).kind == FolderEntry::kAbsent;
}

std::vector<Verdict> Discovery::find(std::string_view api, const Events& events) {
  const auto none = [&](const std::string& code, const std::string& reason) {
    return std::vector<Verdict>{{.id = std::string(api), .code = code, .reason = reason}};
  };
  const std::filesystem::path module = request_.module_folder / module_file_name(api);
  const std::filesystem::path program = worker::program_in(request_.module_folder);
  if (lacks_module(api)) return none("no_backend", formatted("this build has no {} back end", api));
  const bool in_process = request_.in_process.value_or(false);
  if (!in_process && entry_at(program).kind == FolderEntry::kAbsent) {
    return none("module_failed", formatted("{} is missing; ship it beside the library", to_utf8(program.filename())));
  }

  std::vector<Driver> drivers = installed_drivers(api);
  if (in_process) drivers = {joined(drivers)};
  std::vector<Source> sources;
  sources.reserve(drivers.size());
  for (const Driver& driver : drivers)
    sources.push_back({std::string(api), driver, module, request_.cache, in_process, request_.strict});
  const std::vector<Answer> answers = ask_all(sources, listing_, request_.cancel, background_);

  std::vector<Verdict> verdicts;
  std::optional<DeviceFailure> absence;
  std::vector<std::string> unstarted;  // They may have no hardware here, so they take no number.
  for (size_t i = 0; i < sources.size(); ++i) {
    const Answer& answer = answers[i];
    const std::string name = sources[i].driver.name.empty() ? formatted("the {} driver", api) : sources[i].driver.name;
    if (answer.failure && answer.failure->status() == SF_ERROR_UNSUPPORTED && !request_.in_process.has_value() &&
        !request_.strict) {
      events.emit({EventKind::kNote, "in_process",
                   formatted("GPU drivers run in the app's own process, as it {}", answer.failure->what())});
      request_.in_process = true;
      return find(api, events);
    }
    if (answer.failure && (answer.failure->code() == "no_driver" || answer.failure->code() == "module_failed")) {
      absence = answer.failure;
      unstarted.push_back(formatted("{} did not start: {}", name, absence->what()));
    } else if (answer.failure) {
      verdicts.push_back({.name = name, .code = answer.failure->code(), .reason = answer.failure->what()});
    }
    if (!answer.layers_fault.empty()) events.emit(layers_disabled(name, answer.layers_fault, ""));
    const std::vector<Verdict> earlier = verdicts;
    for (uint32_t index = 0; index < answer.devices.size(); ++index) {
      if (!is_listed(earlier, answer.devices[index])) verdicts.push_back(verdict_on(sources[i], answer, index));
    }
  }
  if (verdicts.empty()) {
    if (!absence) return none("no_device", reason_for_no_device(api));
    const bool is_unneeded = absence->code() == "no_driver" && cards_for(api) == 0;
    return none(is_unneeded ? "no_hardware" : absence->code(), absence->what());
  }
  const char* code = !unstarted.empty() && is_a_card_missing(verdicts) ? "start_failed" : "no_hardware";
  for (const std::string& reason : unstarted) events.emit({EventKind::kRejected, code, reason, std::string(api)});
  for (size_t i = 0; i < verdicts.size(); ++i) verdicts[i].id = formatted("{}:{}", api, i);
  return verdicts;
}

}  // namespace surefoot
