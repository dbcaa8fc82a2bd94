// Any bytes as a trace. They are given the right checksum, without which nothing would get past it.

#include <cstdlib>
#include <vector>

#include "base/error.h"
#include "verify/checksum.h"
#include "verify/trace.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace surefoot;
  const std::span<const std::byte> given = std::as_bytes(std::span(data, size));
  std::vector<std::byte> bytes(given.begin(), given.end());
  const uint32_t checksum = verification::crc32(given);
  for (int shift = 0; shift < 32; shift += 8) bytes.push_back(static_cast<std::byte>(checksum >> shift));
  try {
    for (const auto& [name, tensor] : verification::parse_trace(bytes, "fuzz.trace").tensors) {
      if (tensor.offset > bytes.size() || tensor.bytes > bytes.size() - tensor.offset) std::abort();
    }
  } catch (const Error&) {
    return 0;
  }
  return 0;
}
