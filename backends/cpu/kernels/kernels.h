// The seam between the engine, which is compiled once, and the kernels, which are compiled for each tier.
//
// A row of floats may be read and written up to the next multiple of kRowPadding, and read a vector further still.
// What lies there means nothing.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

#include "quant/format.h"
#include "quant/half.h"
#include "surefoot/plugin.h"

namespace surefoot::cpu {

inline constexpr size_t kRowPadding = 64;

constexpr size_t divided_up(size_t count, size_t unit) { return (count + unit - 1) / unit; }
constexpr size_t rounded_up(size_t count, size_t unit) { return divided_up(count, unit) * unit; }

struct Rows {
  float* data = nullptr;
  size_t stride = 0;

  [[nodiscard]] float* operator[](size_t row) const { return data + (row * stride); }
};

// ---- Matrices ----

// A matrix is multiplied a tile of rows at a time. A tile is four panels, and a panel has a row in each vector lane,
// so that no sum crosses lanes. The matrix lies in four bands: every tile's first panel, then every tile's second, and
// so on. Going through tiles in order thus reads four long streams, which memory serves faster than one.
inline constexpr int kTilePanels = 4;

size_t tile_rows();

struct Tile {
  std::byte* first_panel;
  size_t band_bytes;

  [[nodiscard]] std::byte* panel(size_t index) const { return first_panel + (index * band_bytes); }
};

// What a multiply's scratch memory must hold. It is aligned to 64 bytes.
inline constexpr size_t kMultiplyScratchBytes = size_t{44} << 10;

// The rows that a matrix is multiplied with: as floats, and for block formats also as `quantize` left them.
struct Activations {
  Rows floats;
  const std::byte* quantized = nullptr;
  size_t tokens = 0;
  size_t columns = 0;
};

struct MatrixKernels {
  size_t (*panel_bytes)(size_t columns);
  // Lays out up to a tile of stored rows in zeroed memory.
  void (*pack)(const std::byte* stored, size_t rows, size_t columns, Tile tile);
  void (*decode_row)(Tile tile, size_t row, size_t columns, float* weights);
  // Null for float formats. Formats with the same function can share its result.
  void (*quantize)(const float* row, size_t columns, size_t token, size_t tokens, std::byte* quantized);
  // After an even number of tokens, those of others may follow at that many times the bytes of one.
  size_t (*quantized_bytes)(size_t columns, size_t tokens);
  // Sets sums[token * tile_rows() + row], and may write over those of one token more.
  void (*multiply)(Tile tile, const Activations& activations, float* sums, std::byte* scratch);
};

const MatrixKernels& kernels_for(Format format);

// ---- Rows ----

// Makes the calling thread flush subnormal results to zero. Some processors take a hundred cycles to produce one, and
// the far tail of a sigmoid is 0 only so.
void prepare_thread();

// It writes nothing past `columns`, so it can be given one head of a row.
void rms_norm(const float* x, const float* gains, float epsilon, size_t columns, float* out);
void layer_norm(const float* x, const float* gains, const float* bias, float epsilon, size_t columns, float* out);

// These four touch whole vectors only, so a tile's columns can be passed without disturbing the next tile's.
void gate_rows(sfp_gating gating, Rows gates, Rows ups, size_t rows, size_t columns, Rows out);
void cap_rows(Rows x, float cap, size_t rows, size_t columns);
// The bias and the residual may be null.
void gelu_rows(Rows sums, const float* bias, size_t rows, size_t columns, Rows out);
void add_rows(Rows sums, const float* bias, Rows residual, size_t rows, size_t columns, Rows out);

// ---- Attention ----

// The elements from one position's value to the next one's. cached_heads.h gives the layout of the KV cache.
size_t value_stride(size_t head_size);

// Some queries' attention so far, over the pages that have been folded in.
struct AttentionState {
  size_t queries;
  size_t head_size;
  float cap;  // Of the scores, or 0.
  Rows scaled_queries;
  float* largest;  // The largest score of each query.
  float* totals;   // The sum of exp(score - largest).
  Rows sums;       // The values weighted likewise, value_stride wide.
  Rows scores;     // Scratch, a page wide.
  Rows spare;      // As much again.
};

// The positions of a page that a query sees. It may be empty.
struct Visible {
  uint32_t begin;
  uint32_t end;
};

// For one head's part of a page.
struct HeadKernels {
  size_t (*bytes)(size_t head_size);
  void (*write)(std::byte* head, size_t head_size, size_t slot, const float* key, const float* value);
  // `used` covers every query's range, and holds only positions that have been written. `next` is the head that will
  // be attended to after this one, and is only prefetched.
  void (*attend)(const AttentionState& state, std::byte* head, const std::byte* next, const Visible* visible,
                 Visible used);
};

// Null if no KV cache can be kept in the format. A head must be whole blocks of it.
const HeadKernels* head_kernels_for(Format format);

// One head of many queries that all see the same positions, in an F16 cache. Its size is a multiple of 4.
struct FrameAttention {
  Rows queries;
  size_t query_count;
  size_t head_size;
  float scale;
  size_t positions;
  std::function<const Half*(size_t page)> head_in;
  Rows out;
};

struct FrameKernels {
  size_t (*scratch_bytes)(size_t query_count, size_t head_size);
  void (*attend)(const FrameAttention& job, std::byte* scratch);
};

// Null where HeadKernels are as fast.
const FrameKernels* frame_kernels();

}  // namespace surefoot::cpu
