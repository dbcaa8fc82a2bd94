// Uncompressed samples, as WAV files and Windows' decoders lay them out.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace surefoot::decoder {

struct SampleFormat {
  enum Kind { kInteger, kFloat, kALaw, kMuLaw };

  Kind kind = kInteger;  // An integer of one byte is unsigned, and the others signed.
  uint32_t bytes = 0;
  bool is_big_endian = false;

  [[nodiscard]] bool is_known() const;
};

// Of at most 8 bytes.
uint64_t unsigned_of(std::span<const uint8_t> bytes, bool is_big_endian);

// Fills `samples` with all the whole samples in `bytes`, scaled to ±1. The format must be known.
void convert_samples(const SampleFormat& format, std::span<const uint8_t> bytes, std::vector<float>& samples);

}  // namespace surefoot::decoder
