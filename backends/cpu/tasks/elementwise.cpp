// Binary ops, softmax and norms, over tensors or a step's rows in either type. Elements pass through scratch memory a
// run at a time, so each is read from memory once and written once.

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>

#include "common/broadcast.h"
#include "cpu/kernels/runs.h"
#include "cpu/tasks/tasks.h"

namespace surefoot::cpu {
namespace {

using backend::Addressing;

constexpr size_t kRunFloats = 2048;
constexpr size_t kItemElements = 8 * kRunFloats;

// An operand or the result of a binary op, by the result's element numbers.
class Broadcast {
 public:
  Broadcast(const Program& program, const sfp_op& result, const sfp_op& own, const Buffer& buffer)
      : buffer_(buffer),
        addressing_(backend::extents_of(result, program.max_count(result)),
                    backend::extents_of(own, program.max_count(own)), buffer.stride) {}

  void gather(size_t first, size_t count, float* run) const {
    each_stretch(first, count, [&](size_t done, size_t offset, size_t length, bool repeats) {
      load_run(buffer_.elements(), offset, repeats ? 1 : length, run + done);
      if (repeats) std::fill_n(run + done + 1, length - 1, run[done]);
    });
  }

  void scatter(size_t first, size_t count, const float* run) const {
    each_stretch(first, count, [&](size_t done, size_t offset, size_t length, bool /*repeats*/) {
      store_run(run + done, length, buffer_.elements(), offset);
    });
  }

 private:
  // A stretch is adjacent elements, or one element repeated.
  template <typename Visit>
  void each_stretch(size_t first, size_t count, Visit visit) const {
    const Addressing::Term& inner = addressing_.terms[0];
    const bool repeats = inner.divisor > 1 || inner.stride != 1;
    const uint32_t period = addressing_.count == 0 ? UINT32_MAX : repeats ? inner.divisor : inner.size;
    size_t left = period - (first % period);
    for (size_t done = 0; done < count; done += left, left = period) {
      visit(done, addressing_.offset(static_cast<uint32_t>(first + done)), std::min(left, count - done), repeats);
    }
  }

  const Buffer& buffer_;
  Addressing addressing_;
};

// One row, for an op that passes over it several times. A row of a single run is loaded once.
class RowPasses {
 public:
  RowPasses(const Buffer& x, const Buffer& out, size_t row, size_t columns, float* run)
      : x_(x), out_(out), row_(row), columns_(columns), run_(run) {
    if (stays_loaded()) load_run(x_.elements(), row_ * x_.stride, columns_, run_);
  }

  [[nodiscard]] size_t columns() const { return columns_; }
  // Whether a pass sees what the one before made of the run.
  [[nodiscard]] bool stays_loaded() const { return columns_ <= kRunFloats; }

  template <typename Visit>
  void read(Visit visit) const {
    each_run([&](size_t /*first*/, size_t count) { visit(run_, count); });
  }

  template <typename Visit>
  void write(Visit visit) const {
    each_run([&](size_t first, size_t count) {
      visit(run_, count);
      store_run(run_, count, out_.elements(), (row_ * out_.stride) + first);
    });
  }

 private:
  template <typename Visit>
  void each_run(Visit visit) const {
    for (size_t first = 0; first < columns_; first += kRunFloats) {
      const size_t count = std::min(kRunFloats, columns_ - first);
      if (!stays_loaded()) load_run(x_.elements(), (row_ * x_.stride) + first, count, run_);
      visit(first, count);
    }
  }

  const Buffer& x_;
  const Buffer& out_;
  size_t row_;
  size_t columns_;
  float* run_;
};

void softmax_row(const RowPasses& row) {
  float largest = -std::numeric_limits<float>::infinity();
  row.read([&](const float* x, size_t count) { largest = std::max(largest, largest_in(x, count)); });
  double total = 0;
  row.read([&](float* x, size_t count) {
    exponentiate(x, count, largest);
    total += sum_in(x, count, 0);
  });
  row.write([&](float* x, size_t count) {
    if (!row.stays_loaded()) exponentiate(x, count, largest);
    center_and_scale(x, count, 0, static_cast<float>(1 / total));
  });
}

// The mean is summed around the first element, and the variance around the mean, so a large offset costs no digits.
void normalize_row(const RowPasses& row, bool centered, float epsilon) {
  const auto columns = static_cast<double>(row.columns());
  float mean = 0;
  if (centered) {
    std::optional<float> first;
    double sum = 0;
    row.read([&](const float* x, size_t count) {
      if (!first) first = x[0];
      sum += sum_in(x, count, *first);
    });
    mean = static_cast<float>(*first + (sum / columns));
  }
  double squares = 0;
  row.read([&](const float* x, size_t count) { squares += sum_of_squares(x, count, mean); });
  const auto scale = static_cast<float>(1 / std::sqrt((squares / columns) + epsilon));
  row.write([&](float* x, size_t count) { center_and_scale(x, count, mean, scale); });
}

template <typename RunRow>
void add_row_passes(Program& program, const sfp_op& op, const char* kernel, Buffer& out, RunRow run_row) {
  Buffer& x = *program.input(op, 0);
  const size_t item_rows = divided_up(kItemElements, op.columns);
  const auto run = [&, item_rows, run_row](size_t item, std::byte* scratch) {
    const size_t end = std::min(program.step.count(op), (item + 1) * item_rows);
    for (size_t row = item * item_rows; row < end; ++row) {
      run_row(RowPasses(x, out, row, op.columns, reinterpret_cast<float*>(scratch)));
    }
  };
  program.schedule.add({.kernel = kernel,
                        .reads = {&x},
                        .writes = {&out},
                        .scratch_bytes = kRunFloats * sizeof(float),
                        .plan = [&, item_rows] { return divided_up(program.step.count(op), item_rows); },
                        .run = run});
}

}  // namespace

void add_softmax(Program& program, const sfp_op& op, Buffer& out) {
  add_row_passes(program, op, "softmax", out, softmax_row);
}

void add_plain_norm(Program& program, const sfp_op& op, Buffer& out) {
  const bool centered = op.kind == SFP_OP_LAYER_NORM;
  add_row_passes(program, op, centered ? "layer_norm" : "rms_norm", out,
                 [centered, &op](const RowPasses& row) { normalize_row(row, centered, op.epsilon); });
}

void add_binary(Program& program, const sfp_op& op, Buffer& out) {
  const auto operand = [&](int index) -> std::optional<Broadcast> {
    if (op.inputs[index] == SFP_NONE) return std::nullopt;
    return Broadcast(program, op, program.ops[op.inputs[index]], *program.input(op, index));
  };
  const auto elements = [&] { return program.step.count(op) * op.columns; };
  const auto run = [&op, elements, x = operand(0), y = operand(1), result = Broadcast(program, op, op, out)](
                       size_t item, std::byte* scratch) {
    auto* values = reinterpret_cast<float*>(scratch);
    float* others = values + kRunFloats;
    const size_t end = std::min(elements(), (item + 1) * kItemElements);
    for (size_t first = item * kItemElements; first < end; first += kRunFloats) {
      const size_t count = std::min(kRunFloats, end - first);
      x->gather(first, count, values);
      if (y) {
        y->gather(first, count, others);
        join_runs(op.binary, values, others, count);
      }
      apply_post_ops({op.post_ops, op.post_op_count}, values, count);
      result.scatter(first, count, values);
    }
  };
  program.schedule.add({.kernel = "binary",
                        .reads = {program.input(op, 0), program.input(op, 1)},
                        .writes = {&out},
                        .scratch_bytes = 2 * kRunFloats * sizeof(float),
                        .plan = [elements] { return divided_up(elements(), kItemElements); },
                        .run = run});
}

}  // namespace surefoot::cpu
