#include "devices/crash_marker.h"

#include <random>

#include "base/file_system.h"
#include "base/formatted.h"
#include "base/path.h"

namespace surefoot {

// Its name has no process id, since in a container every launch may have the same.
CrashMarker::CrashMarker(const std::filesystem::path& folder, std::string_view driver) {
  if (folder.empty()) return;
  path_ = folder / "markers" / formatted("{}.{:x}", driver, std::random_device()());
  make_folder(path_.parent_path());
  file_.emplace(path_);
}

CrashMarker::~CrashMarker() {
  if (owner_ == process_id()) discard_file(path_);
}

bool CrashMarker::take_crash(const std::filesystem::path& folder, std::string_view driver) {
  if (folder.empty()) return false;
  bool crashed = false;
  std::error_code failure;
  for (const std::filesystem::path& marker : paths_in_folder(folder / "markers", failure)) {
    if (!to_utf8(marker.filename()).starts_with(formatted("{}.", driver))) continue;
    const LockedFile abandoned(marker);
    crashed = crashed || abandoned.get() == '1';
    if (abandoned.is_held()) discard_file(marker);
  }
  return crashed;
}

}  // namespace surefoot
