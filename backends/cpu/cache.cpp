#include "cpu/cache.h"

#include <algorithm>
#include <cstring>

#include "base/error.h"
#include "common/host.h"

namespace surefoot::cpu {

void Cache::require_support(const sfp_cache_layer& layer) {
  const FormatInfo& format = info(Format{layer.format});
  if (head_kernels_for(format.format) == nullptr) {
    fail(SF_ERROR_UNSUPPORTED, "a KV cache in {} is not supported", format.name);
  }
  if (layer.head_size % format.block_weights != 0) {
    fail(SF_ERROR_UNSUPPORTED, "a KV cache in {} needs heads of a multiple of {} features, not of {}", format.name,
         format.block_weights, layer.head_size);
  }
}

Cache::Cache(std::span<const sfp_cache_layer> layers) {
  for (const sfp_cache_layer& layer : layers) {
    require_support(layer);
    const Format format{layer.format};
    const HeadKernels* kernels = head_kernels_for(format);
    layers_.push_back({layer.heads, layer.head_size, format, kernels, page_bytes_, kernels->bytes(layer.head_size)});
    page_bytes_ += layer.heads * layers_.back().head_bytes;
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
