// SFP_LAYOUT_CODES: integer codes whose scales and zero points lie apart from them, joined into one of our formats.
#pragma once

#include <memory>
#include <span>

#include "quant/format.h"
#include "quant/stored_rows.h"

namespace surefoot {

// The narrowest format that holds such weights to the precision of a half. `scales` is a sample of the matrix's own:
// where a half cannot hold those, the answer is F32.
Format format_for_codes(const sfp_layout& layout, uint64_t columns, bool has_zero_points,
                        std::span<const float> scales);

// Reading fails at a weight too large for the stored format, which the sample may have missed.
std::unique_ptr<const StoredRows> open_coded_rows(const sfp_weight& weight);

}  // namespace surefoot
