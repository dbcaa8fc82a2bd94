// The WAV module of Windows, which needs nothing of that system.

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <span>

#include "decoders/stream.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  std::span<const uint8_t> rest(data, size);
  const auto read = [](void* self, void* into, int64_t bytes) {
    auto& unread = *static_cast<std::span<const uint8_t>*>(self);
    const int64_t count = std::min(bytes, std::ssize(unread));
    std::copy_n(unread.begin(), count, static_cast<uint8_t*>(into));
    unread = unread.subspan(count);
    return count;
  };
  const bool is_pipe = size % 2 != 0;
  const sfa_source source = {&rest, is_pipe ? -1 : static_cast<int64_t>(size), read, nullptr};
  try {
    const auto stream = surefoot::decoder::open_stream(source);
    uint64_t samples = 0;
    for (sfa_block block = stream->read(); block.frames > 0; block = stream->read()) {
      samples += block.frames * block.channels;
      if (samples > size) std::abort();
    }
  } catch (const surefoot::Error&) {
    return 0;
  }
  return 0;
}
