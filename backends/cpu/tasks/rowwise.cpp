// Ops in which each row stands alone.

#include <algorithm>

#include "cpu/kernels/runs.h"
#include "cpu/tasks/tasks.h"

namespace surefoot::cpu {
namespace {

// Each row's cosines and then its sines. They are the same in every layer.
Buffer& angles_for(Program& program, const sfp_op& op) {
  const auto rotation = backend::Rotation::of(op);
  Buffer*& angles = program.angles[rotation];
  if (angles != nullptr) return *angles;
  angles = &program.schedule.add_rows(program.max_rows, size_t{2} * op.pairs);
  const auto run_row = [&program, rotation, angles](size_t row, std::byte*) {
    const backend::Step::Row& place = program.step.rows[row];
    rotation.for_each_pair(program.constants, place.position, place.is_long,
                           [&](size_t pair, float cosine, float sine) {
                             angles->rows()[row][pair] = cosine;
                             angles->rows()[row][rotation.pairs + pair] = sine;
                           });
  };
  program.add_row_task(op.rows, {.kernel = "rope_angles", .writes = {angles}}, run_row);
  return *angles;
}

void rotate(const sfp_op& op, const float* __restrict x, const float* __restrict angles, float* __restrict out) {
  const size_t pairs = op.pairs;
  const size_t spacing = op.interleaved != 0 ? 2 : 1;
  const size_t partner = op.interleaved != 0 ? 1 : pairs;
  for (size_t head = 0; head < op.columns; head += op.head_size) {
    for (size_t pair = 0, at = head; pair < pairs; ++pair, at += spacing) {
      out[at] = (x[at] * angles[pair]) - (x[at + partner] * angles[pairs + pair]);
      out[at + partner] = (x[at + partner] * angles[pair]) + (x[at] * angles[pairs + pair]);
    }
    std::copy(x + head + (2 * pairs), x + head + op.head_size, out + head + (2 * pairs));
  }
}

}  // namespace

void add_embed(Program& program, const sfp_op& op, Buffer& out) {
  const Weight& table = *program.weight(op, 0);
  program.add_row_task(op.rows, {.kernel = "embed", .writes = {&out}}, [&](size_t row, std::byte*) {
    table.decode_row(program.step.rows[row].token, out.rows()[row]);
    if (op.scale != 1) center_and_scale(out.rows()[row], op.columns, 0, op.scale);
  });
}

void add_rms_norm(Program& program, const sfp_op& op, Buffer& out) {
  Buffer& x = *program.input(op, 0);
  Buffer* residual = program.input(op, 1);
  std::vector<float> gains = program.weight(op, 0)->values;
  for (float& gain : gains) gain += op.gain_offset;
  auto run_row = [&, residual, gains = std::move(gains)](size_t row, std::byte*) {
    const size_t size = op.head_size != 0 ? op.head_size : op.columns;
    const Rows normed{out.rows()[row]};
    for (size_t first = 0; first < op.columns; first += size) {
      rms_norm(x.rows()[row] + first, gains.data(), op.epsilon, size, normed.data + first);
    }
    if (residual != nullptr) add_rows(normed, nullptr, {residual->rows()[row]}, 1, op.columns, normed);
  };
  program.add_row_task(op.rows, {.kernel = "rms_norm", .reads = {&x, residual}, .writes = {&out}}, std::move(run_row));
}

void add_layer_norm(Program& program, const sfp_op& op, Buffer& out) {
  Buffer& x = *program.input(op, 0);
  const Weight& gains = *program.weight(op, 0);
  const Weight& bias = *program.weight(op, 1);
  program.add_row_task(op.rows, {.kernel = "layer_norm", .reads = {&x}, .writes = {&out}}, [&](size_t row, std::byte*) {
    layer_norm(x.rows()[row], gains.values.data(), bias.values.data(), op.epsilon, op.columns, out.rows()[row]);
  });
}

void add_gain(Program& program, const sfp_op& op, Buffer& out) {
  Buffer& x = *program.input(op, 0);
  const Weight& gains = *program.weight(op, 0);
  program.add_row_task(op.rows, {.kernel = "gain", .reads = {&x}, .writes = {&out}}, [&](size_t row, std::byte*) {
    std::copy_n(x.rows()[row], op.columns, out.rows()[row]);
    join_runs(SFP_BINARY_MULTIPLY, out.rows()[row], gains.values.data(), op.columns);
  });
}

void add_position(Program& program, const sfp_op& op, Buffer& out) {
  Buffer& x = *program.input(op, 0);
  const Weight& table = *program.weight(op, 0);
  program.add_row_task(op.rows, {.kernel = "position", .reads = {&x}, .writes = {&out}}, [&](size_t row, std::byte*) {
    const Rows sums{out.rows()[row]};
    table.decode_row(program.step.row(op.rows, row).position, sums.data);
    add_rows(sums, nullptr, {x.rows()[row]}, 1, op.columns, sums);
  });
}

void add_taps(Program& program, const sfp_op& op, Buffer& out) {
  Buffer& even = *program.input(op, 0);
  Buffer& odd = *program.input(op, 1);
  program.add_row_task(op.rows, {.kernel = "taps", .reads = {&even, &odd}, .writes = {&out}},
                       [&](size_t row, std::byte*) {
                         float* to = out.rows()[row];
                         for (size_t c = 0; c < op.columns / 3; ++c, to += 3) {
                           to[0] = row > 0 ? odd.rows()[row - 1][c] : 0;
                           to[1] = even.rows()[row][c];
                           to[2] = odd.rows()[row][c];
                         }
                       });
}

void add_gate(Program& program, const sfp_op& op, Buffer& out) {
  Buffer& x = *program.input(op, 0);
  Buffer& y = *program.input(op, 1);
  program.add_row_task(op.rows, {.kernel = "gate", .reads = {&x, &y}, .writes = {&out}}, [&](size_t row, std::byte*) {
    gate_rows(op.gating, {x.rows()[row]}, {y.rows()[row]}, 1, op.columns, {out.rows()[row]});
  });
}

void add_rope(Program& program, const sfp_op& op, Buffer& out) {
  Buffer& x = *program.input(op, 0);
  Buffer& angles = angles_for(program, op);
  program.add_row_task(op.rows, {.kernel = "rope", .reads = {&x, &angles}, .writes = {&out}},
                       [&](size_t row, std::byte*) { rotate(op, x.rows()[row], angles.rows()[row], out.rows()[row]); });
}

void add_select(Program& program, const sfp_op& op, Buffer& out) {
  Buffer& x = *program.input(op, 0);
  program.add_row_task(op.rows, {.kernel = "select", .reads = {&x}, .writes = {&out}}, [&](size_t row, std::byte*) {
    std::copy_n(x.rows()[program.step.outputs[row]], op.columns, out.rows()[row]);
  });
}

}  // namespace surefoot::cpu
