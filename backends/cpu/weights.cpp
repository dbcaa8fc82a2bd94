#include "cpu/weights.h"

#include <algorithm>

#include "cpu/shares.h"
#include "quant/weight_reader.h"

namespace surefoot::cpu {
namespace {

// Threads go through stretches that lie far apart, so they seldom wait for the same huge page to be cleared.
void read_tiles(const WeightReader& reader, const Weight& weight, ThreadPool& pool) {
  Shares shares(pool.size());
  pool.run([&](ThreadPool::Worker& worker) {
    std::vector<std::byte> stored;
    shares.take({std::span(&weight.tiles, 1)}, worker.index(), worker.team(), [&](size_t /*task*/, size_t tile) {
      const size_t rows = std::min(tile_rows(), weight.rows - (tile * tile_rows()));
      stored.resize(tile_rows() * reader.row_bytes());
      reader.read(tile * tile_rows(), std::span(stored).first(rows * reader.row_bytes()));
      weight.kernels->pack(stored.data(), rows, weight.columns, weight.tile(tile));
    });
  });
}

}  // namespace

sfp_id WeightStore::load(const sfp_weight& source, ThreadPool& pool) {
  const WeightReader reader(source);
  Weight weight{.rows = source.rows, .columns = source.columns, .format = reader.format()};
  if (source.is_vector != 0) {
    weight.values = reader.read_vector();
    weight.values.resize(rounded_up(weight.columns, kRowPadding));
  } else {
    weight.kernels = &kernels_for(reader.format());
    weight.tiles = divided_up(weight.rows, tile_rows());
    weight.panel_bytes = weight.kernels->panel_bytes(weight.columns);
    allocate(weight, pool.teams());
    read_tiles(reader, weight, pool);
  }
  return weights_.add(std::move(weight));
}

// Matrices share regions, so that small ones lie in huge pages too. What is left of a region is never touched.
void WeightStore::allocate(Weight& weight, const std::vector<Team>& teams) {
  constexpr size_t kRegionBytes = size_t{64} << 20;
  arenas_.resize(teams.size());
  for (size_t index = 0; index < teams.size(); ++index) {
    const Team& team = teams[index];
    Arena& arena = arenas_[index];
    Weight::Part part{.first_tile = stretch_start(weight.tiles, team.first, teams.back().end)};
    const size_t tiles = stretch_start(weight.tiles, team.end, teams.back().end) - part.first_tile;
    // The few lines more keep the bands out of each other's sets in the cache.
    part.band_bytes = rounded_up(tiles * weight.panel_bytes, 64) + (17 * 64);
    const size_t bytes = kTilePanels * part.band_bytes;
    part.region = arena.region.lock();
    if (!part.region || arena.used + bytes > part.region->size()) {
      part.region = std::make_shared<Pages>(rounded_up(kRegionBytes, bytes), team.node);
      arena = {.region = part.region};
    }
    part.packed = part.region->data() + std::exchange(arena.used, arena.used + bytes);
    weight.parts.push_back(std::move(part));
  }
}

}  // namespace surefoot::cpu
