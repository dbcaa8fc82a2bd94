#include "devices/crash_marker.h"

#include <random>

#include "base/formatted.h"
#include "base/path.h"

namespace surefoot {

// Its name has no process id, since in a container every launch may have the same.
CrashMarker::CrashMarker(const std::filesystem::path& folder, std::string_view driver) {
  if (folder.empty()) return;
  path_ = folder / "markers" / formatted("{}.{:x}", driver, std::random_device()());
  std::error_code unwritable;
  create_directories(path_.parent_path(), unwritable);
  file_.emplace(path_);
}

CrashMarker::~CrashMarker() {
  std::error_code absent;
  if (owner_ == process_id()) remove(path_, absent);
}

bool CrashMarker::take_crash(const std::filesystem::path& folder, std::string_view driver) {
  if (folder.empty()) return false;
  bool crashed = false;
  std::error_code failure;
  for (std::filesystem::directory_iterator at(folder / "markers", failure), end; at != end; at.increment(failure)) {
    if (!to_utf8(at->path().filename()).starts_with(formatted("{}.", driver))) continue;
    const LockedFile abandoned(at->path());
    crashed = crashed || abandoned.get() == '1';
    if (abandoned.is_held()) remove(at->path(), failure);
  }
  return crashed;
}

}  // namespace surefoot
