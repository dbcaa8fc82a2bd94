#include "devices/crash_marker.h"

#include <atomic>
#include <cstdlib>

#include "base/formatted.h"
#include "base/path.h"

namespace surefoot {

CrashMarker::CrashMarker(const std::filesystem::path& folder, std::string_view driver) {
  static std::atomic<uint32_t> made = 0;
  if (folder.empty()) return;
  path_ = folder / "markers" / formatted("{}.{}.{}", driver, owner_, made++);
  std::error_code unwritable;
  create_directories(path_.parent_path(), unwritable);
  file_.open(path_, std::ios::binary);
}

CrashMarker::~CrashMarker() {
  file_.close();
  std::error_code absent;
  if (owner_ == process_id()) remove(path_, absent);
}

bool CrashMarker::take_crash(const std::filesystem::path& folder, std::string_view driver) {
  if (folder.empty()) return false;
  bool crashed = false;
  std::error_code failure;
  for (std::filesystem::directory_iterator at(folder / "markers", failure), end; at != end; at.increment(failure)) {
    const std::string name = to_utf8(at->path().filename());
    if (!name.starts_with(formatted("{}.", driver))) continue;
    if (is_running(std::strtoull(&name[driver.size() + 1], nullptr, 10))) continue;
    crashed = crashed || std::ifstream(at->path()).get() == '1';
    remove(at->path(), failure);
  }
  return crashed;
}

}  // namespace surefoot
