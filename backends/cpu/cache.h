// The pages of a KV cache, in halves. A page is [layer][head], and kernels.h gives the layout of a head.
#pragma once

#include <span>
#include <vector>

#include "base/memory.h"
#include "quant/half.h"
#include "surefoot/plugin.h"

namespace surefoot::cpu {

class Cache {
 public:
  struct Layer {
    size_t heads;
    size_t head_size;
    size_t offset;       // In halves, from the start of a page.
    size_t head_stride;  // In halves.
  };

  explicit Cache(std::span<const sfp_cache_layer> layers);

  void add_page(uint32_t page);
  void remove_page(uint32_t page) { pages_.at(page) = {}; }
  void copy_page(uint32_t from, uint32_t to);

  [[nodiscard]] const Layer& layer(size_t index) const { return layers_.at(index); }

  [[nodiscard]] Half* head(uint32_t page, const Layer& layer, size_t index) const {
    return reinterpret_cast<Half*>(pages_[page].data()) + layer.offset + (index * layer.head_stride);
  }

 private:
  std::vector<Layer> layers_;
  size_t page_bytes_ = 0;
  std::vector<Pages> pages_;
};

}  // namespace surefoot::cpu
