// The pages of a KV cache. A page is [layer][head], and kernels/cached_heads.h gives the layout of a head.
#pragma once

#include <span>
#include <vector>

#include "base/memory.h"
#include "cpu/kernels/kernels.h"
#include "surefoot/plugin.h"

namespace surefoot::cpu {

class Cache {
 public:
  struct Layer {
    size_t heads;
    size_t head_size;
    Format format;
    const HeadKernels* kernels;
    size_t offset;  // From the start of a page.
    size_t head_bytes;
  };

  // Fails with the reason if it could not keep such a layer.
  static void require_support(const sfp_cache_layer& layer);

  explicit Cache(std::span<const sfp_cache_layer> layers);

  void add_page(uint32_t page);
  void remove_page(uint32_t page) { pages_.at(page) = {}; }
  void copy_page(uint32_t from, uint32_t to);

  [[nodiscard]] const Layer& layer(size_t index) const { return layers_.at(index); }

  [[nodiscard]] std::byte* head(uint32_t page, const Layer& layer, size_t index) const {
    return pages_[page].data() + layer.offset + (index * layer.head_bytes);
  }

 private:
  std::vector<Layer> layers_;
  size_t page_bytes_ = 0;
  std::vector<Pages> pages_;
};

}  // namespace surefoot::cpu
