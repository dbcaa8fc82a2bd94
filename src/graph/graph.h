// A model as back ends see it: plugin.h's ops and weights, with the memory behind them. Each method that adds an op
// holds that op's shape rule, and returns its result for later ops to use.
#pragma once

#include <cstdint>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "checkpoint/checkpoint.h"
#include "graph/shape.h"
#include "surefoot/plugin.h"

namespace surefoot {

struct ValueId {
  sfp_id index = SFP_NONE;
};

struct WeightId {
  sfp_id index = SFP_NONE;
};

struct Rotation {
  uint32_t head_size = 0;
  uint32_t pairs = 0;
  bool interleaved = false;
  uint32_t frequencies = 0;
  uint32_t long_frequencies = 0;
  float magnitude = 1;
};

// What an RMS norm with gains may do besides, as plugin.h has it.
struct NormExtras {
  uint32_t head_size = 0;
  float gain_offset = 0;
  ValueId residual;
};

class Graph {
 public:
  Graph() = default;
  Graph(Graph&&) noexcept = default;  // A copy would point into the original's paths.
  Graph& operator=(Graph&&) noexcept = default;

  // A matrix or a vector, which the device converts to `format`.
  WeightId add_weight(const Tensor& tensor, Format format);
  // One of another graph's, or its first rows.
  WeightId add_weight(sfp_weight weight);
  uint32_t add_cache_layer(uint32_t heads, uint32_t head_size, Format format);
  // With no long frequencies, long spans turn as the others do.
  Rotation add_rotation(uint32_t head_size, std::span<const float> frequencies, bool interleaved, float magnitude = 1,
                        std::span<const float> long_frequencies = {});

  ValueId input(std::string_view name, uint32_t columns, sfp_rows rows = SFP_ROW_PER_TOKEN);
  ValueId embed(std::string_view name, WeightId table, float scale = 1);
  // The gains may be absent, and must be where the rows are fixed.
  ValueId rms_norm(std::string_view name, ValueId x, WeightId gains, float epsilon, const NormExtras& extras = {});
  ValueId gain(std::string_view name, ValueId x, WeightId gains);
  ValueId linear(std::string_view name, ValueId x, WeightId matrix, WeightId bias = {}, ValueId residual = {});
  ValueId gelu_linear(std::string_view name, ValueId x, WeightId matrix, WeightId bias);
  ValueId capped_linear(std::string_view name, ValueId x, WeightId matrix, WeightId bias, float cap);
  ValueId gated_linear(std::string_view name, ValueId x, WeightId gate, WeightId up,
                       sfp_gating gating = SFP_GATING_SILU);
  ValueId gate(std::string_view name, ValueId gate, ValueId up, sfp_gating gating = SFP_GATING_SILU);
  ValueId rope(std::string_view name, ValueId x, const Rotation& rotation);
  void kv_write(std::string_view name, ValueId keys, ValueId values, uint32_t layer);
  ValueId attention(std::string_view name, ValueId queries, uint32_t layer, float scale, uint32_t window,
                    float cap = 0);
  // Over what a KV write with a row for each frame has stored.
  ValueId attention_over_frames(std::string_view name, ValueId queries, uint32_t layer, float scale);
  ValueId select(std::string_view name, ValueId x);
  ValueId position(std::string_view name, ValueId x, WeightId table);
  ValueId taps(std::string_view name, ValueId even, ValueId odd);

  // An input with fixed rows, in F32 or, if it is bound to a tensor, F16.
  ValueId tensor(std::string_view name, const Shape& shape, Format format);
  // The gains and the bias come together, and not where the rows are fixed.
  ValueId layer_norm(std::string_view name, ValueId x, float epsilon, WeightId gains = {}, WeightId bias = {});
  ValueId softmax(std::string_view name, ValueId x);
  // Both have fixed rows. Bit i of `transposed` swaps the last two dimensions of input i.
  ValueId matmul(std::string_view name, ValueId x, ValueId y, uint32_t transposed,
                 std::span<const sfp_post_op> post_ops = {});
  // A step's rows can be joined with rows of the same kind, or with one fixed row. With no y, only the post-ops apply.
  ValueId binary(std::string_view name, sfp_binary kind, ValueId x, ValueId y,
                 std::span<const sfp_post_op> post_ops = {});

  // For a value with fixed rows that is to be bound to a tensor.
  void store_as(ValueId value, Format format) { ops_.at(value.index).format = static_cast<uint32_t>(format); }
  // Lets the host read a value after a step.
  void keep(ValueId value) { ops_.at(value.index).is_result = 1; }

  [[nodiscard]] const sfp_op& op(ValueId value) const { return ops_.at(value.index); }
  [[nodiscard]] std::span<const sfp_op> ops() const { return ops_; }
  [[nodiscard]] std::span<const sfp_weight> weights() const { return weights_; }
  // The KV write that fills what an attention op reads.
  [[nodiscard]] ValueId writer_for(ValueId attention) const;
  [[nodiscard]] uint64_t weight_bytes() const;
  [[nodiscard]] uint64_t cache_bytes_per_token() const;

  // Valid until the graph next changes.
  [[nodiscard]] sfp_graph view() const;

 private:
  friend class Subgraph;

  ValueId add(const sfp_op& op);
  [[nodiscard]] bool is_matrix(WeightId weight, uint32_t rows, uint32_t columns) const;
  [[nodiscard]] bool is_vector(WeightId weight, uint32_t columns) const;
  [[nodiscard]] bool has_shape(ValueId value, sfp_rows rows, uint32_t columns) const;

  std::vector<sfp_op> ops_;
  std::vector<sfp_weight> weights_;
  std::vector<sfp_cache_layer> cache_layers_;
  std::vector<float> constants_;
  std::set<std::string> paths_;  // A set never moves its elements.
};

// After conversion.
uint64_t bytes_of(const sfp_weight& weight);

}  // namespace surefoot
