#include "decoders/samples.h"

#include <bit>

namespace surefoot::decoder {
namespace {

// G.711 has a sign, a segment of three bits and a step of four. A-law inverts every other bit, and µ-law all.
float from_a_law(uint32_t byte) {
  byte ^= 0x55;
  const uint32_t segment = (byte >> 4) & 7;
  const uint32_t step = ((byte & 15) << 4) + 8;
  const auto level = static_cast<float>(segment == 0 ? step : (step + 256) << (segment - 1));
  return ((byte & 0x80) != 0 ? level : -level) * 0x1p-15F;
}

float from_mu_law(uint32_t byte) {
  constexpr uint32_t kBias = 132;
  byte ^= 0xFF;
  const auto level = static_cast<float>(((((byte & 15) << 3) + kBias) << ((byte >> 4) & 7)) - kBias);
  return ((byte & 0x80) != 0 ? -level : level) * 0x1p-15F;
}

float sample_of(const SampleFormat& format, uint64_t bits) {
  switch (format.kind) {
    case SampleFormat::kFloat:
      return format.bytes == 4 ? std::bit_cast<float>(static_cast<uint32_t>(bits))
                               : static_cast<float>(std::bit_cast<double>(bits));
    case SampleFormat::kALaw:
      return from_a_law(static_cast<uint32_t>(bits));
    case SampleFormat::kMuLaw:
      return from_mu_law(static_cast<uint32_t>(bits));
    default:
      if (format.bytes == 1) bits ^= 0x80;
      return static_cast<float>(static_cast<int64_t>(bits << (64 - (8 * format.bytes)))) * 0x1p-63F;
  }
}

}  // namespace

bool SampleFormat::is_known() const {
  if (kind == kInteger) return bytes >= 1 && bytes <= 8;
  return kind == kFloat ? bytes == 4 || bytes == 8 : bytes == 1;
}

uint64_t unsigned_of(std::span<const uint8_t> bytes, bool is_big_endian) {
  uint64_t value = 0;
  for (size_t i = 0; i < bytes.size(); ++i) value = (value << 8) | bytes[is_big_endian ? i : bytes.size() - 1 - i];
  return value;
}

void convert_samples(const SampleFormat& format, std::span<const uint8_t> bytes, std::vector<float>& samples) {
  samples.resize(bytes.size() / format.bytes);
  for (size_t i = 0; i < samples.size(); ++i) {
    samples[i] = sample_of(format, unsigned_of(bytes.subspan(i * format.bytes, format.bytes), format.is_big_endian));
  }
}

}  // namespace surefoot::decoder
