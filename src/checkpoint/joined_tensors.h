// Some files store a layer's queries, keys and values as one matrix, and its gate and what that gates as another. Rows
// lie one after another, so each part is a range of the file too, and nothing is copied.
#pragma once

#include "checkpoint/checkpoint.h"

namespace surefoot {

// Replaces each layer's "attn_qkv", and an "ffn_up" of twice the rows, by their parts. Their biases are cut likewise.
void split_joined_tensors(Checkpoint& checkpoint);

}  // namespace surefoot
