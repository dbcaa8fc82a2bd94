// Cores, memory and the environment: over fixtures of /proc and /sys, and on the machine itself.
#include <gmock/gmock.h>
#include <linux/mempolicy.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <map>
#include <numeric>
#include <random>
#include <thread>
#include <vector>

#include "base/arm_cores.h"
#include "base/environment.h"
#include "base/memory.h"
#include "base/numa.h"
#include "base/posix/system_files.h"
#include "base/topology.h"
#include "support/support.h"

namespace surefoot {
namespace {

using Files = std::map<std::string, std::string>;
using testing::HasSubstr;

constexpr uint64_t kNoLimit = RLIM_INFINITY;

// A root folder with these files in it.
class Machine {
 public:
  explicit Machine(Files files, const Files& more = {}) {
    for (const auto& [name, text] : more) files[name] = text;
    for (const auto& [name, text] : files) root_.write(name, text);
  }

  [[nodiscard]] SystemFiles system() const { return SystemFiles(root_.path()); }

 private:
  test::ScratchFolder root_;
};

// A systemd host with cgroup v2.
Files unified_host() {
  return {{"proc/self/cgroup", "0::/user.slice/app:1.scope\n"},
          {"proc/self/mountinfo",
           "22 1 8:1 / / rw,relatime shared:1 - ext4 /dev/sda1 rw\n"
           "30 23 0:26 / /sys/fs/cgroup rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate\n"},
          {"proc/meminfo", "MemTotal:       16000 kB\nMemFree:         1000 kB\nMemAvailable:    8000 kB\n"},
          {"proc/self/status", "VmPeak:\t    3000 kB\nVmSize:\t    2000 kB\n"}};
}

// A Docker container with cgroup v1, whose own group is the root of each mount.
Files version1_container() {
  Files files = unified_host();
  files["proc/self/cgroup"] = "5:cpuset:/docker/abc\n4:cpu,cpuacct:/docker/abc\n3:memory:/docker/abc/job\n0::/\n";
  files["proc/self/mountinfo"] =
      "40 39 0:30 /docker/abc /sys/fs/cgroup/cpuset ro - cgroup cgroup rw,cpuset\n"
      "41 39 0:31 /docker/abc /sys/fs/cgroup/cpu,cpuacct ro master:11 - cgroup cgroup rw,cpu,cpuacct\n"
      "42 39 0:32 /docker/abc /sys/fs/cgroup/memory ro - cgroup cgroup rw,memory\n";
  return files;
}

std::string unified_quota(const std::string& own, const std::string& parent) {
  const Machine machine(unified_host(), {{"sys/fs/cgroup/user.slice/app:1.scope/cpu.max", own},
                                         {"sys/fs/cgroup/user.slice/cpu.max", parent},
                                         {"sys/fs/cgroup/other.slice/cpu.max", "1000 100000\n"}});
  const ThreadBudget budget = thread_budget_for(64, machine.system().cpu_quota());
  return formatted("{}: {}", budget.threads, budget.reason);
}

TEST(ThreadBudget, FollowsTheTightestQuotaAmongTheAncestors) {
  EXPECT_EQ(unified_quota("max 100000\n", "max 100000\n"), "64: 64 physical cores");
  EXPECT_EQ(unified_quota("250000 100000\n", "max 100000\n"), "2: a CPU quota of 2.5 cores");
  EXPECT_EQ(unified_quota("800000 100000\n", "150000 50000\n"), "3: a CPU quota of 3 cores");
  EXPECT_EQ(unified_quota("100000 100000\n", "400000 100000\n"), "1: a CPU quota of 1 core");
  EXPECT_EQ(unified_quota("25000 100000\n", ""), "1: a CPU quota of 0.25 cores");
  EXPECT_EQ(unified_quota("9900000 100000\n", "5 0\n"), "64: 64 physical cores");
}

TEST(ThreadBudget, FindsTheQuotaOfAContainer) {
  const Machine namespaced(unified_host(),
                           {{"proc/self/cgroup", "0::/\n"}, {"sys/fs/cgroup/cpu.max", "200000 100000"}});
  EXPECT_EQ(namespaced.system().cpu_quota(), 2.0);
  const auto version1 = [](const char* quota) {
    const Machine machine(version1_container(), {{"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", quota},
                                                 {"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n"}});
    return machine.system().cpu_quota();
  };
  EXPECT_EQ(version1("350000\n"), 3.5);
  EXPECT_EQ(version1("-1\n"), std::nullopt);
}

TEST(ThreadBudget, CountsSiblingThreadsAsOneCore) {
  Files files;
  for (int processor = 0; processor < 8; ++processor) {
    files[formatted("sys/devices/system/cpu/cpu{}/topology/thread_siblings_list", processor)] =
        formatted("{},{}\n", processor % 4, processor % 4 + 4);
  }
  const Machine machine(files);
  EXPECT_EQ(machine.system().cores(std::vector{0, 1, 2, 3, 4, 5, 6, 7}).size(), 4U);
  EXPECT_EQ(machine.system().cores(std::vector{1, 5}).size(), 1U);
  EXPECT_EQ(machine.system().cores(std::vector{4, 5, 6}).size(), 3U);
  EXPECT_EQ(Machine({}).system().cores(std::vector{0, 1, 2}).size(), 3U);
}

std::vector<int> processors_from(int first, int end) {
  std::vector<int> processors(end - first);
  std::iota(processors.begin(), processors.end(), first);
  return processors;
}

// Performance cores have two processors each and come first. The last `uncached` cores lack a third-level cache.
Files hybrid_processor(int performance, int efficiency, int uncached) {
  const int count = 2 * performance + efficiency;
  Files files = {{"sys/devices/cpu_atom/cpus", formatted("{}-{}\n", 2 * performance, count - 1)}};
  for (int processor = 0; processor < count; ++processor) {
    const std::string folder = formatted("sys/devices/system/cpu/cpu{}/", processor);
    files[folder + "topology/thread_siblings_list"] = processor < 2 * performance
                                                          ? formatted("{}-{}\n", processor & ~1, processor | 1)
                                                          : formatted("{}\n", processor);
    if (processor < count - uncached) files[folder + "cache/index3/level"] = "3\n";
  }
  return files;
}

std::string budget_of(const Machine& machine, int first, int end, std::optional<double> quota = std::nullopt) {
  const ThreadBudget budget = thread_budget_for(machine.system().cores(processors_from(first, end)), quota);
  return formatted("{}: {}", budget.threads, budget.reason);
}

TEST(ThreadBudget, CountsEfficiencyCoresAndSaysSo) {
  const Machine desktop(hybrid_processor(8, 16, 0));
  EXPECT_EQ(budget_of(desktop, 0, 32), "24: 8 performance and 16 efficiency cores");
  EXPECT_EQ(budget_of(desktop, 0, 16), "8: 8 physical cores");
  EXPECT_EQ(budget_of(desktop, 16, 32), "16: 16 physical cores");
  EXPECT_EQ(budget_of(desktop, 0, 32, 10), "10: a CPU quota of 10 cores");
}

TEST(ThreadBudget, LeavesOutLowPowerCoresOnlyWhereTheyAreAThirdKind) {
  const Machine laptop(hybrid_processor(6, 10, 2),
                       {{"sys/devices/cpu_atom/cpus", "12-19\n"}, {"sys/devices/cpu_lowpower/cpus", "20,21\n"}});
  EXPECT_EQ(budget_of(laptop, 0, 22), "14: 6 performance and 8 efficiency cores, without the 2 low-power ones");
  EXPECT_EQ(budget_of(Machine(hybrid_processor(4, 4, 4)), 0, 12), "8: 4 performance and 4 efficiency cores");
}

// Each core's capacity, and its MIDR_EL1.
Files arm_processor(const std::vector<std::pair<int, uint32_t>>& cores) {
  Files files = {{"sys/devices/system/cpu/online", formatted("0-{}\n", cores.size() - 1)}};
  for (size_t core = 0; core < cores.size(); ++core) {
    const std::string folder = formatted("sys/devices/system/cpu/cpu{}/", core);
    files[folder + "cpu_capacity"] = formatted("{}\n", cores[core].first);
    files[folder + "regs/identification/midr_el1"] = formatted("{:#018x}\n", cores[core].second);
  }
  return files;
}

TEST(ThreadBudget, TellsArmsLittleCoresByTheirCapacity) {
  const Machine board(arm_processor({{414, 0}, {414, 0}, {414, 0}, {1002, 0}, {1024, 0}}));
  EXPECT_EQ(budget_of(board, 0, 5), "5: 2 performance and 3 efficiency cores");
  EXPECT_EQ(budget_of(board, 0, 3), "3: 3 physical cores");
  EXPECT_EQ(budget_of(board, 3, 5), "2: 2 physical cores");
}

TEST(Processor, OfArmIsNamedForTheDesignsOfItsCores) {
  const auto name = [](const Files& files) { return name_of_arm_cores(Machine(files).system().arm_core_ids()); };
  EXPECT_EQ(name(arm_processor({{414, 0x412FD050}, {414, 0x412FD050}, {1024, 0x414FD0B0}})), "Cortex-A55 + Cortex-A76");
  EXPECT_EQ(name(arm_processor({{1024, 0x611F0221}})), "Arm64 core 0x022 of implementer 0x61");
  EXPECT_EQ(name({}), "Arm64 processor");
}

TEST(Teams, FollowTheNodesInProportionToTheirCores) {
  const Machine server({{"sys/devices/system/node/online", "0,2-3\n"},
                        {"sys/devices/system/node/node0/cpulist", "0-1,4-5\n"},
                        {"sys/devices/system/node/node2/cpulist", "2-3,6-7\n"},
                        {"sys/devices/system/node/node3/cpulist", "\n"}});
  const auto teams = [&](size_t threads, int processors) {
    std::string text;
    for (const Team& team : teams_for(threads, server.system().cores(processors_from(0, processors)))) {
      text += formatted("[{},{}) on {}:", team.first, team.end, team.node ? std::to_string(*team.node) : "any");
      for (const int processor : team.processors) text += std::to_string(processor);
      text += ' ';
    }
    return text;
  };
  EXPECT_EQ(teams(8, 8), "[0,4) on 0:0145 [4,8) on 2:2367 ");
  EXPECT_EQ(teams(5, 6), "[0,3) on 0:0145 [3,5) on 2:23 ");
  EXPECT_EQ(teams(4, 8), "[0,4) on any: ");
  EXPECT_EQ(teams(4, 2), "[0,4) on any: ");
}

TEST(Teams, KeepTheirThreadsOnTheirProcessors) {
  const int last = usable_cores().back().processors.back();
  std::thread([&] {
    keep_thread_on(std::vector{last});
    ASSERT_EQ(usable_cores().size(), 1U);
    EXPECT_EQ(usable_cores().front().processors, std::vector{last});
  }).join();
}

TEST(Pages, PreferTheirNodeAndDoWithoutOneThatIsNotThere) {
  const Pages elsewhere(4096, 999);
  EXPECT_EQ(std::exchange(*elsewhere.data(), std::byte{1}), std::byte{0});

  const uint32_t node = usable_cores().front().node;
  const Pages pages(size_t{4} << 20, node);
  int mode = 0;
  std::array<unsigned long, 16> nodes{};
  if (syscall(SYS_get_mempolicy, &mode, nodes.data(), 1024UL, pages.data(), long{MPOL_F_ADDR}) != 0) {
    GTEST_SKIP() << "this system has no NUMA policies";
  }
  EXPECT_EQ(mode, MPOL_PREFERRED);
  EXPECT_EQ(nodes.at(node / 64), 1UL << (node % 64));
  with_numa_policy({NumaPolicy::kInterleave}, [] { EXPECT_TRUE(has_numa_policy()); });
}

TEST(ThreadBudget, FollowsTheAffinityMask) {
  cpu_set_t before;
  ASSERT_EQ(sched_getaffinity(0, sizeof before, &before), 0);
  cpu_set_t one = {};
  CPU_SET(sched_getcpu(), &one);
  ASSERT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
  EXPECT_EQ(thread_budget().threads, 1);
  ASSERT_EQ(sched_setaffinity(0, sizeof before, &before), 0);
  EXPECT_LE(thread_budget().threads, CPU_COUNT(&before));
}

TEST(AvailableMemory, IsTheLeastOfTheSystemAndTheAddressSpace) {
  const Machine machine(unified_host(), {{"sys/fs/cgroup/user.slice/memory.max", "max\n"}});
  EXPECT_EQ(machine.system().available_memory(kNoLimit), 8000U * 1024);
  EXPECT_EQ(machine.system().available_memory(5000 * 1024), 3000U * 1024);
  EXPECT_EQ(machine.system().available_memory(1000), 0U);
  EXPECT_EQ(Machine({}).system().available_memory(kNoLimit), kNoLimit);
}

TEST(AvailableMemory, InAControlGroupCountsThePageCacheAsFree) {
  const Machine unified(unified_host(),
                        {{"sys/fs/cgroup/user.slice/app:1.scope/memory.max", "900000\n"},
                         {"sys/fs/cgroup/user.slice/memory.max", "1000000\n"},
                         {"sys/fs/cgroup/user.slice/memory.current", "990000\n"},
                         {"sys/fs/cgroup/user.slice/memory.stat",
                          "anon 400000\nfile 590000\nshmem 90000\ninactive_file 300000\nactive_file 200000\n"}});
  EXPECT_EQ(unified.system().available_memory(kNoLimit), 510000U);
  const Machine version1(version1_container(),
                         {{"sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n"},
                          {"sys/fs/cgroup/memory/job/memory.limit_in_bytes", "1000000\n"},
                          {"sys/fs/cgroup/memory/job/memory.usage_in_bytes", "700000\n"},
                          {"sys/fs/cgroup/memory/job/memory.stat",
                           "inactive_file 1\nactive_file 1\ntotal_inactive_file 100000\ntotal_active_file 50000\n"}});
  EXPECT_EQ(version1.system().available_memory(kNoLimit), 450000U);
}

TEST(AvailableMemory, IsKnownOnThisMachine) {
  EXPECT_GT(available_memory(), 0U);
  EXPECT_LT(available_memory(), uint64_t{1} << 50);
}

TEST(SystemFiles, ThatAreGarbledLeaveTheOtherLimitsInForce) {
  std::mt19937 random(1);
  for (int round = 0; round < 100; ++round) {
    Files files = round % 2 == 0 ? unified_host() : version1_container();
    for (const char* name : {"proc/self/cgroup", "proc/self/mountinfo"}) {
      std::string& text = files[name];
      for (int edit = 0; edit < 3; ++edit)
        text.replace(random() % text.size(), random() % 4, 1, " :\n/."[random() % 5]);
    }
    const Machine machine(files);
    EXPECT_EQ(machine.system().cpu_quota(), std::nullopt);
    EXPECT_EQ(machine.system().available_memory(kNoLimit), 8000U * 1024);
  }
}

TEST(Pages, AreZeroedAlignedAndWritable) {
  constexpr size_t kHuge = size_t{2} << 20;
  for (const size_t size : {size_t{1}, size_t{4097}, kHuge, 3 * kHuge + 5}) {
    Pages first(size);
    const Pages pages = std::move(first);
    EXPECT_EQ(pages.size(), size);
    EXPECT_EQ(reinterpret_cast<uintptr_t>(pages.data()) % (size >= kHuge ? kHuge : 4096), 0U);
    EXPECT_EQ(std::exchange(pages.data()[0], std::byte{0}), std::byte{0});
    EXPECT_EQ(std::exchange(pages.data()[size - 1], std::byte{1}), std::byte{0});
  }
  EXPECT_EQ(Pages(0).data(), nullptr);
}

TEST(Pages, BeyondTheAddressSpaceAreAnError) {
  for (const size_t size : {size_t{1} << 60, SIZE_MAX}) {
    EXPECT_THAT(test::error_of(SF_ERROR_OUT_OF_MEMORY, [&] { Pages pages(size); }), HasSubstr("cannot allocate"));
  }
}

// The first line of /proc/cpuinfo with this key, and a space after it.
std::string cpuinfo_line(std::string_view key) {
  std::ifstream file("/proc/cpuinfo");
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with(key)) return line + " ";
  }
  return {};
}

TEST(Processor, HasWhatTheKernelReports) {
  const std::string flags = cpuinfo_line("flags");
  for (const char* name : {"avx", "avx2", "fma", "f16c", "avx512f", "avx512bw", "avx512dq", "avx512vl"}) {
    EXPECT_EQ(processor_has(name), flags.find(formatted(" {} ", name)) != std::string::npos) << name;
  }
  EXPECT_EQ(processor_has("avx512vnni"), flags.find(" avx512_vnni ") != std::string::npos);
  EXPECT_EQ(processor_has("avxvnni"), flags.find(" avx_vnni ") != std::string::npos);
  EXPECT_EQ(processor_has("dotprod"), cpuinfo_line("Features").find(" asimddp ") != std::string::npos);
  EXPECT_EQ(processor_has("i8mm"), cpuinfo_line("Features").find(" i8mm ") != std::string::npos);
  EXPECT_FALSE(processor_has("unheard-of"));
  EXPECT_THAT(processor_name(), testing::Not(testing::IsEmpty()));
  if (!flags.empty()) {
    EXPECT_THAT(cpuinfo_line("model name"), HasSubstr(": " + processor_name() + " "));
  }
}

TEST(Environment, GivesUtf8OrNothing) {
  setenv("SUREFOOT_EXAMPLE", "modèle", 1);
  EXPECT_EQ(environment_variable("SUREFOOT_EXAMPLE"), "modèle");
  unsetenv("SUREFOOT_EXAMPLE");
  EXPECT_EQ(environment_variable("SUREFOOT_EXAMPLE"), "");
}

TEST(FormattedBytes, UsesTheLargestUnitThatFits) {
  EXPECT_EQ(formatted_bytes(1023), "1023 bytes");
  EXPECT_EQ(formatted_bytes(1536), "1.5 KiB");
  EXPECT_EQ(formatted_bytes(uint64_t{3} << 30), "3.0 GiB");
  EXPECT_EQ(formatted_bytes(uint64_t{1} << 50), "1024.0 TiB");
}

}  // namespace
}  // namespace surefoot
