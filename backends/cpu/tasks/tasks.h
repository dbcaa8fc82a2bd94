// For each op, the function that adds its tasks to a program. The op is the program's own copy.
#pragma once

#include "cpu/program.h"

namespace surefoot::cpu {

void add_embed(Program& program, const sfp_op& op, Buffer& out);
void add_rms_norm(Program& program, const sfp_op& op, Buffer& out);
void add_layer_norm(Program& program, const sfp_op& op, Buffer& out);
void add_gain(Program& program, const sfp_op& op, Buffer& out);
void add_position(Program& program, const sfp_op& op, Buffer& out);
void add_taps(Program& program, const sfp_op& op, Buffer& out);
void add_gate(Program& program, const sfp_op& op, Buffer& out);
void add_rope(Program& program, const sfp_op& op, Buffer& out);
void add_select(Program& program, const sfp_op& op, Buffer& out);

void add_linear(Program& program, const sfp_op& op, Buffer& out);
void add_gated_linear(Program& program, const sfp_op& op, Buffer& out);

// A layer norm or an RMS norm, without gains.
void add_plain_norm(Program& program, const sfp_op& op, Buffer& out);
void add_softmax(Program& program, const sfp_op& op, Buffer& out);
void add_binary(Program& program, const sfp_op& op, Buffer& out);
void add_matmul(Program& program, const sfp_op& op, Buffer& out);

void add_kv_write(Program& program, const sfp_op& op);
void add_attention(Program& program, const sfp_op& op, Buffer& out);

}  // namespace surefoot::cpu
