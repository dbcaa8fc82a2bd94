#include "gpu/driver_library.h"

#include "base/environment.h"
#include "base/error.h"
#include "base/file_system.h"
#include "base/path.h"

namespace surefoot::gpu {

std::unique_ptr<Library> DriverLibrary::open() const {
  const std::string chosen = environment_variable(variable);
  if (!chosen.empty() && !is_absolute_path(to_path(chosen))) {
    fail(SF_ERROR_DEVICE, "{} must be an absolute path, not \"{}\"", variable, chosen);
  }
  try {
    return std::make_unique<Library>(to_path(chosen.empty() ? system_name : chosen));
  } catch (const Error& error) {
    fail(SF_ERROR_DEVICE, "there is no {} ({}); {}", what, error.what(), advice);
  }
}

}  // namespace surefoot::gpu
