#include "gpu/weight.h"

#include <algorithm>
#include <cstring>
#include <future>

#include "base/error.h"
#include "base/process.h"
#include "quant/weight_reader.h"

namespace surefoot::gpu {
namespace {

struct TileSource {
  const WeightReader& reader;
  const MatrixLayout& layout;
  uint64_t rows;

  // Each tile is packed in the cache and then copied whole, since `into` may be write-combined.
  void pack(uint64_t first_tile, std::span<std::byte> into) const {
    std::vector<std::byte> stored;
    std::vector<std::byte> tile(layout.tile_bytes());
    for (uint64_t row = first_tile * kTileRows; !into.empty(); row += kTileRows, into = into.subspan(tile.size())) {
      stored.resize(std::min<uint64_t>(kTileRows, rows - row) * reader.row_bytes());
      reader.read(row, stored);
      pack_tile(layout, stored, tile);
      std::memcpy(into.data(), tile.data(), tile.size());
    }
  }

  void pack_in_parallel(uint64_t first_tile, std::span<std::byte> into, size_t threads) const {
    constexpr uint64_t kLeastForAThread = uint64_t{1} << 20;
    const uint64_t share =
        rounded_up(std::max(divided_up(into.size(), threads), kLeastForAThread), layout.tile_bytes());
    std::vector<std::future<void>> others;
    for (; into.size() > share; into = into.subspan(share), first_tile += share / layout.tile_bytes()) {
      start_without_signals([&] {
        others.push_back(std::async(std::launch::async, &TileSource::pack, this, first_tile, into.first(share)));
      });
    }
    pack(first_tile, into);
    for (std::future<void>& other : others) other.get();
  }
};

}  // namespace

Weight load_weight(const sfp_weight& weight, Context& context, Transfers& transfers, size_t threads) {
  const WeightReader reader(weight);
  Weight loaded{.layout = {reader.format(), weight.columns}};
  if (weight.is_vector != 0) {
    loaded.values = reader.read_vector();
    return loaded;
  }

  const uint64_t tile_bytes = loaded.layout.tile_bytes();
  const uint64_t tiles = divided_up(weight.rows, kTileRows);
  const uint64_t most_tiles = context.limits().binding_bytes / tile_bytes;
  if (most_tiles == 0) fail(SF_ERROR_UNSUPPORTED, "rows of {} weights are too long for the GPU", weight.columns);
  const uint64_t piece_tiles = divided_up(tiles, divided_up(tiles, most_tiles));

  const TileSource source{reader, loaded.layout, weight.rows};
  for (uint64_t first = 0; first < tiles; first += piece_tiles) {
    const uint64_t rows = std::min(piece_tiles * kTileRows, weight.rows - (first * kTileRows));
    Allocation memory = context.allocate(divided_up(rows, kTileRows) * tile_bytes, Memory::kDevice);
    transfers.upload(memory.whole(), tile_bytes, [&](uint64_t offset, std::span<std::byte> into) {
      source.pack_in_parallel(first + (offset / tile_bytes), into, threads);
    });
    loaded.pieces.push_back({std::move(memory), static_cast<uint32_t>(first * kTileRows), static_cast<uint32_t>(rows)});
  }
  return loaded;
}

}  // namespace surefoot::gpu
