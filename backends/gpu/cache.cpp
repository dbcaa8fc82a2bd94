#include "gpu/cache.h"

#include <algorithm>

#include "base/error.h"

namespace surefoot::gpu {

Range Cache::Layer::pages(uint32_t head, uint32_t first, uint32_t count) const {
  const Shard& shard = shards[head / shards.front().heads];
  return shard.memory.whole().part(((uint64_t{head - shard.first_head} * capacity) + first) * page_bytes(),
                                   count * page_bytes());
}

Cache::Cache(std::span<const sfp_cache_layer> layers, Context& context, Transfers& transfers)
    : context_(context), transfers_(transfers) {
  for (const sfp_cache_layer& shape : layers) resize(layers_.emplace_back(Layer{shape}), 0);
}

void Cache::add_page(uint32_t page) {
  constexpr uint32_t kLeastGrowth = 4;
  if (page >= capacity_ && !layers_.empty()) {
    uint64_t page_bytes = 0;
    for (const Layer& layer : layers_) page_bytes += layer.shape.heads * layer.page_bytes();
    // Pages that may never be used must not take the room that a layer needs to be copied.
    const uint64_t spare = context_.spare_bytes() / 2;
    const uint64_t for_copy = page_bytes / layers_.size() * capacity_;
    const uint64_t affordable = (spare - std::min(spare, for_copy)) / page_bytes;
    const auto growth = static_cast<uint32_t>(std::min<uint64_t>(affordable, std::max(kLeastGrowth, capacity_ / 4)));
    try {
      resize(std::max(page + 1, capacity_ + growth));
    } catch (const Error& error) {
      if (error.status() != SF_ERROR_OUT_OF_MEMORY) throw;
      resize(page + 1);
    }
  }
  pages_.insert(page);
}

void Cache::remove_page(uint32_t page) {
  pages_.erase(page);
  if (extent() > capacity_ / 2) return;
  try {
    resize(extent());
  } catch (const Error& error) {
    if (error.status() != SF_ERROR_OUT_OF_MEMORY) throw;  // Otherwise some layers stay larger than they need be.
  }
}

void Cache::copy_page(uint32_t from, uint32_t to) {
  std::vector<std::pair<Range, Range>> ranges;
  for (const Layer& layer : layers_) {
    for (uint32_t head = 0; head < layer.shape.heads; ++head) {
      ranges.emplace_back(layer.pages(head, from, 1), layer.pages(head, to, 1));
    }
  }
  transfers_.copy(ranges);
}

void Cache::resize(uint32_t capacity) {
  capacity_ = std::min(capacity_, capacity);
  for (Layer& layer : layers_) {
    if (layer.capacity != capacity) resize(layer, capacity);
  }
  capacity_ = capacity;
}

void Cache::resize(Layer& layer, uint32_t capacity) {
  Layer resized{layer.shape, capacity};
  const uint32_t heads = layer.shape.heads;
  const uint64_t head_bytes = capacity * layer.page_bytes();
  const uint64_t most_heads = context_.limits().binding_bytes / std::max<uint64_t>(head_bytes, 1);
  if (most_heads == 0) {
    fail(SF_ERROR_OUT_OF_MEMORY, "the GPU cannot bind a KV cache of {} tokens; set a shorter context length",
         capacity * SFP_PAGE_TOKENS);
  }
  const auto shard_heads = static_cast<uint32_t>(divided_up(heads, divided_up(heads, most_heads)));
  for (uint32_t first = 0; first < heads; first += shard_heads) {
    const uint32_t count = std::min(shard_heads, heads - first);
    resized.shards.push_back({context_.allocate(count * head_bytes, Memory::kDevice), first, count});
  }

  std::vector<std::pair<Range, Range>> ranges;
  for (uint32_t head = 0; head < heads && extent() > 0; ++head) {
    ranges.emplace_back(layer.pages(head, 0, extent()), resized.pages(head, 0, extent()));
  }
  transfers_.copy(ranges);
  context_.change_layout();
  layer = std::move(resized);
}

}  // namespace surefoot::gpu
