#include "cpu/weights.h"

#include <algorithm>

#include "common/weight_reader.h"

namespace surefoot::cpu {

sfp_id WeightStore::load(const sfp_weight& source, ThreadPool& pool) {
  const backend::WeightReader reader(source);
  Weight weight{.rows = source.rows, .columns = source.columns, .format = reader.format()};
  if (source.is_vector != 0) {
    weight.values = reader.read_vector();
    weight.values.resize(rounded_up(weight.columns, kRowPadding));
  } else {
    weight.kernels = &kernels_for(reader.format());
    weight.tiles = divided_up(weight.rows, tile_rows());
    weight.panel_bytes = weight.kernels->panel_bytes(weight.columns);
    // The few lines more keep the bands out of each other's sets in the cache.
    weight.band_bytes = rounded_up(weight.tiles * weight.panel_bytes, 64) + (17 * 64);
    allocate(weight, kTilePanels * weight.band_bytes);

    // Threads take long stretches, so that they seldom wait for the same huge page to be cleared.
    const size_t stretch = std::min(divided_up(weight.tiles, pool.size()), divided_up(2 << 20, weight.panel_bytes));
    std::atomic<size_t> next = 0;
    pool.run([&](size_t /*thread*/) {
      std::vector<std::byte> stored(tile_rows() * reader.row_bytes());
      for (size_t first = next.fetch_add(stretch); first < weight.tiles; first = next.fetch_add(stretch)) {
        for (size_t tile = first; tile < std::min(first + stretch, weight.tiles); ++tile) {
          const size_t rows = std::min(tile_rows(), weight.rows - (tile * tile_rows()));
          reader.read(tile * tile_rows(), std::span(stored).first(rows * reader.row_bytes()));
          weight.kernels->pack(stored.data(), rows, weight.columns, weight.tile(tile));
        }
      }
    });
  }
  return weights_.add(std::move(weight));
}

// Matrices share regions, so that small ones lie in huge pages too. What is left of a region is never touched.
void WeightStore::allocate(Weight& weight, size_t bytes) {
  constexpr size_t kRegionBytes = size_t{64} << 20;
  weight.region = last_region_.lock();
  if (!weight.region || used_ + bytes > weight.region->size()) {
    weight.region = std::make_shared<Pages>(rounded_up(kRegionBytes, bytes));
    last_region_ = weight.region;
    used_ = 0;
  }
  weight.packed = weight.region->data() + std::exchange(used_, used_ + bytes);
}

}  // namespace surefoot::cpu
