#include "checkpoint/joined_tensors.h"

#include <initializer_list>

#include "checkpoint/bad_file.h"

namespace surefoot {
namespace {

struct JoinedPart {
  std::string_view name;
  uint64_t rows;
};

// Of a vector, its elements.
Tensor rows_of(Tensor tensor, uint64_t first, uint64_t count) {
  const uint64_t skipped = tensor.shape.size() == 1 ? first : first * tensor.shape.back();
  if (skipped % info(tensor.format).block_weights != 0) {
    refuse(SF_ERROR_UNSUPPORTED, tensor.file, "the parts of tensor {} are not whole blocks",
           in_quotes(tensor.stored_name));
  }
  tensor.offset += info(tensor.format).bytes_for(skipped);
  tensor.shape.front() = count;
  return tensor;
}

void split_tensor(Checkpoint& checkpoint, const std::string& block, std::string_view name, std::string_view parameter,
                  std::initializer_list<JoinedPart> parts) {
  const auto entry = checkpoint.tensors.extract(formatted("{}{}{}", block, name, parameter));
  if (!entry) return;
  const Tensor& joined = entry.mapped();
  uint64_t rows = 0;
  for (const JoinedPart& part : parts) rows += part.rows;
  if (joined.shape.empty() || joined.shape.size() > 2 || joined.shape.front() != rows) {
    refuse(SF_ERROR_CORRUPT, joined.file, "tensor {} does not have the {} rows that the model's configuration needs",
           in_quotes(joined.stored_name), rows);
  }
  uint64_t first = 0;
  for (const JoinedPart& part : parts) {
    const auto [other, is_new] =
        checkpoint.tensors.emplace(formatted("{}{}{}", block, part.name, parameter), rows_of(joined, first, part.rows));
    if (!is_new) {
      refuse(SF_ERROR_CORRUPT, joined.file, "tensors {} and {} hold the same weight", in_quotes(joined.stored_name),
             in_quotes(other->second.stored_name));
    }
    first += part.rows;
  }
}

}  // namespace

void split_joined_tensors(Checkpoint& checkpoint) {
  const DecoderConfig& config = checkpoint.config;
  const uint64_t queries = uint64_t{config.heads} * config.head_size;
  const uint64_t keys = uint64_t{config.kv_heads} * config.head_size;
  for (uint32_t layer = 0; layer < config.layers; ++layer) {
    const std::string block = formatted("blk.{}.", layer);
    // Otherwise an "ffn_up" with no gate beside it is not joined: the gate is missing.
    const auto up = checkpoint.tensors.find(block + "ffn_up.weight");
    const bool holds_gate = up != checkpoint.tensors.end() && !checkpoint.tensors.contains(block + "ffn_gate.weight") &&
                            !up->second.shape.empty() && up->second.shape.front() != config.feed_forward;
    for (const std::string_view parameter : {".weight", ".bias"}) {
      split_tensor(checkpoint, block, "attn_qkv", parameter, {{"attn_q", queries}, {"attn_k", keys}, {"attn_v", keys}});
      if (!holds_gate) continue;
      split_tensor(checkpoint, block, "ffn_up", parameter,
                   {{"ffn_gate", config.feed_forward}, {"ffn_up", config.feed_forward}});
    }
  }
}

}  // namespace surefoot
