// An Arm processor does not know its own name. Each core says who designed it, and which of their designs it is.
#pragma once

#include <cstdint>
#include <span>
#include <string>

namespace surefoot {

// From each core's MIDR_EL1. Such as "Cortex-A55 + Cortex-A76", or given none "Arm64 processor".
std::string name_of_arm_cores(std::span<const uint64_t> ids);

}  // namespace surefoot
