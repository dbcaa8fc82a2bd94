#include "reference/ops.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <numbers>

#include "quant/encode.h"
#include "quant/half.h"
#include "reference/tensor_ops.h"

namespace surefoot::reference {
namespace {

using backend::kPageTokens;
using backend::Step;

// Eight partial sums, so that each addition need not wait for the last.
double dot(std::span<const float> a, std::span<const float> b) {
  std::array<double, 8> sums{};
  size_t i = 0;
  for (; i + sums.size() <= a.size(); i += sums.size()) {
    for (size_t j = 0; j < sums.size(); ++j) sums[j] += double{a[i + j]} * b[i + j];
  }
  double total = 0;
  for (; i < a.size(); ++i) total += double{a[i]} * b[i];
  for (const double sum : sums) total += sum;
  return total;
}

// A gate's share of what it gates. (1 + tanh(z)) / 2 is the sigmoid of 2z, which keeps its digits in the tail.
double opened(sfp_gating gating, double gate) {
  const double z = std::sqrt(2 / std::numbers::pi) * (gate + (0.044715 * gate * gate * gate));
  return gate / (1 + std::exp(gating == SFP_GATING_TANH_GELU ? -2 * z : -gate));
}

double capped(double value, double cap) { return cap != 0 ? cap * std::tanh(value / cap) : value; }

void embed(const sfp_op& op, const Operands& in, size_t rows, Matrix& out) {
  for (size_t r = 0; r < rows; ++r) {
    std::ranges::transform(in.v->row(in.step->rows[r].token), out.row(r).begin(),
                           [&](float weight) { return weight * op.scale; });
  }
}

void rms_norm(const sfp_op& op, const Operands& in, Matrix& out) {
  std::vector<float> gains = in.v != nullptr ? in.v->row(0) : std::vector<float>(op.columns, 1);
  for (float& gain : gains) gain += op.gain_offset;
  const size_t size = op.head_size != 0 ? op.head_size : op.columns;
  for (size_t first = 0; first < out.values.size(); first += size) {
    const std::span<const float> x = std::span(in.x->values).subspan(first, size);
    const double root = std::sqrt((dot(x, x) / static_cast<double>(size)) + op.epsilon);
    for (size_t c = 0; c < size; ++c) {
      const double normed = x[c] / root * gains[c];
      out.values[first + c] = static_cast<float>(in.y != nullptr ? normed + in.y->values[first + c] : normed);
    }
  }
}

void gain(const Operands& in, size_t rows, Matrix& out) {
  const std::vector<float> gains = in.v->row(0);
  for (size_t r = 0; r < rows; ++r) std::ranges::transform(in.x->row(r), gains, out.row(r).begin(), std::multiplies());
}

void linear(const sfp_op& op, const Operands& in, size_t rows, Matrix& out) {
  const std::vector<float> bias = in.w != nullptr ? in.w->row(0) : std::vector<float>(out.columns);
  for (size_t c = 0; c < out.columns && !*in.abandoned; ++c) {
    const std::vector<float> weights = in.v->row(c);
    for (size_t r = 0; r < rows; ++r) {
      const float residual = in.y != nullptr ? in.y->row(r)[c] : 0;
      const double sum = dot(in.x->row(r), weights) + bias[c] + residual;
      out.row(r)[c] = static_cast<float>(op.gelu != 0 ? gelu(sum) : capped(sum, op.cap));
    }
  }
}

void gated_linear(const sfp_op& op, const Operands& in, size_t rows, Matrix& out) {
  for (size_t c = 0; c < out.columns && !*in.abandoned; ++c) {
    const std::vector<float> gate = in.v->row(c);
    const std::vector<float> up = in.w->row(c);
    for (size_t r = 0; r < rows; ++r) {
      out.row(r)[c] = static_cast<float>(opened(op.gating, dot(in.x->row(r), gate)) * dot(in.x->row(r), up));
    }
  }
}

void gate(const sfp_op& op, const Operands& in, Matrix& out) {
  for (size_t i = 0; i < out.values.size(); ++i) {
    out.values[i] = static_cast<float>(opened(op.gating, in.x->values[i]) * in.y->values[i]);
  }
}

void rope(const sfp_op& op, const Operands& in, size_t rows, Matrix& out) {
  for (size_t r = 0; r < rows; ++r) {
    const std::span<const float> x = in.x->row(r);
    std::ranges::copy(x, out.row(r).begin());
    const size_t frequencies = in.step->rows[r].is_long ? op.long_frequencies : op.frequencies;
    for (size_t pair = 0; pair < op.pairs; ++pair) {
      // The angle is rounded to a float, as it was when the models were trained.
      const double angle = static_cast<float>(in.step->rows[r].position) * in.constants[frequencies + pair];
      const double cosine = std::cos(angle) * op.scale;
      const double sine = std::sin(angle) * op.scale;
      for (size_t head = 0; head < op.columns; head += op.head_size) {
        const size_t first = head + (op.interleaved != 0 ? 2 * pair : pair);
        const size_t second = first + (op.interleaved != 0 ? 1 : op.pairs);
        out.row(r)[first] = static_cast<float>((x[first] * cosine) - (x[second] * sine));
        out.row(r)[second] = static_cast<float>((x[second] * cosine) + (x[first] * sine));
      }
    }
  }
}

// A head is whole blocks of Q8_0, so no block spans two.
void store(Format format, std::span<const float> row, float* slot) {
  if (format == Format::kQ8_0) {
    std::vector<std::byte> blocks(info(format).bytes_for(row.size()));
    encode(format, row, blocks.data());
    decode(format, blocks.data(), {slot, row.size()});
  } else if (format == Format::kF16) {
    std::ranges::transform(row, slot, [](float value) { return to_float(to_half(value)); });
  } else {
    std::ranges::copy(row, slot);
  }
}

void kv_write(const sfp_op& op, const Operands& in, size_t rows) {
  const Format format{in.cache->layers[op.layer].format};
  for (size_t r = 0; r < rows; ++r) {
    const Step::Row row = in.step->row(op.rows, r);
    Cache::Page& page = in.cache->pages[in.step->page_of(row, row.position)][op.layer];
    const size_t slot = row.position % kPageTokens * in.x->columns;
    store(format, in.x->row(r), &page.keys[slot]);
    store(format, in.y->row(r), &page.values[slot]);
  }
}

void attend(const sfp_op& op, const Operands& in, const Step::Row& row, size_t kv_head, std::span<const float> query,
            std::span<float> out) {
  const sfp_cache_layer& layer = in.cache->layers[op.layer];
  const auto cached = [&](size_t position, std::vector<float> Cache::Page::* part) {
    const Cache::Page& page = in.cache->pages[in.step->page_of(row, position)][op.layer];
    return std::span(page.*part).subspan(((position % kPageTokens * layer.heads) + kv_head) * out.size(), out.size());
  };

  const size_t first = backend::first_visible(row.position, op.window);
  std::vector<double> scores;
  for (size_t position = first; position <= row.position; ++position) {
    scores.push_back(capped(dot(query, cached(position, &Cache::Page::keys)) * op.scale, op.cap));
  }
  const double largest = std::ranges::max(scores);
  double total = 0;
  std::vector<double> sums(out.size());
  for (size_t i = 0; i < scores.size(); ++i) {
    const double share = std::exp(scores[i] - largest);
    const std::span<const float> value = cached(first + i, &Cache::Page::values);
    total += share;
    for (size_t c = 0; c < out.size(); ++c) sums[c] += share * value[c];
  }
  for (size_t c = 0; c < out.size(); ++c) out[c] = static_cast<float>(sums[c] / total);
}

void attention(const sfp_op& op, const Operands& in, size_t rows, Matrix& out) {
  const size_t size = in.cache->layers[op.layer].head_size;
  const size_t heads = op.columns / size;
  const size_t heads_per_kv_head = heads / in.cache->layers[op.layer].heads;
  for (size_t r = 0; r < rows && !*in.abandoned; ++r) {
    for (size_t head = 0; head < heads; ++head) {
      attend(op, in, in.step->viewpoint(op, r), head / heads_per_kv_head, in.x->row(r).subspan(head * size, size),
             out.row(r).subspan(head * size, size));
    }
  }
}

void select(const Operands& in, size_t rows, Matrix& out) {
  for (size_t r = 0; r < rows; ++r) std::ranges::copy(in.x->row(in.step->outputs[r]), out.row(r).begin());
}

void position(const sfp_op& op, const Operands& in, size_t rows, Matrix& out) {
  for (size_t r = 0; r < rows; ++r) {
    std::ranges::transform(in.x->row(r), in.v->row(in.step->row(op.rows, r).position), out.row(r).begin(), std::plus());
  }
}

void taps(const Operands& in, size_t rows, Matrix& out) {
  for (size_t r = 0; r < rows; ++r) {
    for (size_t c = 0; c < in.x->columns; ++c) {
      out.row(r)[3 * c] = r > 0 ? in.y->row(r - 1)[c] : 0;
      out.row(r)[(3 * c) + 1] = in.x->row(r)[c];
      out.row(r)[(3 * c) + 2] = in.y->row(r)[c];
    }
  }
}

}  // namespace

std::vector<float> Weight::row(size_t index) const {
  std::vector<float> weights(columns);
  decode(format, &bytes[index * info(format).bytes_for(columns)], weights);
  return weights;
}

std::string_view kernel_name(sfp_op_kind kind) {
  constexpr std::array kNames = {"input",  "embed",    "rms_norm",  "linear", "gated_linear", "gate",
                                 "rope",   "kv_write", "attention", "select", "layer_norm",   "softmax",
                                 "matmul", "binary",   "position",  "taps",   "gain"};
  static_assert(kNames.size() == SFP_OP_GAIN + 1);
  return kNames.at(kind);
}

Matrix evaluate(const sfp_op& op, const Operands& operands) {
  const size_t rows = operands.step->count(op);
  Matrix out{op.columns, std::vector<float>(rows * op.columns)};
  if (rows == 0) return out;
  switch (op.kind) {
    case SFP_OP_INPUT:
      break;
    case SFP_OP_EMBED:
      embed(op, operands, rows, out);
      break;
    case SFP_OP_RMS_NORM:
      rms_norm(op, operands, out);
      break;
    case SFP_OP_LINEAR:
      linear(op, operands, rows, out);
      break;
    case SFP_OP_GATED_LINEAR:
      gated_linear(op, operands, rows, out);
      break;
    case SFP_OP_GATE:
      gate(op, operands, out);
      break;
    case SFP_OP_ROPE:
      rope(op, operands, rows, out);
      break;
    case SFP_OP_KV_WRITE:
      kv_write(op, operands, rows);
      break;
    case SFP_OP_ATTENTION:
      attention(op, operands, rows, out);
      break;
    case SFP_OP_SELECT:
      select(operands, rows, out);
      break;
    case SFP_OP_LAYER_NORM:
      layer_norm(op, operands, out);
      break;
    case SFP_OP_SOFTMAX:
      softmax(operands, out);
      break;
    case SFP_OP_MATMUL:
      matmul(op, operands, out);
      break;
    case SFP_OP_BINARY:
      binary(op, operands, out);
      break;
    case SFP_OP_POSITION:
      position(op, operands, rows, out);
      break;
    case SFP_OP_TAPS:
      taps(operands, rows, out);
      break;
    case SFP_OP_GAIN:
      gain(operands, rows, out);
      break;
  }
  return out;
}

}  // namespace surefoot::reference
