// The ops over tensors of any shape, in F32 or F16.
#pragma once

#include "gpu/ops/lowering.h"

namespace surefoot::gpu {

// Fails with SF_ERROR_UNSUPPORTED if one group of threads would have too long a sum for a watchdog. Any op may be
// given.
void require_short_sums(const sfp_graph& graph, const sfp_op& op);

void lower_binary(Lowering& lowering, sfp_id id);
// Softmax, a layer norm, or an RMS norm without gains.
void lower_normalize(Lowering& lowering, sfp_id id);
void lower_product(Lowering& lowering, sfp_id id);

}  // namespace surefoot::gpu
