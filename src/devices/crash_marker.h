// For a driver that runs in the app's own process: a file that says, while a call is under way, that it is. If the
// process dies there, the next one finds the file.
#pragma once

#include <filesystem>
#include <optional>
#include <string_view>

#include "base/locked_file.h"
#include "base/process.h"

namespace surefoot {

class CrashMarker {
 public:
  // Where `folder` is empty or cannot be written, it does nothing.
  CrashMarker(const std::filesystem::path& folder, std::string_view driver);
  ~CrashMarker();
  CrashMarker(const CrashMarker&) = delete;
  CrashMarker& operator=(const CrashMarker&) = delete;

  // Whether a process died in a call of this driver. It removes the markers of all that have ended.
  static bool take_crash(const std::filesystem::path& folder, std::string_view driver);

  // The span of one call.
  class Risk {
   public:
    explicit Risk(CrashMarker* marker) : marker_(marker) { set('1'); }
    ~Risk() { set('0'); }
    Risk(const Risk&) = delete;
    Risk& operator=(const Risk&) = delete;

   private:
    void set(char state) const {
      if (marker_ != nullptr && marker_->file_) marker_->file_->put(state);
    }

    CrashMarker* marker_;
  };

 private:
  std::filesystem::path path_;
  std::optional<LockedFile> file_;
  uint64_t owner_ = process_id();
};

}  // namespace surefoot
