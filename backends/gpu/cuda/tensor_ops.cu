// The compute API's ops.

#include "gpu/cuda/tensor.h"

namespace surefoot::gpu::cuda {

// A broadcast binary op and its post-ops. A thread takes four adjacent elements, and memory bounds the speed.
struct Binary {
  static constexpr uint32_t kThreads = kTensorGroupThreads;

  using Arguments = TensorArguments<1>;
  using Shared = NothingShared;

  SUREFOOT_DEVICE static Floats four_of(const Operand& operand, uint32_t quad) {
    if (operand.terms.extra == kSamePlace) return operand.four(quad);
    const uint32_t first = operand.broadcast(4 * quad);
    if (operand.terms.extra == kAdjacent) return operand.four(first / 4);
    Floats values = {{operand[first]}};
    SUREFOOT_UNROLL
    for (uint32_t i = 1; i < 4; ++i) {
      values[i] = operand.terms.extra == kRepeated ? values[0] : operand[operand.broadcast((4 * quad) + i)];
    }
    return values;
  }

  SUREFOOT_DEVICE static float joined(uint32_t kind, float x, float y) {
    switch (kind) {
      case SFP_BINARY_ADD:
        return x + y;
      case SFP_BINARY_SUBTRACT:
        return x - y;
      case SFP_BINARY_MULTIPLY:
        return x * y;
      case SFP_BINARY_DIVIDE:
        return x / y;
      case SFP_BINARY_MINIMUM:
        return least_of(x, y);
      case SFP_BINARY_MAXIMUM:
        return greatest_of(x, y);
      default:
        return x;
    }
  }

  SUREFOOT_DEVICE static void run(const Arguments& a, Shared& /*shared*/) {
    await_earlier_kernels();
    const uint32_t quad = (a.block() * kThreads) + thread();
    if (4 * quad >= a.header.count(a.p.rows) * a.p.columns) return;
    Floats values = four_of(a.input(0), quad);
    const Floats y = a.p.kind == kNoJoin ? Floats{} : four_of(a.input(1), quad);
    SUREFOOT_UNROLL
    for (uint32_t i = 0; i < 4; ++i) values[i] = a.after_post_ops(joined(a.p.kind, values[i], y[i]));
    if (a.p.half_result == 0) {
      as<Floats>(a.result)[quad] = values;
    } else {
      as<uint64_t>(a.result)[quad] =
          halves_of(values[0], values[1]) | (uint64_t{halves_of(values[2], values[3])} << 32);
    }
  }
};

// Softmax, and the norms without gains. A team of threads takes a row, which its later passes find in the cache.
struct Normalize {
  static constexpr uint32_t kThreads = kTensorGroupThreads;

  using Arguments = TensorArguments<3>;  // Then the team's size, and the Normalization.
  using Shared = WarpShares<kThreads>;

  SUREFOOT_DEVICE static void run(const Arguments& a, Shared& shares) {
    await_earlier_kernels();
    const uint32_t team = a.constants[1];
    const uint32_t kind = a.constants[2];
    const uint32_t rows = a.header.count(a.p.rows);
    if (a.block() * (kThreads / team) >= rows) return;
    const uint32_t row = (a.block() * (kThreads / team)) + (thread() / team);
    const uint32_t start = lesser(row, rows - 1) * a.p.columns;
    const Operand x = a.input(0);
    const auto over_row = [&](float folded, auto join, auto term) {
      for (uint32_t i = thread() % team; i < a.p.columns; i += team) folded = join(folded, term(x[start + i]));
      return across_threads(folded, join, shares, team);
    };

    // The mean is summed around the first element, so that a large offset costs no digits.
    const float first = x[start];
    const auto columns = static_cast<float>(a.p.columns);
    float centre = 0;
    if (kind == kSoftmax) centre = over_row(first, Largest(), [](float value) { return value; });
    if (kind == kLayerNorm) centre = first + (over_row(0, Sum(), [&](float value) { return value - first; }) / columns);
    const float total = over_row(0, Sum(), [&](float value) {
      return kind == kSoftmax ? expf(value - centre) : (value - centre) * (value - centre);
    });
    const float scale = kind == kSoftmax ? 1 / total : inverse_root((total / columns) + a.p.epsilon);
    for (uint32_t i = thread() % team; i < a.p.columns && row < rows; i += team) {
      const float centred = x[start + i] - centre;
      a.store(start + i, (kind == kSoftmax ? expf(centred) : centred) * scale);
    }
  }
};

// One matrix of a product's operand, as lines along the depth: x's rows, or y's columns.
struct Lines {
  SUREFOOT_DEVICE Lines(const Operand& input, const TensorParameters& p, uint32_t side, uint32_t matrix)
      : operand(input),
        count(side == 0 ? p.rows : p.columns),
        lie_along_depth(((p.kind >> side) & 1) != 0),
        depth(p.depth),
        start(input.broadcast(matrix) * count * depth) {}

  [[nodiscard]] SUREFOOT_DEVICE float at(uint32_t line, uint32_t place) const {
    return operand[start + (lie_along_depth ? (line * depth) + place : (place * count) + line)];
  }

  Operand operand;
  uint32_t count;
  bool lie_along_depth;
  uint32_t depth;
  uint32_t start;
};

// A product whose matrices would leave most of a tile empty. A team takes an element, and memory bounds the speed.
struct ProductDots {
  static constexpr uint32_t kThreads = kTensorGroupThreads;

  using Arguments = TensorArguments<2>;  // Then the team's size.
  using Shared = WarpShares<kThreads>;

  SUREFOOT_DEVICE static void run(const Arguments& a, Shared& shares) {
    await_earlier_kernels();
    const uint32_t team = a.constants[1];
    const uint32_t count = a.p.terms[0].extra;
    const uint32_t own = (a.block() * (kThreads / team)) + (thread() / team);
    const uint32_t row = lesser(own, count - 1) / a.p.columns;
    const uint32_t column = lesser(own, count - 1) % a.p.columns;
    const Lines x(a.input(0), a.p, 0, row / a.p.rows);
    const Lines y(a.input(1), a.p, 1, row / a.p.rows);
    float sum = 0;
    for (uint32_t place = thread() % team; place < a.p.depth; place += team)
      sum += x.at(row % a.p.rows, place) * y.at(column, place);
    sum = across_threads(sum, Sum(), shares, team);
    if (own < count && thread() % team == 0) a.store(own, a.after_post_ops(sum));
  }
};

// A product in floats. A block takes 64 by 64 elements, and a slice of 16 along the depth at a time, which goes through
// shared memory while the next is on its way. A thread keeps 8 rows of 4 columns. Arithmetic bounds the speed.
struct ProductTiles {
  static constexpr uint32_t kThreads = kTensorGroupThreads;
  static constexpr uint32_t kSlice = 16;
  static constexpr uint32_t kPitch = kProductTile + 4;  // It spreads writes along the depth over the banks.
  static constexpr uint32_t kShare = kSlice * kProductTile / kThreads;

  using Arguments = TensorArguments<1>;
  using Sums = Floats[8];

  union Shared {
    Array<Floats, 2 * kSlice * kPitch / 4> slices;  // [side][place][line]
    Array<Floats, kProductTile * kProductTile / 4> sums;
  };

  // A thread's share of one operand's slices. Neighbouring threads read neighbouring memory.
  struct Feed {
    Lines lines;
    uint32_t first_line;
    float values[kShare];

    [[nodiscard]] SUREFOOT_DEVICE uint32_t place(uint32_t i) const {
      return lines.lie_along_depth ? thread() % kSlice : ((i * kThreads) + thread()) / kProductTile;
    }
    [[nodiscard]] SUREFOOT_DEVICE uint32_t line(uint32_t i) const {
      return lines.lie_along_depth ? ((i * kThreads) + thread()) / kSlice : thread() % kProductTile;
    }

    SUREFOOT_DEVICE void load(uint32_t first_place) {
      SUREFOOT_UNROLL
      for (uint32_t i = 0; i < kShare; ++i) {
        const bool is_inside = first_line + line(i) < lines.count && first_place + place(i) < lines.depth;
        values[i] = is_inside ? lines.at(first_line + line(i), first_place + place(i)) : 0;
      }
    }

    SUREFOOT_DEVICE void store(Pointer<float> slice) const {
      SUREFOOT_UNROLL
      for (uint32_t i = 0; i < kShare; ++i) slice[(place(i) * kPitch) + line(i)] = values[i];
    }
  };

  SUREFOOT_DEVICE static void add_slice(Sums& sums, Shared& shared) {
    SUREFOOT_UNROLL
    for (uint32_t place = 0; place < kSlice; ++place) {
      const uint32_t first = (place * kPitch / 4) + (thread() / 16 * 2);
      const Floats rows[2] = {shared.slices[first], shared.slices[first + 1]};
      const Floats columns = shared.slices[((kSlice + place) * kPitch / 4) + (thread() % 16)];
      SUREFOOT_UNROLL
      for (uint32_t i = 0; i < 32; ++i) sums[i / 4][i % 4] += rows[i / 16][i / 4 % 4] * columns[i % 4];
    }
  }

  SUREFOOT_DEVICE static void run(const Arguments& a, Shared& shared) {
    await_earlier_kernels();
    const uint32_t across = parts_of(a.p.columns, kProductTile);
    const uint32_t down = parts_of(a.p.rows, kProductTile);
    const uint32_t matrix = a.block() / across / down;
    Feed x{Lines(a.input(0), a.p, 0, matrix), a.block() / across % down * kProductTile, {}};
    Feed y{Lines(a.input(1), a.p, 1, matrix), a.block() % across * kProductTile, {}};
    x.load(0);
    y.load(0);
    Sums sums = {};
    SUREFOOT_ROLLED
    for (uint32_t first = 0; first < a.p.depth; first += kSlice) {
      x.store(as<float>(shared.slices.data()));
      y.store(as<float>(shared.slices.data()) + (kSlice * kPitch));
      sync_block();
      x.load(first + kSlice);
      y.load(first + kSlice);
      add_slice(sums, shared);
      sync_block();
    }

    SUREFOOT_UNROLL
    for (uint32_t i = 0; i < 8; ++i) shared.sums[(((thread() / 16 * 8) + i) * 16) + (thread() % 16)] = sums[i];
    sync_block();
    SUREFOOT_ROLLED
    for (uint32_t i = thread(); i < kProductTile * kProductTile; i += kThreads) {
      const uint32_t row = x.first_line + (i / kProductTile);
      const uint32_t column = y.first_line + (i % kProductTile);
      if (row >= a.p.rows || column >= a.p.columns) continue;
      a.store((((matrix * a.p.rows) + row) * a.p.columns) + column, a.after_post_ops(as<float>(shared.sums.data())[i]));
    }
  }
};

SUREFOOT_KERNEL(binary, 1, Binary)
SUREFOOT_KERNEL(normalize, 1, Normalize)
SUREFOOT_KERNEL(product_dots, 1, ProductDots)
SUREFOOT_KERNEL(product_tiles, 1, ProductTiles)

}  // namespace surefoot::gpu::cuda
