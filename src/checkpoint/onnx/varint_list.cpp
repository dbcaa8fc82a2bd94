#include "checkpoint/onnx/varint_list.h"

#include <algorithm>
#include <protozero/varint.hpp>

namespace surefoot::onnx {
namespace {

constexpr size_t kIndexedBytes = 1024;

bool ends_varint(char byte) { return static_cast<unsigned char>(byte) < 0x80; }

}  // namespace

VarintList::VarintList(std::string_view bytes) : bytes_(bytes), counts_{0} {
  for (; bytes.size() >= kIndexedBytes; bytes.remove_prefix(kIndexedBytes)) {
    uint16_t ends = 0;  // A narrow sum over a fixed length, which compilers vectorise.
    for (size_t i = 0; i < kIndexedBytes; ++i) ends += ends_varint(bytes[i]) ? 1 : 0;
    counts_.push_back(counts_.back() + ends);
  }
  counts_.push_back(counts_.back() + std::ranges::count_if(bytes, ends_varint));
}

std::optional<std::vector<uint64_t>> VarintList::read(uint64_t first, size_t count) const try {
  // The block in which the number before `first` ends.
  const size_t block = first == 0 ? 0 : std::ranges::lower_bound(counts_, first) - counts_.begin() - 1;
  const char* at = bytes_.data() + (block * kIndexedBytes);
  for (uint64_t passed = counts_[block]; passed < first; ++at) passed += ends_varint(*at) ? 1 : 0;
  std::vector<uint64_t> numbers(count);
  for (uint64_t& number : numbers) number = protozero::decode_varint(&at, bytes_.data() + bytes_.size());
  return numbers;
} catch (const protozero::exception&) {
  return std::nullopt;
}

}  // namespace surefoot::onnx
