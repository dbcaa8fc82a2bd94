// When the memory of an op's result may be reused.
#pragma once

#include <span>
#include <vector>

#include "surefoot/plugin.h"

namespace surefoot::backend {

// For each op, the last op that reads its result, or itself if none does. SFP_NONE for what the host reads or writes.
inline std::vector<sfp_id> last_readers(std::span<const sfp_op> ops) {
  std::vector<sfp_id> last(ops.size());
  for (sfp_id id = 0; id < ops.size(); ++id) {
    last[id] = ops[id].is_result != 0 || ops[id].kind == SFP_OP_INPUT ? SFP_NONE : id;
    for (const sfp_id input : ops[id].inputs) {
      if (input != SFP_NONE && last[input] != SFP_NONE) last[input] = id;
    }
  }
  return last;
}

}  // namespace surefoot::backend
