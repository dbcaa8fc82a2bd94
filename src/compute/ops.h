// The ops of compute.h. Each checks its arguments, with a message for the app's developer, and runs a small graph.
#pragma once

#include <span>

#include "compute/context.h"

namespace surefoot::compute {

// Fails if it is past the limits of docs/limits.md.
Shape checked_shape(std::span<const size_t> sizes);

void binary(sfp_binary kind, const Array& a, const Array& b, std::span<const sfp_post_op> post_ops, Array& out);
// Bit i of `transposed` swaps the last two dimensions of operand i.
void matmul(const Array& a, const Array& b, uint32_t transposed, std::span<const sfp_post_op> post_ops, Array& out);
void softmax(const Array& x, Array& out);
// `kind` is one of the two norms. The gains and the bias may be null.
void norm(sfp_op_kind kind, const Array& x, const Array* gains, const Array* bias, float epsilon, Array& out);

}  // namespace surefoot::compute
