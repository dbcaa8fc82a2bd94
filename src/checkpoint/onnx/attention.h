// A layer's attention: GroupQueryAttention or MultiHeadAttention, and what lies between it and its projections.
#pragma once

#include <cstdint>
#include <optional>

#include "checkpoint/onnx/bookkeeping.h"
#include "checkpoint/onnx/genai_config.h"
#include "checkpoint/onnx/matrices.h"
#include "checkpoint/onnx/nodes.h"
#include "checkpoint/onnx/rope_tables.h"

namespace surefoot::onnx {

// An RMS norm.
struct Norm {
  const Node* node = nullptr;
  Tensor gains;
  float epsilon = 0;
};

struct Attention {
  // The queries or the keys.
  struct Side {
    Projection projection;
    std::optional<Norm> norm;  // Of each head, before rope.
    std::optional<RopeUse> rope;
    uint32_t turned_features = 0;  // Where a RotaryEmbedding says how many.
  };

  const Node* node = nullptr;
  Side queries;  // Both sides have rope, and the same.
  Side keys;
  Projection values;
  uint32_t window = 0;
  float scale = 0;  // 0 is 1 / sqrt(head_size).
  float cap = 0;
};

// The SimplifiedLayerNormalization that gives `value`, if one does.
std::optional<Norm> find_norm(Nodes& nodes, Value value);

Attention read_attention(Nodes& nodes, Bookkeeping& bookkeeping, const GenAiConfig& genai, uint32_t layer, Value value);

}  // namespace surefoot::onnx
