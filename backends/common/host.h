// The host's processor and memory, for back ends that run on them.
#pragma once

#include <string_view>

#include "surefoot/plugin.h"

namespace surefoot::backend {

sfp_device_info host_device(std::string_view name);

// Fails with SF_ERROR_OUT_OF_MEMORY if a new page of the KV cache would leave the machine next to nothing. Systems
// that overcommit would grant it, and end the process when it is touched.
void require_room_for_page(uint64_t bytes);

}  // namespace surefoot::backend
