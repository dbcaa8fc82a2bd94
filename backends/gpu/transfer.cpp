#include "gpu/transfer.h"

#include <algorithm>
#include <cstring>

namespace surefoot::gpu {
namespace {

// Large enough that a submission's fixed cost is lost in the copy.
constexpr uint64_t kStagingBytes = uint64_t{16} << 20;

}  // namespace

std::unique_ptr<Commands> Transfers::start_copy(std::span<const std::pair<Range, Range>> ranges) {
  std::unique_ptr<Commands> commands = context_.driver().create_commands(0);
  for (const auto& [from, to] : ranges) commands->copy(from, to);
  commands->end();
  context_.submit(*commands);
  return commands;
}

void Transfers::copy(std::span<const std::pair<Range, Range>> ranges) {
  if (ranges.empty()) return;
  const std::unique_ptr<Commands> commands = start_copy(ranges);
  context_.finish();
}

void Transfers::upload(Range to, uint64_t unit, const Fill& fill) {
  if (to.bytes == 0) return;
  if (is_unified()) {
    fill(0, {to.data(), to.bytes});
    return;
  }
  const uint64_t chunk = std::min(to.bytes, std::max(unit, kStagingBytes - (kStagingBytes % unit)));
  std::unique_ptr<Commands> copying;
  try {
    for (uint64_t offset = 0; offset < to.bytes; offset += chunk) {
      Allocation& staging = staging_[offset / chunk % 2];
      if (staging.bytes < chunk) staging = context_.allocate(chunk, Memory::kUpload);
      const Range from = staging.whole().part(0, std::min(chunk, to.bytes - offset));
      fill(offset, {from.data(), from.bytes});
      if (copying) context_.finish();
      copying = start_copy({{{from, to.part(offset, from.bytes)}}});
    }
    context_.finish();
  } catch (...) {
    context_.driver().drain();
    throw;
  }
}

void Transfers::upload(Range to, std::span<const std::byte> from) {
  upload(to.part(0, from.size()), 1,
         [&](uint64_t offset, std::span<std::byte> into) { std::memcpy(into.data(), &from[offset], into.size()); });
}

// Through a buffer of its own on unified memory too, which the processor often reads uncached.
void Transfers::download(Range from, std::span<std::byte> into) {
  const uint64_t chunk = std::min<uint64_t>(into.size(), kStagingBytes);
  if (readback_.bytes < chunk) readback_ = context_.allocate(chunk, Memory::kReadback);
  for (uint64_t offset = 0; offset < into.size(); offset += chunk) {
    const Range to = readback_.whole().part(0, std::min(chunk, into.size() - offset));
    copy({{{from.part(offset, to.bytes), to}}});
    std::memcpy(&into[offset], to.data(), to.bytes);
  }
}

}  // namespace surefoot::gpu
