// What one device made of one named tensor in one step: the unit of a trace and of a report.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "verify/matrix.h"

namespace surefoot::verification {

// docs/verify.md lists the words that these fields hold.
struct Label {
  std::string name;
  std::string step;
  std::string scope;
  std::string op;
  std::string type;
  std::string weights;
  std::optional<uint32_t> layer;

  [[nodiscard]] std::string key() const { return step + "/" + name; }
};

// Why a device gave no values.
struct Absence {
  bool unsupported = false;  // It lacks an op. Otherwise, nothing is held against it.
  std::string reason;
};

struct Record {
  Label label;
  std::vector<std::string> kernels;
  std::optional<Absence> absence;
  Matrix baseline;    // What later ops were fed in its place.
  Matrix values;      // The device's. These two are empty if there is an absence.
  Matrix tolerances;  // How far the device may be from the exact result.
};

// What a run was of.
struct Subject {
  std::string model;
  std::string fingerprint;  // Empty unless a trace is involved.
  std::string quantize;
  std::string device;
  std::string device_name;
  std::string baseline;  // The device whose results were fed to each op.
  std::vector<int32_t> tokens;
};

}  // namespace surefoot::verification
