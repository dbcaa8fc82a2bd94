#include "common/host.h"

#include "base/error.h"
#include "base/memory.h"

namespace surefoot::backend {

sfp_device_info host_device(std::string_view name) {
  sfp_device_info info{.free_bytes = available_memory()};
  name.copy(info.name, sizeof info.name - 1);
  return info;
}

void require_room_for_page(uint64_t bytes) {
  constexpr uint64_t kLeftForTheHost = uint64_t{32} << 20;
  const uint64_t available = available_memory();
  if (bytes + kLeftForTheHost > available) {
    fail(SF_ERROR_OUT_OF_MEMORY,
         "out of memory: the context needs {} more and only {} is left; set a shorter context length",
         formatted_bytes(bytes), formatted_bytes(available));
  }
}

}  // namespace surefoot::backend
