// The stand-in card's memory. An address is a region's number and an offset, in a part of the address space that the
// processor cannot map, so the host crashes on one and a kernel reaches it only through these checks.
#pragma once

#include <cuda.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string>

namespace surefoot::stand_in {

// What ends a kernel, and its context with it.
struct Fault : std::runtime_error {
  Fault(CUresult code, const std::string& what) : std::runtime_error(what), result(code) {}

  CUresult result;
};

struct Region {
  std::byte* data = nullptr;
  uint64_t bytes = 0;
  bool is_written_by_kernels = false;
};

inline constexpr int kOffsetBits = 40;
inline constexpr uint64_t kRegionCount = uint64_t{1} << 16;
inline constexpr uint64_t kSharedMemory = uint64_t{1} << 62;  // Region 0: that of the block which is running.

extern std::array<Region, kRegionCount> regions;

inline bool is_on_card(uint64_t address) { return (address - kSharedMemory) >> kOffsetBits < kRegionCount; }
inline bool is_shared(uint64_t address) { return (address - kSharedMemory) >> kOffsetBits == 0; }
inline Region& region_of(uint64_t address) { return regions[(address >> kOffsetBits) % kRegionCount]; }
inline uint64_t offset_of(uint64_t address) { return address % (uint64_t{1} << kOffsetBits); }

[[noreturn]] void refuse_access(uint64_t address, size_t bytes, size_t alignment);

inline std::byte* locate(uint64_t address, size_t bytes, size_t alignment) {
  const Region& region = region_of(address);
  if (!is_on_card(address) || offset_of(address) + bytes > region.bytes || address % alignment != 0) {
    refuse_access(address, bytes, alignment);
  }
  return region.data + offset_of(address);
}

// Its bytes start as NaN in every type of float. 0 if there is no room.
uint64_t allocate(uint64_t bytes);
// False unless `allocate` gave that address.
bool release(uint64_t address);
uint64_t allocated_bytes();

}  // namespace surefoot::stand_in
