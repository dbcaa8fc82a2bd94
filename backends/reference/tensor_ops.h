// The meaning of the ops that take tensors of any shape. Each fills `out`, which has the result's size.
#pragma once

#include "reference/ops.h"

namespace surefoot::reference {

double gelu(double x);

void layer_norm(const sfp_op& op, const Operands& in, Matrix& out);
void softmax(const Operands& in, Matrix& out);
void matmul(const sfp_op& op, const Operands& in, Matrix& out);
void binary(const sfp_op& op, const Operands& in, Matrix& out);

}  // namespace surefoot::reference
