// Tensors of random weights, in any format.
#pragma once

#include <algorithm>
#include <cmath>
#include <map>
#include <ostream>
#include <random>
#include <string>

#include "base/error.h"
#include "quant/format.h"
#include "quant/half.h"
#include "support/gguf_writer.h"

namespace surefoot::synthetic {

struct Tensor {
  std::string name;
  uint64_t rows;  // 0 for a norm's gains, or a bias.
  uint64_t columns;
  Format format = Format::kF32;

  [[nodiscard]] uint64_t bytes() const { return std::max<uint64_t>(rows, 1) * info(format).bytes_for(columns); }
};

// Writes tensors out of pools of valid random blocks, which is far quicker than drawing each weight. No kernel can
// exploit the repeats. A matrix keeps the size of the rows that it multiplies, so that no value overflows in any depth.
class RandomWeights {
 public:
  void write(const Tensor& tensor, std::ostream& file) {
    if (tensor.rows == 0) {
      const float middle = tensor.name.ends_with(".bias") ? 0 : 1;
      for (uint64_t i = 0; i < tensor.columns; ++i) file << test::bytes_of(middle + (0.25F * uniform()));
      return;
    }
    Pool& pool = pools_[{tensor.format, tensor.columns}];
    const float deviation = 1 / std::sqrt(static_cast<float>(tensor.columns));
    for (uint64_t left = tensor.bytes(); left > 0;) {
      const size_t full = kPoolBlocks * info(tensor.format).block_bytes;
      const size_t count = std::min<uint64_t>(left, full - pool.next);
      while (pool.bytes.size() < pool.next + count) pool.bytes += block(tensor.format, deviation);
      file.write(&pool.bytes[pool.next], static_cast<std::streamsize>(count));
      pool.next = (pool.next + count) % full;
      left -= count;
    }
  }

 private:
  static constexpr size_t kPoolBlocks = 65521;  // A prime, so that rows and tensors differ although they repeat it.

  struct Pool {
    std::string bytes;
    size_t next = 0;
  };

  // Between -1 and 1. The standard's distributions differ from one library to the next.
  float uniform() { return (static_cast<float>(random_() >> 8) * 0x1p-23F) - 1; }

  std::string block(Format format, float deviation) {
    const float weight = deviation * std::sqrt(3.0F) * uniform();
    switch (format) {
      case Format::kF32:
        return test::bytes_of(weight);
      case Format::kF16:
        return test::bytes_of(to_half(weight).bits);
      case Format::kBF16:
        return test::bytes_of(weight).substr(2);
      // Each divisor is the deviation of random codes under a scale of 1, and each offset centres them.
      case Format::kQ8_0:
        return random_codes(format, weight / 73.6F);
      case Format::kQ4_0:
        return random_codes(format, weight / 4.6F);
      case Format::kQ4_1:
        return random_codes(format, weight / 4.6F, -7.5F);
      case Format::kQ5_0:
        return random_codes(format, weight / 9.2F);
      case Format::kQ5_1:
        return random_codes(format, weight / 9.2F, -15.5F);
      case Format::kQ2_K:
        return random_codes(format, weight / 16.3F, 1.5F);
      case Format::kQ3_K:
        return random_codes(format, weight / 43.3F);
      case Format::kQ4_K:
        return random_codes(format, weight / 258, 7.5F);
      case Format::kQ5_K:
        return random_codes(format, weight / 527, 15.5F);
      case Format::kQ6_K:
        return random_codes(format, weight / 1366);
      case Format::kIQ4_NL:
        return random_codes(format, weight / 67.3F);
      case Format::kIQ4_XS:
        return random_codes(format, weight / 1248);
      default:
        fail(SF_ERROR_ARGUMENT, "no file holds {}", info(format).name);
    }
  }

  // The offset, in units of the scale, is stored after it.
  std::string random_codes(Format format, float scale, float offset = 0) {
    std::string bytes(info(format).block_bytes, '\0');
    std::ranges::generate(bytes, [&] { return static_cast<char>(random_()); });
    if (format == Format::kQ8_0) std::ranges::replace(bytes, '\x80', '\0');  // Quantisers never write -128.
    std::string halves = test::bytes_of(to_half(scale).bits);
    if (offset != 0) halves += test::bytes_of(to_half(scale * offset).bits);
    const bool come_last = format == Format::kQ2_K || format == Format::kQ3_K || format == Format::kQ6_K;
    bytes.replace(come_last ? bytes.size() - halves.size() : 0, halves.size(), halves);
    return bytes;
  }

  std::mt19937 random_;
  std::map<std::pair<Format, uint64_t>, Pool> pools_;
};

}  // namespace surefoot::synthetic
