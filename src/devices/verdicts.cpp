#include "devices/verdicts.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <nlohmann/json.hpp>

#include "base/file.h"
#include "base/file_system.h"
#include "base/path.h"
#include "devices/settings.h"

namespace surefoot {
namespace {

using nlohmann::json;

constexpr int kVerdictsVersion = 1;
constexpr const char* kVerdictsFile = "verdicts.json";
constexpr size_t kMostVerdicts = 128;
constexpr int64_t kDay = int64_t{24} * 3600;

std::mutex verdicts_mutex;

// Those that could not be written, by folder and key. It is never destroyed, as a thread may use it during exit.
std::map<std::filesystem::path, std::map<std::string, Memo>>& unwritten_verdicts() {
  static auto& all = *new std::map<std::filesystem::path, std::map<std::string, Memo>>();
  return all;
}

// Null if it is of a later version, which is left for that version to read.
json read_verdicts(const std::filesystem::path& file) {
  try {
    json stored = json::parse(read_file(file, uint64_t{1} << 20),
                              [](int depth, json::parse_event_t, json&) { return depth < 8; });
    if (stored.at("version").get<int>() > kVerdictsVersion) return nullptr;
    if (stored.at("verdicts").is_object()) return std::move(stored.at("verdicts"));
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): absent or damaged, it holds nothing.
  }
  return json::object();
}

json stored_device(const sfp_device_info& info) {
  return {{"name", std::string(info.name)},
          {"driver", std::string(info.driver)},
          {"objection", std::string(info.objection)},
          {"card", std::string(info.card)},
          {"vendor", info.vendor},
          {"kind", int{info.kind}},
          {"features", info.features},
          {"subgroup_size", info.subgroup_size},
          {"free_bytes", info.free_bytes},
          {"total_bytes", info.total_bytes}};
}

sfp_device_info device_from(const json& stored) {
  const int kind = std::clamp<int>(stored.at("kind").get<int>(), SFP_DEVICE_DISCRETE, SFP_DEVICE_SOFTWARE);
  sfp_device_info info{.kind = static_cast<sfp_device_kind>(kind),
                       .features = stored.at("features"),
                       .subgroup_size = stored.at("subgroup_size"),
                       .free_bytes = stored.at("free_bytes"),
                       .total_bytes = stored.at("total_bytes"),
                       .vendor = stored.at("vendor")};
  const auto copy = [&](const char* name, std::span<char> into) {
    stored.at(name).get<std::string>().copy(into.data(), into.size() - 1);
  };
  copy("name", info.name);
  copy("driver", info.driver);
  copy("objection", info.objection);
  copy("card", info.card);
  return info;
}

json stored_memo(const Memo& memo) {
  json stored = {{"written", time_now()},
                 {"time", memo.time},
                 {"hardware", memo.hardware},
                 {"start_fault", memo.start_fault},
                 {"layers_fault", memo.layers_fault},
                 {"kernels_passed", memo.kernels_passed},
                 {"program_bytes", memo.program_bytes},
                 {"features_off", memo.features_off},
                 {"features_fault", memo.features_fault}};
  if (const std::optional<Setback>& setback = memo.setback) {
    stored["setback"] = {{"code", setback->code},       {"reason", setback->reason},
                         {"time", setback->time},       {"repeats", setback->repeats},
                         {"timeout", setback->timeout}, {"excused", setback->is_excused}};
  }
  if (memo.speed) stored["speed"] = {{"prefill", memo.speed->prefill}, {"decode", memo.speed->decode}};
  if (memo.devices) {
    json& devices = stored["devices"] = json::array();
    for (const sfp_device_info& info : *memo.devices) devices.push_back(stored_device(info));
  }
  return stored;
}

// A time that is to come, as after the clock was set back, counts as long ago.
int64_t time_from(const json& stored) {
  const auto time = stored.at("time").get<int64_t>();
  return time < 0 || time > time_now() ? 0 : time;
}

Memo memo_from(const json& stored) {
  Memo memo;
  memo.time = time_from(stored);
  stored.at("hardware").get_to(memo.hardware);
  stored.at("start_fault").get_to(memo.start_fault);
  stored.at("layers_fault").get_to(memo.layers_fault);
  stored.at("kernels_passed").get_to(memo.kernels_passed);
  stored.at("program_bytes").get_to(memo.program_bytes);
  stored.at("features_off").get_to(memo.features_off);
  stored.at("features_fault").get_to(memo.features_fault);
  if (const auto found = stored.find("setback"); found != stored.end()) {
    memo.setback = Setback{found->at("code"),    found->at("reason"),  time_from(*found),
                           found->at("repeats"), found->at("timeout"), found->at("excused")};
  }
  if (const auto found = stored.find("speed"); found != stored.end()) {
    const Speed speed{found->at("prefill"), found->at("decode")};
    if (speed.decode > 0 && speed.prefill >= 0) memo.speed = speed;
  }
  if (const auto found = stored.find("devices"); found != stored.end()) {
    memo.devices.emplace();
    for (const json& device : *found) memo.devices->push_back(device_from(device));
  }
  return memo;
}

// Setbacks go last.
void drop_oldest(json& verdicts) {
  const auto written = [](const json& stored) {
    return std::pair(stored.contains("setback"), stored.contains("written") ? stored.at("written") : json(0));
  };
  while (verdicts.size() >= kMostVerdicts) {
    verdicts.erase(std::min_element(verdicts.begin(), verdicts.end(),
                                    [&](const json& a, const json& b) { return written(a) < written(b); }));
  }
}

}  // namespace

int64_t time_now() {
  return std::chrono::duration_cast<std::chrono::seconds>(std::chrono::system_clock::now().time_since_epoch()).count();
}

Setback Setback::after(const std::optional<Setback>& earlier, std::string code, std::string reason) {
  const bool is_repeat = earlier && time_now() - earlier->time < (earlier->repeats < 4 ? kDay : 14 * kDay);
  return {std::move(code), std::move(reason), time_now(), is_repeat ? earlier->repeats + 1 : 0, gpu_timeout().count()};
}

bool Setback::is_due() const {
  if (lasts()) return false;
  if (code == "recovered") return true;
  // An app that its user ended leaves the same marker as one that its driver did.
  const int64_t first_pause = code == "crash_marker" ? kDay : 0;
  const int64_t pause = repeats == 0 ? 0 : int64_t{15} << (2 * std::min(repeats, 9U));
  return time_now() - time >= std::min(first_pause * (int64_t{repeats} + 1) + pause, 7 * kDay);
}

Setback::Retry Setback::retry(bool waits) const {
  const bool is_hang = code == "timed_out";
  if (is_hang && gpu_timeout().count() > timeout) return Retry::kNow;
  if (!is_due()) return Retry::kNotYet;
  return is_hang && !waits ? Retry::kInBackground : Retry::kNow;
}

DeviceFailure Setback::recalled() const {
  return {SF_ERROR_DEVICE, code,
          formatted("in an earlier run, {}; {}", reason,
                    lasts() ? "a new driver, or `surefoot devices --reset`, gives it another try"
                            : "it gets another try later")};
}

std::string Verdicts::key_for(std::string_view subject) {
  return formatted("{:016x}", uint64_t{std::hash<std::string>()(formatted("{} {}", SUREFOOT_VERSION, subject))});
}

Memo Verdicts::recall(const std::string& key) const {
  const std::scoped_lock lock(verdicts_mutex);
  const std::map<std::string, Memo>& kept = unwritten_verdicts()[folder_];
  if (const auto found = kept.find(key); found != kept.end()) return found->second;
  if (folder_.empty()) return {};
  const json verdicts = read_verdicts(folder_ / kVerdictsFile);
  try {
    return verdicts.contains(key) ? memo_from(verdicts.at(key)) : Memo();
  } catch (const json::exception&) {
    return {};
  }
}

// Of two processes that write at once, one's verdict may be lost, and is then reached again.
void Verdicts::remember(const std::string& key, const Memo& memo) const {
  const std::scoped_lock lock(verdicts_mutex);
  std::map<std::string, Memo>& kept = unwritten_verdicts()[folder_];
  kept[key] = memo;
  if (folder_.empty()) return;
  json verdicts = read_verdicts(folder_ / kVerdictsFile);
  if (verdicts.is_null()) return;
  drop_oldest(verdicts);
  verdicts[key] = stored_memo(memo);
  const json stored = {{"version", kVerdictsVersion}, {"verdicts", verdicts}};
  if (replace_file(folder_ / kVerdictsFile, stored.dump(-1, ' ', false, json::error_handler_t::replace)))
    kept.erase(key);
}

void Verdicts::forget_all() const {
  const std::scoped_lock lock(verdicts_mutex);
  unwritten_verdicts().erase(folder_);
  if (folder_.empty()) return;
  std::error_code absent;
  for (const std::filesystem::path& marker : paths_in_folder(folder_ / "markers", absent)) discard_file(marker);
  const std::filesystem::path file = folder_ / kVerdictsFile;
  if (const std::error_code error = remove_file(file); error && entry_at(file).kind == FolderEntry::kFile) {
    fail(SF_ERROR_IO, "cannot remove {}: {}", to_utf8(file), error.message());
  }
}

std::string stamp_of(const std::filesystem::path& file) {
  const FolderEntry entry = entry_at(file);
  return entry.kind == FolderEntry::kFile ? formatted("{} {}", entry.size, entry.modified) : "";
}

}  // namespace surefoot
