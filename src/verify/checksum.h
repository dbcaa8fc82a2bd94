// Checksums that tell a damaged trace, and one of another model. They guard against accidents, not against forgery.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include "graph/graph.h"
#include "runtime/control.h"

namespace surefoot::verification {

// CRC-32 as zlib has it. `before` is that of the bytes so far.
uint32_t crc32(std::span<const std::byte> bytes, uint32_t before = 0);

// Eight hex digits that cover the ops, and every byte of every weight with its conversion. Where the files lie, and how
// they are split, plays no part.
std::string fingerprint_of(const Graph& graph, const Control& control);

}  // namespace surefoot::verification
