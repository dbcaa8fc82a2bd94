#include "cpu/cache.h"

#include <algorithm>
#include <cstring>

#include "common/host.h"
#include "common/step.h"
#include "cpu/kernels/kernels.h"

namespace surefoot::cpu {

Cache::Cache(std::span<const sfp_cache_layer> layers) {
  for (const sfp_cache_layer& layer : layers) {
    const size_t head_stride = backend::kPageTokens * (layer.head_size + value_stride(layer.head_size));
    layers_.push_back({layer.heads, layer.head_size, page_bytes_ / sizeof(Half), head_stride});
    page_bytes_ += layer.heads * head_stride * sizeof(Half);
  }
}

void Cache::add_page(uint32_t page) {
  backend::require_room_for_page(page_bytes_);
  if (page >= pages_.size()) pages_.resize(page + 1);
  pages_[page] = Pages(page_bytes_);
  // Touching it makes it count against the memory that the next page finds.
  std::fill_n(pages_[page].data(), page_bytes_, std::byte{0});
}

void Cache::copy_page(uint32_t from, uint32_t to) {
  std::memcpy(pages_.at(to).data(), pages_.at(from).data(), page_bytes_);
}

}  // namespace surefoot::cpu
