#include "checkpoint/onnx/rope_tables.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

#include "checkpoint/bad_file.h"
#include "checkpoint/settings.h"

namespace surefoot::onnx {
namespace {

struct Turning {
  std::vector<float> frequencies;
  double magnitude = 0;
  double tolerance = 0;  // Of an entry, as a share of the magnitude.
};

class RopeTables {
 public:
  RopeTables(Nodes& nodes, const Node& user, Value cosines, Value sines)
      : nodes_(nodes), user_(user), cosines_(table(cosines)), sines_(table(sines)) {
    if (cosines_.shape != sines_.shape) nodes.reject(user, "its tables of cosines and sines differ in shape");
  }

  [[nodiscard]] uint64_t rows() const { return cosines_.shape[0]; }

  // From `count` rows, of which `first` is position 0.
  Turning recover(uint64_t first, uint64_t count) {
    if (count < 2) nodes_.reject(user_, "its rope tables have fewer than two positions");
    // Four roundings to a half, since a table of F32 may have been one of F16.
    Turning turning{.tolerance = cosines_.type == Type::kBFloat16 ? 0x1p-6 : 0x1p-9};
    if (!nodes_.storage().is_present(cosines_)) return {std::vector<float>(pairs()), 1};  // To judge the rest by.
    // An entry gives its angle only to within whole turns and its own rounding. Each doubling of the position has its
    // turns from the last, and halves the error. The builder's product with a power of 2 is exact, too.
    std::vector<double> frequencies(pairs());
    for (uint64_t position = 1; position < count; position *= 2) {
      const Row row = row_at(first + position);
      for (size_t pair = 0; pair < pairs(); ++pair) {
        const double expected = frequencies[pair] * static_cast<double>(position);
        const double surprise =
            std::remainder(std::atan2(row.sines[pair], row.cosines[pair]) - expected, 2 * std::numbers::pi);
        frequencies[pair] += surprise / static_cast<double>(position);
      }
    }
    turning.frequencies.assign(frequencies.begin(), frequencies.end());

    // Over many entries their roundings cancel.
    constexpr uint64_t kSamples = 48;
    std::vector<Row> samples;
    for (uint64_t sample = 0; sample < kSamples; ++sample) {
      const Row& row = samples.emplace_back(row_at(first + (sample * (count - 1) / (kSamples - 1))));
      for (size_t pair = 0; pair < pairs(); ++pair) turning.magnitude += std::hypot(row.cosines[pair], row.sines[pair]);
    }
    turning.magnitude /= static_cast<double>(kSamples * pairs());
    for (const Row& row : samples) require_match(turning, row, row.index - first);
    // No model's is this close to 1 without being 1.
    if (std::abs(turning.magnitude - 1) < turning.tolerance / 4) turning.magnitude = 1;
    return turning;
  }

 private:
  struct Row {
    uint64_t index;
    std::vector<double> cosines;
    std::vector<double> sines;
  };

  [[nodiscard]] const Constant& table(Value value) const {
    const Constant* found = nodes_.constant(value);
    if (found == nullptr) nodes_.reject_source(value, "a table of rope's cosines or sines");
    if (!float_format_of(found->type) || found->shape.size() != 2 || found->shape[1] == 0 ||
        found->shape[1] > kMaxHeadSize / 2) {
      nodes_.reject(user_, formatted("{} is not a table of floats for the pairs of a head", in_quotes(value)));
    }
    return *found;
  }

  [[nodiscard]] size_t pairs() const { return cosines_.shape[1]; }

  Row row_at(uint64_t index) {
    Storage& storage = nodes_.storage();
    return {index, storage.read(cosines_, index * pairs(), pairs()), storage.read(sines_, index * pairs(), pairs())};
  }

  void require_match(const Turning& turning, const Row& row, uint64_t position) const {
    for (size_t pair = 0; pair < pairs(); ++pair) {
      const double angle = static_cast<double>(position) * turning.frequencies[pair];
      const double error = std::hypot((row.cosines[pair] / turning.magnitude) - std::cos(angle),
                                      (row.sines[pair] / turning.magnitude) - std::sin(angle));
      // The builder rounds each angle to F32. NaN matches nothing.
      const bool matches = error <= turning.tolerance + (std::abs(angle) * 0x1p-21);
      if (!matches) {
        nodes_.reject(
            user_, formatted("in row {} of its rope tables, pair {} does not turn at a steady rate", row.index, pair));
      }
    }
  }

  Nodes& nodes_;
  const Node& user_;
  const Constant& cosines_;
  const Constant& sines_;
};

// Each branch of the If holds nothing but its two tables.
Turning recover_branch(Nodes& nodes, const Node& choice, std::string_view name) {
  const Attribute* attribute = choice.attribute(name);
  const GraphMessage graph = parse_graph(attribute != nullptr ? attribute->message : "", nodes.storage().file());
  Nodes branch(graph, nodes.storage());
  if (graph.outputs.size() != 2 || !branch.unrecognised().empty()) {
    nodes.reject(choice, formatted("its {} is not two tables", name));
  }
  RopeTables tables(branch, choice, graph.outputs[0], graph.outputs[1]);
  return tables.recover(0, tables.rows());
}

}  // namespace

RopeConfig read_rope_tables(Nodes& nodes, Bookkeeping& bookkeeping, const Node& user, const RopeUse& use) {
  RopeConfig rope{.interleaved = use.interleaved, .short_context = use.shift};
  Turning near;
  Turning far;
  if (const Node* choice = use.shift == 0 ? nodes.find(use.cosines, "If") : nullptr) {
    if (choice->output(1) != use.sines) nodes.reject(user, "its cosines and sines are not chosen together");
    rope.short_context = bookkeeping.expect_length_test(choice->input(0));
    near = recover_branch(nodes, *choice, "else_branch");
    far = recover_branch(nodes, *choice, "then_branch");
  } else {
    RopeTables tables(nodes, user, use.cosines, use.sines);
    if (use.shift >= tables.rows()) nodes.reject(user, "its positions are shifted past the end of its rope tables");
    near = tables.recover(0, use.shift > 0 ? use.shift : tables.rows());
    if (use.shift > 0) far = tables.recover(use.shift, tables.rows() - use.shift);
  }
  if (rope.short_context > 0 && (far.frequencies.size() != near.frequencies.size() ||
                                 std::abs((far.magnitude / near.magnitude) - 1) > near.tolerance)) {
    nodes.reject(user, "its short and long rope tables differ in width or in magnitude");
  }
  rope.dimensions = static_cast<uint32_t>(2 * near.frequencies.size());
  rope.magnitude = static_cast<float>(near.magnitude);
  rope.frequencies = std::move(near.frequencies);
  rope.long_frequencies = std::move(far.frequencies);
  return rope;
}

}  // namespace surefoot::onnx
