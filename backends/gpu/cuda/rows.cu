// The ends of a model, the KV write, and ops that no multiply took in. None has enough work for its speed to matter.

#include <type_traits>

#include "gpu/cuda/matrix.h"

namespace surefoot::gpu::cuda {

// A kernel whose threads each take an element, and share nothing.
template <typename Op, uint32_t kBlockThreads = kRowThreads>
struct ForEach {
  static constexpr uint32_t kThreads = kBlockThreads;

  using Arguments = Op;
  using Shared = NothingShared;

  SUREFOOT_DEVICE static void run(const Op& op, Shared& /*shared*/) {
    await_earlier_kernels();
    op.compute(((op.first_group + block_x()) * kThreads) + thread());
  }
};

// Decodes each token's row of a table, or of the part of one that is bound, or adds each position's row to x. A block
// takes 1,024 columns of a row, and a thread a slice.
struct Embed {
  Header header;
  Pointer<const uint32_t> tables;
  Pointer<const Quad> table;
  Pointer<const float> x;
  Pointer<float> result;
  uint32_t bits;
  uint32_t zero;
  uint32_t scaling;
  uint32_t by_position;
  uint32_t first_group;
  uint32_t columns;
  uint32_t tile_quads;
  uint32_t first_token;
  uint32_t tokens;
  uint32_t rows;
  float scale;

  template <typename Matrix>
  SUREFOOT_DEVICE void decode(uint32_t token, uint32_t index, Floats (&weights)[8]) const {
    ScaledSlice<Matrix> slice;
    slice.load(table + (token / kTileRows * tile_quads), token % kTileRows, index);
    SUREFOOT_UNROLL
    for (uint32_t quarter = 0; quarter < 8; ++quarter) weights[quarter] = slice.weights(slice.factors, quarter);
  }

  SUREFOOT_DEVICE void compute(uint32_t at) const {
    const uint32_t row = at / kLanes;
    const uint32_t index = (block_y() * kLanes) + lane();
    if (row >= header.count(rows) || index * kSliceColumns >= columns) return;
    const uint32_t token = (rows == kPerFrame ? row : tables[(row * 3) + by_position]) - first_token;
    if (token >= tokens) return;
    Floats weights[8] = {};
#define SUREFOOT_DECODE(b, z, s) \
  if (bits == (b) && zero == (z) && scaling == (s)) decode<Layout<(b), (z), (s)>>(token, index, weights);
    SUREFOOT_LAYOUTS(SUREFOOT_DECODE)
#undef SUREFOOT_DECODE
    const uint32_t first = (row * columns) + (index * kSliceColumns);
    SUREFOOT_UNROLL
    for (uint32_t i = 0; i < kSliceColumns; ++i) {
      if ((index * kSliceColumns) + i >= columns) break;
      result[first + i] = by_position != 0 ? weights[i / 4][i % 4] + x[first + i] : weights[i / 4][i % 4] * scale;
    }
  }
};

// Stores keys, with their rope, and values in the layout that cache.h describes. A thread takes a pair of features.
struct KvWrite {
  Header header;
  Pointer<const uint32_t> tables;
  Pointer<const float> keys;
  Pointer<const float> values;
  Pointer<uint32_t> cache;
  uint32_t first_group;
  Rotation rotation;
  uint32_t columns;
  uint32_t head_size;
  uint32_t first_head;
  uint32_t heads;
  uint32_t head_quads;
  uint32_t rows;
  uint32_t pages;

  SUREFOOT_DEVICE void compute(uint32_t index) const {
    const uint32_t octets = parts_of(head_size, 8);
    const uint32_t octet = index / 4 % octets;
    const uint32_t head = index / 4 / octets % heads;
    const uint32_t row = index / 4 / octets / heads;
    if (row >= header.count(rows)) return;

    const uint32_t from = (row * columns) + ((first_head + head) * head_size);
    float key[2] = {};
    float value[2] = {};
    SUREFOOT_UNROLL
    for (uint32_t i = 0; i < 2; ++i) {
      const uint32_t feature = (octet * 8) + (index % 4 * 2) + i;
      if (feature >= head_size) break;
      key[i] = rotation.of(keys + from, feature, row, tables);
      value[i] = values[from + feature];
    }

    const uint32_t slot =
        rows == kPerFrame
            ? (tables[pages + header.frame_page_table() + (row / kPageTokens)] * kPageTokens) + (row % kPageTokens)
            : tables[(row * 3) + 2];
    const uint32_t page = (head * head_quads) + (slot / kPageTokens * 2 * kPageTokens * octets);
    const uint32_t place = slot % kPageTokens;
    cache[((page + (octet * kPageTokens) + place) * 4) + (index % 4)] = halves_of(key[0], key[1]);
    cache[((page + ((kPageTokens + place) * octets) + octet) * 4) + (index % 4)] = halves_of(value[0], value[1]);
  }
};

struct Rope {
  Header header;
  Pointer<const uint32_t> tables;
  Pointer<const float> x;
  Pointer<float> result;
  uint32_t first_group;
  Rotation rotation;
  uint32_t columns;
  uint32_t head_size;

  SUREFOOT_DEVICE void compute(uint32_t at) const {
    const uint32_t row = at / columns;
    const uint32_t feature = at % head_size;
    if (row < header.count(kPerToken)) result[at] = rotation.of(x + (at - feature), feature, row, tables);
  }
};

struct Gate {
  Header header;
  Pointer<const float> x;
  Pointer<const float> y;
  Pointer<float> result;
  uint32_t first_group;
  uint32_t rows;
  uint32_t columns;
  uint32_t gating;

  SUREFOOT_DEVICE void compute(uint32_t at) const {
    if (at < header.count(rows) * columns) result[at] = opened(x[at], gating == SFP_GATING_TANH_GELU) * y[at];
  }
};

struct Select {
  Header header;
  Pointer<const uint32_t> tables;
  Pointer<const float> x;
  Pointer<float> result;
  uint32_t first_group;
  uint32_t columns;
  uint32_t outputs;

  SUREFOOT_DEVICE void compute(uint32_t at) const {
    const uint32_t row = at / columns;
    if (row < header.count(kPerOutput)) result[at] = x[(tables[outputs + row] * columns) + (at % columns)];
  }
};

struct Taps {
  Header header;
  Pointer<const float> even;
  Pointer<const float> odd;
  Pointer<float> result;
  uint32_t first_group;
  uint32_t columns;  // Of an input.

  SUREFOOT_DEVICE void compute(uint32_t at) const {
    const uint32_t from = at / 3;
    if (from >= header.count(kPerFrame) * columns) return;
    result[at] = at % 3 == 1 ? even[from] : at % 3 == 2 ? odd[from] : from < columns ? 0 : odd[from - columns];
  }
};

struct RmsArguments {
  Header header;
  Pointer<const float> x;
  Pointer<const float> y;
  Pointer<const float> vectors;
  Pointer<float> result;
  uint32_t first_group;
  uint32_t rows;
  uint32_t columns;  // Of a head.
  uint32_t gains;
  float epsilon;
  uint32_t heads;  // Each counts as a row.
  uint32_t adds_y;

  [[nodiscard]] SUREFOOT_DEVICE uint32_t count() const { return header.count(rows) * heads; }
  [[nodiscard]] SUREFOOT_DEVICE float addend(uint32_t row, uint32_t column) const {
    return adds_y != 0 ? y[(row * columns) + column] : 0;
  }
};

struct LayerArguments {
  Header header;
  Pointer<const float> x;
  Pointer<const float> vectors;
  Pointer<float> result;
  uint32_t first_group;
  uint32_t rows;
  uint32_t columns;
  uint32_t gains;
  uint32_t bias;
  float epsilon;

  [[nodiscard]] SUREFOOT_DEVICE uint32_t count() const { return header.count(rows); }
  [[nodiscard]] SUREFOOT_DEVICE float addend(uint32_t /*row*/, uint32_t column) const { return vectors[bias + column]; }
};

// A norm with gains, or with an epsilon below zero the gains alone. A block takes a row, which its later passes find in
// the cache.
template <typename NormArguments>
struct Norm {
  static constexpr uint32_t kThreads = kRowThreads;
  static constexpr bool kCentres = std::is_same_v<NormArguments, LayerArguments>;

  using Arguments = NormArguments;
  using Shared = WarpShares<kThreads>;

  SUREFOOT_DEVICE static void run(const Arguments& a, Shared& shares) {
    await_earlier_kernels();
    const uint32_t row = a.first_group + block_x();
    if (row >= a.count()) return;
    const Pointer<const float> x = a.x + (row * a.columns);
    const auto mean_of = [&](auto term) {
      float sum = 0;
      for (uint32_t i = thread(); i < a.columns; i += kThreads) sum += term(x[i]);
      return across_threads(sum, Sum(), shares) / static_cast<float>(a.columns);
    };
    const float centre = kCentres ? mean_of([](float value) { return value; }) : 0;
    const float variance = mean_of([&](float value) { return (value - centre) * (value - centre); });
    const float scale = a.epsilon < 0 ? 1 : inverse_root(variance + a.epsilon);
    for (uint32_t i = thread(); i < a.columns; i += kThreads) {
      a.result[(row * a.columns) + i] = ((x[i] - centre) * scale * a.vectors[a.gains + i]) + a.addend(row, i);
    }
  }
};

SUREFOOT_KERNEL(embed, 1, ForEach<Embed, kLanes>)
SUREFOOT_KERNEL(kv_write, 1, ForEach<KvWrite, kNarrowThreads>)
SUREFOOT_KERNEL(rope, 1, ForEach<Rope>)
SUREFOOT_KERNEL(gate, 1, ForEach<Gate>)
SUREFOOT_KERNEL(select_rows, 1, ForEach<Select>)
SUREFOOT_KERNEL(taps, 1, ForEach<Taps>)
SUREFOOT_KERNEL(rms_norm, 1, Norm<RmsArguments>)
SUREFOOT_KERNEL(layer_norm, 1, Norm<LayerArguments>)

}  // namespace surefoot::gpu::cuda
