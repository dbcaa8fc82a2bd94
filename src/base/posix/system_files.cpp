#include "base/posix/system_files.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <limits>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "base/formatted.h"

namespace surefoot {
namespace {

using Path = std::filesystem::path;

constexpr uint64_t kUnlimited = std::numeric_limits<uint64_t>::max();

// The kernel's files state no true size, so they are read to their end. Empty if the file cannot be read.
std::string text_of(const Path& path) {
  std::string text;
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return text;
  std::array<char, 4096> buffer;
  for (ssize_t count = 0; (count = read(descriptor, buffer.data(), buffer.size())) > 0;) {
    text.append(buffer.data(), static_cast<size_t>(count));
  }
  close(descriptor);
  return text;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (size_t end = 0; (end = text.find(separator)) != std::string_view::npos; text.remove_prefix(end + 1)) {
    parts.push_back(text.substr(0, end));
  }
  parts.push_back(text);
  return parts;
}

bool lists(std::string_view list, std::string_view item) { return std::ranges::count(split(list, ','), item) != 0; }

// The number that `text` starts with, after blanks. Neither "max" nor "-1" is one.
std::optional<uint64_t> number_in(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  uint64_t value = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), value).ec != std::errc()) return std::nullopt;
  return value;
}

// The number on the line that starts with `key`.
std::optional<uint64_t> field_in(std::string_view text, std::string_view key) {
  for (const std::string_view line : split(text, '\n')) {
    if (line.starts_with(key)) return number_in(line.substr(key.size()));
  }
  return std::nullopt;
}

// The numbers of a list such as "0-3,8".
std::set<int> numbers_in(std::string_view list) {
  constexpr uint64_t kMost = 8192;
  std::set<int> numbers;
  for (const std::string_view range : split(list, ',')) {
    const auto ends = split(range, '-');
    const uint64_t last = std::min(number_in(ends.back()).value_or(0), kMost);
    for (uint64_t number = number_in(ends.front()).value_or(kUnlimited); number <= last; ++number) {
      numbers.insert(static_cast<int>(number));
    }
  }
  return numbers;
}

// Where cores differ, as Arm's big and little ones do, each has a capacity, and the fastest 1024. Those of one kind may
// differ a little too, by their clocks.
std::set<int> little_among(const Path& folder, std::span<const int> processors) {
  std::map<int, uint64_t> capacities;
  uint64_t most = 0;
  for (const int processor : processors) {
    const auto capacity = number_in(text_of(folder / formatted("cpu{}/cpu_capacity", processor)));
    if (capacity) most = std::max(most, capacities[processor] = *capacity);
  }
  std::set<int> little;
  for (const auto& [processor, capacity] : capacities) {
    if (capacity < most / 4 * 3) little.insert(processor);
  }
  return little;
}

uint64_t saturated_difference(uint64_t whole, uint64_t part) { return whole - std::min(whole, part); }

// The process's group in one hierarchy, from the "ID:CONTROLLERS:PATH" lines of /proc/self/cgroup.
std::optional<Path> own_group(std::string_view memberships, std::string_view controller) {
  for (const std::string_view line : split(memberships, '\n')) {
    const auto fields = split(line, ':');
    if (fields.size() >= 3 && lists(fields[1], controller)) return line.substr(fields[0].size() + fields[1].size() + 2);
  }
  return std::nullopt;
}

// The folders of the process's group and of the ancestors that it can see, for a v1 controller or, given none, for v2.
// A line of mountinfo is "ID PARENT DEVICE ROOT MOUNT-POINT OPTIONS [TAG...] - TYPE SOURCE SUPER-OPTIONS". In a
// container ROOT is often the container's own group, and not "/".
std::vector<Path> group_folders(const Path& root, std::string_view mounts, std::string_view memberships,
                                std::string_view controller) {
  const std::optional<Path> group = own_group(memberships, controller);
  if (!group) return {};
  for (const std::string_view line : split(mounts, '\n')) {
    const auto fields = split(line, ' ');
    if (fields.size() < 10) continue;
    const std::string_view type = fields[fields.size() - 3];
    if (controller.empty() ? type != "cgroup2" : type != "cgroup" || !lists(fields.back(), controller)) continue;
    const Path below = group->lexically_relative(fields[3]);
    if (below.empty() || *below.begin() == "..") continue;
    std::vector<Path> folders = {root / Path(fields[4]).relative_path()};
    for (const Path& name : below) {
      if (name != ".") folders.push_back(folders.back() / name);
    }
    return folders;
  }
  return {};
}

struct MemoryNames {
  std::string_view limit, usage, active_cache, inactive_cache;
};

constexpr MemoryNames kVersion1 = {"memory.limit_in_bytes", "memory.usage_in_bytes", "total_active_file ",
                                   "total_inactive_file "};
constexpr MemoryNames kVersion2 = {"memory.max", "memory.current", "active_file ", "inactive_file "};

uint64_t room_in_group(const Path& folder, const MemoryNames& names) {
  const uint64_t limit = number_in(text_of(folder / names.limit)).value_or(kUnlimited);
  if (limit >= uint64_t{1} << 62) return kUnlimited;  // v1 writes "no limit" as nearly 2^63.
  const std::string statistics = text_of(folder / "memory.stat");
  const uint64_t cache =
      field_in(statistics, names.active_cache).value_or(0) + field_in(statistics, names.inactive_cache).value_or(0);
  const uint64_t usage = number_in(text_of(folder / names.usage)).value_or(0);
  return saturated_difference(limit, saturated_difference(usage, cache));
}

}  // namespace

SystemFiles::SystemFiles(Path root) : root_(std::move(root)) {
  const std::string mounts = text_of(root_ / "proc/self/mountinfo");
  const std::string memberships = text_of(root_ / "proc/self/cgroup");
  unified_groups_ = group_folders(root_, mounts, memberships, "");
  cpu_groups_ = group_folders(root_, mounts, memberships, "cpu");
  memory_groups_ = group_folders(root_, mounts, memberships, "memory");
}

std::vector<Core> SystemFiles::cores(std::span<const int> processors) const {
  const Path devices = root_ / "sys/devices";
  std::map<int, uint32_t> nodes;  // By processor.
  for (const int node : numbers_in(text_of(devices / "system/node/online"))) {
    const Path list = devices / formatted("system/node/node{}/cpulist", node);
    for (const int processor : numbers_in(text_of(list))) nodes[processor] = static_cast<uint32_t>(node);
  }
  // Each kind of core of Intel's has performance counters of its own, and their folder lists its processors.
  std::set<int> efficient = numbers_in(text_of(devices / "cpu_atom/cpus"));
  efficient.merge(numbers_in(text_of(devices / "cpu_lowpower/cpus")));
  if (efficient.empty()) efficient = little_among(devices / "system/cpu", processors);

  std::vector<Core> cores;
  std::map<std::string, size_t> places;  // In `cores`, by the list of siblings.
  for (const int processor : processors) {
    const std::string name = formatted("cpu{}", processor);
    const Path folder = devices / "system/cpu" / name;
    const std::string siblings = text_of(folder / "topology/thread_siblings_list");
    const auto [place, is_new] = places.try_emplace(siblings.empty() ? name : siblings, cores.size());
    if (is_new) {
      cores.push_back({.node = nodes[processor],
                       .is_efficient = efficient.contains(processor),
                       .has_third_level_cache = number_in(text_of(folder / "cache/index3/level")) == 3U});
    }
    cores[place->second].processors.push_back(processor);
  }
  return cores;
}

std::vector<uint64_t> SystemFiles::arm_core_ids() const {
  const Path folder = root_ / "sys/devices/system/cpu";
  std::vector<uint64_t> ids;
  for (const int processor : numbers_in(text_of(folder / "online"))) {
    const std::string text = text_of(folder / formatted("cpu{}/regs/identification/midr_el1", processor));
    uint64_t id = 0;
    if (text.starts_with("0x") &&
        std::from_chars(text.data() + 2, text.data() + text.size(), id, 16).ec == std::errc()) {
      ids.push_back(id);
    }
  }
  return ids;
}

std::optional<double> SystemFiles::cpu_quota() const {
  std::optional<double> tightest;
  const auto tighten = [&](std::string_view quota_text, std::string_view period_text) {
    const uint64_t quota = number_in(quota_text).value_or(0);
    const uint64_t period = number_in(period_text).value_or(0);
    if (quota == 0 || period == 0) return;
    const double cores = static_cast<double>(quota) / static_cast<double>(period);
    tightest = std::min(cores, tightest.value_or(cores));
  };
  for (const Path& folder : unified_groups_) {
    const std::string text = text_of(folder / "cpu.max");
    if (const auto fields = split(text, ' '); fields.size() == 2) tighten(fields[0], fields[1]);
  }
  for (const Path& folder : cpu_groups_) {
    tighten(text_of(folder / "cpu.cfs_quota_us"), text_of(folder / "cpu.cfs_period_us"));
  }
  return tightest;
}

uint64_t SystemFiles::available_memory(uint64_t address_space_limit) const {
  const std::optional<uint64_t> kibibytes = field_in(text_of(root_ / "proc/meminfo"), "MemAvailable:");
  uint64_t least = kibibytes ? *kibibytes * 1024 : kUnlimited;
  for (const Path& folder : unified_groups_) least = std::min(least, room_in_group(folder, kVersion2));
  for (const Path& folder : memory_groups_) least = std::min(least, room_in_group(folder, kVersion1));
  if (address_space_limit != kUnlimited) {
    const uint64_t mapped = field_in(text_of(root_ / "proc/self/status"), "VmSize:").value_or(0) * 1024;
    least = std::min(least, saturated_difference(address_space_limit, mapped));
  }
  return least;
}

}  // namespace surefoot
