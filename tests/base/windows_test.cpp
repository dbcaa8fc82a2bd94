// What only Windows has: its spellings of paths, and its records of the processors.

#include <gmock/gmock.h>

#include <cstring>

#include "base/file_system.h"
#include "base/path.h"
#include "base/windows/core_records.h"
#include "support/support.h"

namespace surefoot {
namespace {

std::string spelt(const std::string& path) { return to_utf8(system_path(to_path(path))); }

TEST(WindowsPath, IsVerbatimOnlyWhereItIsLong) {
  const std::string name(250, 'x');
  EXPECT_EQ(spelt("C:/models/../a.gguf"), R"(C:\a.gguf)");
  EXPECT_EQ(spelt("C:/models/./" + name), R"(\\?\C:\models\)" + name);
  EXPECT_EQ(spelt(R"(\\server\share\)" + name), R"(\\?\UNC\server\share\)" + name);
  EXPECT_EQ(spelt(R"(\\?\C:\)" + name), R"(\\?\C:\)" + name);
}

TEST(WindowsPath, OnANetworkShareIsAbsolute) {
  EXPECT_EQ(to_utf8(absolute_path(R"(\\server\share\a.gguf)")), R"(\\server\share\a.gguf)");
  EXPECT_EQ(spelt(to_utf8(absolute_path("//server/share/model/a.json").parent_path() / "b.json")),
            R"(\\server\share\model\b.json)");
  for (const char* path : {R"(\\server\share\a)", R"(C:\a)", "c:/a", R"(\\?\C:\a)"})
    EXPECT_TRUE(is_absolute_path(path));
  for (const char* path : {"C:a", R"(\a)", "a.dll", ""}) EXPECT_FALSE(is_absolute_path(path));
}

TEST(WindowsPath, InTheAnsiCodePageIsRefusedWithTheCause) {
  EXPECT_THAT(test::error_of(SF_ERROR_ARGUMENT, [] { to_path("C:\\Jos\xE9\\a.gguf"); }),
              testing::HasSubstr("not UTF-8"));
  EXPECT_EQ(to_utf8(std::wstring{L'a', wchar_t{0xD800}}), "a\xEF\xBF\xBD");
}

TEST(WindowsPath, OfADeviceIsNoFile) { EXPECT_EQ(entry_at("NUL").kind, FolderEntry::kPipeOrDevice); }

// Written at the offsets of Microsoft's documentation, and not through mingw's structs.
class Records {
 public:
  using Masks = std::vector<GROUP_AFFINITY>;

  void core(WORD group, KAFFINITY mask, BYTE efficiency = 0) { add(0, {0, efficiency}, 24, {{mask, group}}, 1); }
  void node(BYTE number, const Masks& masks, WORD count) { add(1, {number}, 24, masks, count); }
  void cache(BYTE level, KAFFINITY mask) { add(2, {level}, 32, {{mask, 0}}, 0); }

  [[nodiscard]] std::vector<Core> cores(std::optional<GROUP_AFFINITY> allowed = std::nullopt) const {
    return cores_in_records(std::as_bytes(std::span(bytes_)), allowed);
  }

 private:
  void add(DWORD kind, const std::vector<BYTE>& start, size_t masks_at, const Masks& masks, WORD count) {
    const std::array<DWORD, 2> header = {kind, static_cast<DWORD>(8 + masks_at + (16 * masks.size()))};
    bytes_.resize(bytes_.size() + header[1]);
    BYTE* record = &bytes_[bytes_.size() - header[1]];
    std::memcpy(record, header.data(), 8);
    std::memcpy(record + 8, start.data(), start.size());
    std::memcpy(record + 8 + masks_at - 2, &count, 2);
    std::memcpy(record + 8 + masks_at, masks.data(), 16 * masks.size());
  }

  std::vector<BYTE> bytes_;
};

TEST(CoreRecords, TellPerformanceEfficiencyAndLowPowerCoresApart) {
  Records laptop;
  for (int first = 0; first < 12; first += 2) laptop.core(0, KAFFINITY{3} << first, 1);
  for (int processor = 12; processor < 22; ++processor) laptop.core(0, KAFFINITY{1} << processor);
  laptop.cache(2, 0x300000);
  laptop.cache(3, 0xFFFFF);
  EXPECT_EQ(thread_budget_for(laptop.cores(), std::nullopt).reason,
            "6 performance and 8 efficiency cores, without the 2 low-power ones");
  const std::vector<Core> confined = laptop.cores(GROUP_AFFINITY{.Mask = 0b1110});
  ASSERT_EQ(confined.size(), 2U);
  EXPECT_EQ(confined[0].processors, std::vector{1});
  EXPECT_EQ(confined[1].processors, (std::vector{2, 3}));
}

// 64 cores of two processors each, which Windows puts in two groups.
Records workstation() {
  Records records;
  for (const WORD group : {0, 1}) {
    for (int first = 0; first < 64; first += 2) records.core(group, KAFFINITY{3} << first);
  }
  return records;
}

TEST(CoreRecords, OfEveryGroupCountAndNoTeamSpansTwo) {
  Records records = workstation();
  records.node(3, {{~KAFFINITY{0}, 0}, {~KAFFINITY{0}, 1}}, 2);
  EXPECT_EQ(thread_budget_for(records.cores(), std::nullopt).threads, 64);
  const std::vector<Team> teams = teams_for(64, records.cores());
  ASSERT_EQ(teams.size(), 2U);
  EXPECT_EQ(teams[1].first, 32U);
  EXPECT_EQ(teams[1].node, 3U);
  EXPECT_EQ(teams[0].processors.back(), 63);
  EXPECT_EQ(teams[1].processors.front(), 64);
  EXPECT_EQ(teams_for(32, records.cores()).size(), 1U);
  EXPECT_EQ(records.cores(GROUP_AFFINITY{.Mask = 0xF, .Group = 1}).back().processors, (std::vector{66, 67}));
}

TEST(CoreRecords, OfAnOlderWindowsHaveNoCountOfMasks) {
  Records records = workstation();
  records.node(0, {{~KAFFINITY{0}, 0}}, 0);
  records.node(1, {{~KAFFINITY{0}, 1}}, 0);
  EXPECT_EQ(records.cores().front().node, 0U);
  EXPECT_EQ(records.cores().back().node, 1U);
}

TEST(ThreadBudget, KeepsToTheProcessAffinityMask) {
  DWORD_PTR own = 0;
  DWORD_PTR system = 0;
  ASSERT_TRUE(GetProcessAffinityMask(GetCurrentProcess(), &own, &system));
  ASSERT_TRUE(SetProcessAffinityMask(GetCurrentProcess(), own & ~(own - 1)));
  EXPECT_EQ(usable_cores().size(), 1U);
  SetProcessAffinityMask(GetCurrentProcess(), own);
}

}  // namespace
}  // namespace surefoot
