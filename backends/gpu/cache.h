// The KV cache on the GPU, in F16.
//
// Vulkan 1.1 and Direct3D's compiler give a shader no pointers, so all the pages that it may follow a table to must lie
// in one binding. Each layer therefore has a buffer of [head][page], or several buffers with some of the heads each
// where one would be too large to bind. A page of one head is, in quads of 8 features, its keys as [octet][position]
// and then its values as [position][octet].
//
// The cache grows by a quarter at a time. One layer after another moves to a larger buffer, on the device, so that
// growing never holds more than one layer twice.
#pragma once

#include <set>
#include <span>
#include <vector>

#include "gpu/transfer.h"

namespace surefoot::gpu {

class Cache {
 public:
  struct Shard {
    Allocation memory;
    uint32_t first_head;
    uint32_t heads;
  };

  struct Layer {
    sfp_cache_layer shape;
    uint32_t capacity = 0;  // In pages.
    std::vector<Shard> shards;

    [[nodiscard]] uint32_t octets() const { return (shape.head_size + 7) / 8; }
    [[nodiscard]] uint64_t page_bytes() const { return uint64_t{2} * SFP_PAGE_TOKENS * octets() * 16; }
    [[nodiscard]] uint32_t head_quads() const { return static_cast<uint32_t>(capacity * page_bytes() / 16); }
    [[nodiscard]] Range pages(uint32_t head, uint32_t first, uint32_t count) const;
  };

  Cache(std::span<const sfp_cache_layer> layers, Context& context, Transfers& transfers);

  [[nodiscard]] const Layer& layer(uint32_t index) const { return layers_.at(index); }

  void add_page(uint32_t page);
  void remove_page(uint32_t page);
  void copy_page(uint32_t from, uint32_t to);

 private:
  [[nodiscard]] uint32_t extent() const { return pages_.empty() ? 0 : *pages_.rbegin() + 1; }
  void resize(uint32_t capacity);
  void resize(Layer& layer, uint32_t capacity);

  Context& context_;
  Transfers& transfers_;
  std::vector<Layer> layers_;
  std::set<uint32_t> pages_;
  uint32_t capacity_ = 0;  // That every layer has at least.
};

}  // namespace surefoot::gpu
