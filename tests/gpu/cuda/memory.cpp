#include "gpu/cuda/memory.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>

namespace surefoot::stand_in {
namespace {

uint64_t in_use = 0;
uint64_t latest_region = 0;

// As the driver does: large blocks take whole pages of 2 MiB.
uint64_t footprint(uint64_t bytes) {
  const uint64_t unit = bytes > (1 << 20) ? 2 << 20 : 512;
  return (bytes + unit - 1) / unit * unit;
}

}  // namespace

std::array<Region, kRegionCount> regions;

void refuse_access(uint64_t address, size_t bytes, size_t alignment) {
  const std::string access = "an access of " + std::to_string(bytes) + " bytes";
  if (!is_on_card(address)) throw Fault(CUDA_ERROR_ILLEGAL_ADDRESS, access + " to what is not the card's memory");
  const std::string place = " at " + std::to_string(offset_of(address)) + " of " +
                            std::to_string(region_of(address).bytes) +
                            (is_shared(address) ? " in shared memory" : " in a buffer");
  if (address % alignment != 0) throw Fault(CUDA_ERROR_MISALIGNED_ADDRESS, access + " is misaligned" + place);
  throw Fault(CUDA_ERROR_ILLEGAL_ADDRESS, access + " is out of bounds" + place);
}

// Numbers are used in turn, so that an address which was freed stays invalid for long.
uint64_t allocate(uint64_t bytes) {
  for (uint64_t tries = 1; tries < kRegionCount; ++tries) {
    latest_region = (latest_region % (kRegionCount - 1)) + 1;
    Region& region = regions[latest_region];
    if (region.data != nullptr) continue;
    void* data = std::malloc(bytes);
    if (data == nullptr) return 0;
    region = {static_cast<std::byte*>(std::memset(data, 0xFF, bytes)), bytes};
    in_use += footprint(bytes);
    return kSharedMemory + (latest_region << kOffsetBits);
  }
  return 0;
}

bool release(uint64_t address) {
  Region& region = region_of(address);
  if (!is_on_card(address) || is_shared(address) || offset_of(address) != 0 || region.data == nullptr) return false;
  in_use -= footprint(region.bytes);
  std::free(region.data);
  region = {};
  return true;
}

uint64_t allocated_bytes() { return in_use; }

}  // namespace surefoot::stand_in
