#include "selection/speed.h"

#include <algorithm>
#include <cmath>

#include "graph/subgraph.h"
#include "selection/bare_program.h"

namespace surefoot {
namespace {

using Seconds = std::chrono::duration<double>;

constexpr uint32_t kFewTokens = 16;
constexpr uint32_t kManyTokens = 128;
// More than any processor's or GPU's cache holds, so that decode runs at the speed of the memory.
constexpr uint64_t kSampledBytes = uint64_t{192} << 20;
// A step that takes so long is timed well enough, and a larger one is not worth the wait.
constexpr Seconds kLongEnough(0.03);

// From an input in the place of the embedding.
Graph first_layers(const Decoder& decoder, size_t layers) {
  const sfp_id begin = decoder.layer_starts.front().index;
  Subgraph part(decoder.graph);
  part.input_like({begin - 1});
  const auto moved = [&](sfp_id input) { return input == SFP_NONE ? ValueId() : ValueId{input - (begin - 1)}; };
  ValueId last;
  for (sfp_id id = begin; id < decoder.layer_starts[layers].index; ++id) {
    const sfp_op& op = decoder.graph.op({id});
    last = part.copy({id}, moved(op.inputs[0]), moved(op.inputs[1]));
  }
  part.graph().keep(last);
  return std::move(part.graph());
}

// Of the weights that the ops from `first` to `end` multiply by.
double bytes_read(const Graph& graph, size_t first, size_t end) {
  uint64_t bytes = 0;
  for (const sfp_op& op : graph.ops().subspan(first, end - first)) {
    for (const sfp_id weight : op.weights) bytes += weight == SFP_NONE ? 0 : bytes_of(graph.weights()[weight]);
  }
  return static_cast<double>(bytes);
}

class TimeTrial {
 public:
  TimeTrial(Device& device, const Graph& graph, const Control& control)
      : bytes_(static_cast<double>(graph.weight_bytes())),
        program_(device, graph, kManyTokens, kManyTokens, control),
        input_(size_t{kManyTokens} * graph.ops().front().columns) {
    for (size_t i = 0; i < input_.size(); ++i) input_[i] = static_cast<float>((i * 37) % 101) / 50 - 1;
    program_.write({0}, input_);
  }

  // The best of a few, after one that may have compiled a kernel or woken the device.
  Seconds time_of(uint32_t rows) {
    constexpr int kMostRuns = 8;
    program_.run(std::vector<int32_t>(rows), 0);
    Seconds best = Seconds::max();
    Seconds spent{};
    for (int run = 0; run < kMostRuns && spent < 2 * kLongEnough; ++run) {
      const auto start = std::chrono::steady_clock::now();
      program_.run(std::vector<int32_t>(rows), 0);
      const Seconds time = std::chrono::steady_clock::now() - start;
      best = std::min(best, time);
      spent += time;
    }
    return std::max(best, Seconds(1e-7));
  }

  // Tokens a second, if the weights took `bytes`.
  [[nodiscard]] double scaled(uint32_t rows, Seconds time, double bytes) const {
    return rows / time.count() * bytes_ / bytes;
  }

  void free() { program_.free(); }

 private:
  double bytes_;
  BareProgram program_;
  std::vector<float> input_;
};

}  // namespace

Speed measure_speed(const Choice& choice, const Decoder& decoder, double least_decode, const Control& control) {
  const size_t first = decoder.layer_starts.front().index;
  const size_t layers = decoder.layer_starts.size() - 1;
  const double in_layers = bytes_read(decoder.graph, first, decoder.layer_starts.back().index);
  const double in_all = bytes_read(decoder.graph, first, decoder.graph.ops().size());

  TimeTrial one(*choice.device, first_layers(decoder, 1), control);
  const Seconds token = one.time_of(1);
  Speed speed{.decode = one.scaled(1, token, in_all)};
  const bool is_hopeless = speed.decode < least_decode && token > kLongEnough;
  if (is_hopeless) return speed;

  // A layer's time is mostly the fixed cost of a step on a fast device, so that one gets more of them.
  const auto room = static_cast<double>(std::min(kSampledBytes, choice.verdict.info.free_bytes / 2));
  const auto count = static_cast<size_t>(std::min(
      {static_cast<double>(layers), std::ceil(room * static_cast<double>(layers) / in_layers), kLongEnough / token}));
  uint32_t rows = kFewTokens;
  Seconds prompt = one.time_of(rows);
  if (prompt < kLongEnough) prompt = one.time_of(rows = kManyTokens);
  speed.prefill = one.scaled(rows, prompt, in_layers);
  one.free();
  if (count < 2) return speed;

  TimeTrial many(*choice.device, first_layers(decoder, count), control);
  speed.decode = many.scaled(1, many.time_of(1), in_all);
  if (prompt * count < 2 * kLongEnough) speed.prefill = many.scaled(rows, many.time_of(rows), in_layers);
  many.free();
  return speed;
}

}  // namespace surefoot
