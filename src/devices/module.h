// A back end that runs in this process.
#pragma once

#include <filesystem>
#include <memory>

#include "devices/crash_marker.h"
#include "devices/device.h"

namespace surefoot {

// Fails with SF_ERROR_DEVICE if the file cannot be loaded. With a `marker`, it is set during each call but a wait.
std::shared_ptr<Backend> load_module(const std::filesystem::path& file, std::unique_ptr<CrashMarker> marker = nullptr);

}  // namespace surefoot
