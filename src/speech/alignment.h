// When each token was said, from where some heads of the decoder look while they predict it.
#pragma once

#include <span>
#include <vector>

#include "speech/listener.h"

namespace surefoot::speech {

// For each row of the heads' queries from `first_row` up to the last but one, the frame at which it starts. The result
// never falls. Only the first `frames` frames count.
std::vector<size_t> first_frames(std::span<const AlignmentHead> heads, size_t first_row, size_t frames);

}  // namespace surefoot::speech
