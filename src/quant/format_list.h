// The list of formats. Decoding, the kernels and the conformance suite all follow it.
#pragma once

#include <string_view>
#include <type_traits>

#include "quant/format.h"
#include "quant/half.h"
#include "quant/k_blocks.h"
#include "quant/levelled_blocks.h"
#include "quant/simple_blocks.h"

namespace surefoot {

// A format's description is either a struct with a BlockShape, or the type of a single weight.
template <typename Description>
concept BlockFormat = requires { Description::kShape; };

// Calls `visit(Format, name, std::type_identity<Description>)` for each format.
template <typename Visitor>
void for_each_format(Visitor visit) {
  visit(Format::kF32, "F32", std::type_identity<float>{});
  visit(Format::kF16, "F16", std::type_identity<Half>{});
  visit(Format::kBF16, "BF16", std::type_identity<BFloat16>{});
  visit(Format::kQ8_0, "Q8_0", std::type_identity<Q8_0>{});
  visit(Format::kQ4_0, "Q4_0", std::type_identity<Q4_0>{});
  visit(Format::kQ4_1, "Q4_1", std::type_identity<Q4_1>{});
  visit(Format::kQ5_0, "Q5_0", std::type_identity<Q5_0>{});
  visit(Format::kQ5_1, "Q5_1", std::type_identity<Q5_1>{});
  visit(Format::kQ2_K, "Q2_K", std::type_identity<Q2_K>{});
  visit(Format::kQ3_K, "Q3_K", std::type_identity<Q3_K>{});
  visit(Format::kQ4_K, "Q4_K", std::type_identity<Q4_K>{});
  visit(Format::kQ5_K, "Q5_K", std::type_identity<Q5_K>{});
  visit(Format::kQ6_K, "Q6_K", std::type_identity<Q6_K>{});
  visit(Format::kIQ4_NL, "IQ4_NL", std::type_identity<IQ4_NL>{});
  visit(Format::kIQ4_XS, "IQ4_XS", std::type_identity<IQ4_XS>{});
  visit(Format::kQ8_Z, "Q8_Z", std::type_identity<Q8_Z>{});
  visit(Format::kQ8_Z_16, "Q8_Z_16", std::type_identity<Q8_Z_16>{});
  visit(Format::kQ4_0_16, "Q4_0_16", std::type_identity<Q4_0_16>{});
  visit(Format::kQ4_1_16, "Q4_1_16", std::type_identity<Q4_1_16>{});
}

// Calls `visit(std::type_identity<Description>)` for one format.
template <typename Visitor>
void with_format(Format wanted, Visitor visit) {
  for_each_format([&](Format format, std::string_view /*name*/, auto description) {
    if (format == wanted) visit(description);
  });
}

}  // namespace surefoot
