// The library of a GPU's API, which the user may swap for another.
#pragma once

#include <memory>
#include <string_view>

#include "base/library.h"

namespace surefoot::gpu {

struct DriverLibrary {
  const char* variable;     // If set, it names the file by its absolute path.
  const char* system_name;  // Otherwise it is the system's library of this name.
  std::string_view what;    // Such as "Vulkan loader".
  std::string_view advice;  // For a machine without it.

  // Fails with SF_ERROR_DEVICE.
  [[nodiscard]] std::unique_ptr<Library> open() const;
};

}  // namespace surefoot::gpu
