// Checks a device's results for a model, tensor by tensor, against another device's or a saved trace's.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "devices/request.h"
#include "models/network.h"
#include "runtime/control.h"
#include "verify/report.h"

namespace surefoot::verification {

struct Options {
  DeviceRequest device;  // Its first name, strictly.
  Conversion conversion;
  Control control;
  Format kv_cache = Format::kF16;
  std::optional<std::string> against;                  // A device. With neither of these, the reference.
  std::optional<std::filesystem::path> against_trace;  // It brings its own tokens.
  std::optional<std::string> prompt;
  std::optional<std::filesystem::path> save;
};

// A device that is wrong, or lacks an op, is in the report. One that cannot start, or fails, is an Error.
Report verify_model(const std::filesystem::path& path, const Options& options);

// Fails unless the two are of one model, and their ops were fed the same inputs.
Report compare_traces(const std::filesystem::path& path, const std::filesystem::path& against);

}  // namespace surefoot::verification
