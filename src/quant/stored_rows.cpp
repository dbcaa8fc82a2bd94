#include "quant/stored_rows.h"

#include <algorithm>
#include <cstring>
#include <mutex>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "quant/coded_rows.h"
#include "quant/format.h"

namespace surefoot {
namespace {

class PlainRows final : public StoredRows {
 public:
  explicit PlainRows(const sfp_weight& weight)
      : file_(to_path(weight.path)),
        offset_(weight.offset),
        row_bytes_(info(Format{weight.stored_format}).bytes_for(weight.columns)) {}

  void read(size_t first_row, std::span<std::byte> into) const override {
    file_.read(offset_ + (first_row * row_bytes_), into);
  }

 private:
  File file_;
  uint64_t offset_;
  uint64_t row_bytes_;
};

// A few rows would take a tiny read for each column. So the file is read in bands of many rows, which threads share,
// and a band is kept until as many rows have been taken from it as it has.
class TransposedRows final : public StoredRows {
 public:
  explicit TransposedRows(const sfp_weight& weight)
      : file_(to_path(weight.path)),
        offset_(weight.offset),
        stride_(weight.layout.stride),
        rows_(weight.rows),
        columns_(weight.columns),
        element_bytes_(info(Format{weight.stored_format}).block_bytes),
        bands_((rows_ + kBandRows - 1) / kBandRows) {}

  void read(size_t first_row, std::span<std::byte> into) const override {
    const size_t row_bytes = columns_ * element_bytes_;
    while (!into.empty()) {
      const size_t skipped = first_row % kBandRows;
      const size_t rows = std::min(into.size() / row_bytes, kBandRows - skipped);
      const auto band = take(first_row / kBandRows, rows);
      const std::byte* from = band->data() + (skipped * element_bytes_);
      const size_t pitch = band->size() / columns_;
      if (element_bytes_ == 2) {
        transpose<2>(from, pitch, rows, into.data());
      } else {
        transpose<4>(from, pitch, rows, into.data());
      }
      first_row += rows;
      into = into.subspan(rows * row_bytes);
    }
  }

 private:
  static constexpr size_t kBandRows = 1024;

  struct Band {
    std::mutex mutex;
    std::shared_ptr<const std::vector<std::byte>> bytes;
    size_t taken = 0;
  };

  std::shared_ptr<const std::vector<std::byte>> take(size_t index, size_t rows) const {
    const size_t band_rows = std::min(kBandRows, rows_ - (index * kBandRows));
    Band& band = bands_[index];
    const std::scoped_lock lock(band.mutex);
    if (!band.bytes) {
      const size_t bytes = band_rows * element_bytes_;
      const size_t pitch = bytes + 64;  // The line more keeps the columns out of each other's sets in the cache.
      auto fresh = std::make_shared<std::vector<std::byte>>(columns_ * pitch);
      for (size_t column = 0; column < columns_; ++column) {
        file_.read(offset_ + (column * stride_) + (index * kBandRows * element_bytes_),
                   std::span(*fresh).subspan(column * pitch, bytes));
      }
      band.bytes = std::move(fresh);
      band.taken = 0;
    }
    band.taken += rows;
    auto taken = band.bytes;
    if (band.taken >= band_rows) band.bytes.reset();
    return taken;
  }

  // A few columns at a time, so that each line of the band is used up while it is in the cache.
  template <size_t kBytes>
  void transpose(const std::byte* from, size_t pitch, size_t rows, std::byte* into) const {
    constexpr size_t kColumnsAtOnce = 64;
    const size_t columns = columns_;
    for (size_t first = 0; first < columns; first += kColumnsAtOnce) {
      const size_t end = std::min(columns, first + kColumnsAtOnce);
      for (size_t row = 0; row < rows; ++row) {
        for (size_t column = first; column < end; ++column) {
          std::memcpy(into + (((row * columns) + column) * kBytes), from + (column * pitch) + (row * kBytes), kBytes);
        }
      }
    }
  }

  File file_;
  uint64_t offset_;
  uint64_t stride_;
  size_t rows_;
  size_t columns_;
  size_t element_bytes_;
  mutable std::vector<Band> bands_;
};

// A varint has seven bits in each byte, lowest first, and the top bit is set in all but the last.
class VarintRow final : public StoredRows {
 public:
  explicit VarintRow(const sfp_weight& weight)
      : path_(weight.path), file_(to_path(path_)), offset_(weight.offset), bytes_(weight.layout.stride) {}

  void read(size_t /*first_row*/, std::span<std::byte> into) const override {
    std::vector<uint8_t> list(bytes_);
    file_.read(offset_, std::as_writable_bytes(std::span(list)));
    uint16_t bits = 0;
    size_t shift = 0;
    for (auto byte = list.begin(); !into.empty(); ++byte) {
      if (byte == list.end()) fail(SF_ERROR_CORRUPT, "{}: the list of numbers at byte {} ends early", path_, offset_);
      if (shift < 16) bits |= static_cast<uint16_t>((*byte & 0x7F) << shift);
      shift += 7;
      if (*byte >= 0x80) continue;
      std::memcpy(into.data(), &bits, sizeof bits);
      into = into.subspan(sizeof bits);
      shift = bits = 0;
    }
  }

 private:
  std::string path_;
  File file_;
  uint64_t offset_;
  size_t bytes_;
};

}  // namespace

std::unique_ptr<const StoredRows> open_rows(const sfp_weight& weight) {
  if (weight.layout.kind == SFP_LAYOUT_CODES) return open_coded_rows(weight);
  if (weight.layout.kind == SFP_LAYOUT_COLUMNS) return std::make_unique<TransposedRows>(weight);
  if (weight.layout.kind == SFP_LAYOUT_VARINTS) return std::make_unique<VarintRow>(weight);
  return std::make_unique<PlainRows>(weight);
}

}  // namespace surefoot
