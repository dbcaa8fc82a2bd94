#include "selection/speed.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "graph/subgraph.h"
#include "selection/bare_program.h"
#include "selection/samples.h"

namespace surefoot {
namespace {

using Seconds = std::chrono::duration<double>;

constexpr uint32_t kFewTokens = 16;
constexpr uint32_t kManyTokens = 128;
// More than any processor's or GPU's cache holds, so that decode runs at the speed of the memory.
constexpr uint64_t kSampledBytes = uint64_t{192} << 20;
// A step that takes so long is timed well enough, and a larger one is not worth the wait.
constexpr Seconds kLongEnough(0.03);

// With an input in the place of each value that they read from earlier ops.
Graph ops_between(const Graph& graph, sfp_id begin, sfp_id end) {
  Subgraph part(graph);
  std::map<sfp_id, ValueId> copies = {{SFP_NONE, {}}};
  for (sfp_id id = begin; id < end; ++id) {
    const sfp_op& op = graph.op({id});
    for (const sfp_id input : op.inputs) {
      if (!copies.contains(input)) copies[input] = part.input_like({input});
    }
    copies[id] = part.copy({id}, copies[op.inputs[0]], copies[op.inputs[1]]);
  }
  part.graph().keep(copies[end - 1]);
  return std::move(part.graph());
}

// Some layers that are alike. Those of an encoder and a decoder start without the ops that feed the first.
struct Stack {
  Stack(const Network& network, size_t first, size_t end)
      : graph(network.graph),
        starts(network.layer_starts.begin() + static_cast<ptrdiff_t>(first),
               network.layer_starts.begin() + static_cast<ptrdiff_t>(end) + 1) {
    for (sfp_id id = starts[0].index; id < starts[1].index; ++id) {
      if (graph.op({id}).kind == SFP_OP_POSITION) starts[0] = {id + 1};
    }
  }

  [[nodiscard]] size_t size() const { return starts.size() - 1; }
  [[nodiscard]] Graph first_layers(size_t count) const {
    return ops_between(graph, starts[0].index, starts[count].index);
  }

  const Graph& graph;
  std::vector<ValueId> starts;
};

// Of the weights that the ops from `first` to `end` multiply by.
double bytes_read(const Graph& graph, size_t first, size_t end) {
  uint64_t bytes = 0;
  for (const sfp_op& op : graph.ops().subspan(first, end - first)) {
    for (const sfp_id weight : op.weights) bytes += weight == SFP_NONE ? 0 : bytes_of(graph.weights()[weight]);
  }
  return static_cast<double>(bytes);
}

// The best of a few, after one that may have compiled a kernel or woken the device.
Seconds best_time_of(const std::function<void()>& step) {
  constexpr int kMostRuns = 8;
  step();
  Seconds best = Seconds::max();
  Seconds spent{};
  for (int run = 0; run < kMostRuns && spent < 2 * kLongEnough; ++run) {
    const auto start = std::chrono::steady_clock::now();
    step();
    const Seconds time = std::chrono::steady_clock::now() - start;
    best = std::min(best, time);
    spent += time;
  }
  return std::max(best, Seconds(1e-7));
}

class TimeTrial {
 public:
  TimeTrial(Device& device, const Graph& graph, uint32_t frames, const Control& control)
      : bytes_(static_cast<double>(graph.weight_bytes())),
        program_(device, graph, kManyTokens, std::max(kManyTokens, frames), control) {
    for (sfp_id id = 0; id < graph.ops().size(); ++id) {
      const sfp_op& op = graph.op({id});
      if (op.kind != SFP_OP_INPUT) continue;
      program_.write({id}, made_up_values(size_t{op.rows == SFP_ROW_PER_FRAME ? frames : kManyTokens} * op.columns));
    }
    program_.set_frames(frames, false);
  }

  Seconds time_of(uint32_t rows) {
    return best_time_of([&] { program_.run(std::vector<int32_t>(rows), 0); });
  }

  Seconds time_to_encode(uint32_t frames) {
    program_.set_frames(frames, false);
    return best_time_of([&] { program_.encode(); });
  }

  // Tokens a second, if the weights took `bytes`.
  [[nodiscard]] double scaled(uint32_t rows, Seconds time, double bytes) const {
    return rows / time.count() * bytes_ / bytes;
  }

  void free() { program_.free(); }

 private:
  double bytes_;
  BareProgram program_;
};

// Frames a second, from one layer. A slow device gets few frames, whose attention is a smaller share of the work.
double encoder_speed(const Choice& choice, const Network& network, const Encoder& encoder, const Control& control) {
  const double width = network.graph.op(encoder.output).columns;
  const auto work = [&](double frames) { return frames * ((6 * width) + frames); };
  TimeTrial trial(*choice.device, Stack(network, 0, encoder.layers).first_layers(1), encoder.frames, control);
  Seconds layer = trial.time_to_encode(kManyTokens) * work(encoder.frames) / work(kManyTokens);
  if (layer < 2 * kLongEnough) layer = trial.time_to_encode(encoder.frames);
  trial.free();
  return encoder.frames / (layer.count() * encoder.layers);
}

}  // namespace

Speed measure_speed(const Choice& choice, const Network& network, double least_decode, const Control& control) {
  const uint32_t frames = network.encoder ? network.encoder->frames : 0;
  const Stack decoder(network, network.encoder ? network.encoder->layers : 0, network.layer_starts.size() - 1);
  const size_t first = decoder.starts.front().index;
  const size_t layers = decoder.size();
  const double in_layers = bytes_read(network.graph, first, network.layer_starts.back().index);
  const double in_all = bytes_read(network.graph, first, network.graph.ops().size());

  TimeTrial one(*choice.device, decoder.first_layers(1), frames, control);
  const Seconds token = one.time_of(1);
  Speed speed{.decode = one.scaled(1, token, in_all)};
  const bool is_hopeless = speed.decode < least_decode && token > kLongEnough;
  if (is_hopeless) return speed;

  // A layer's time is mostly the fixed cost of a step on a fast device, so that one gets more of them.
  const auto room = static_cast<double>(std::min(kSampledBytes, choice.verdict.info.free_bytes / 2));
  const auto count = static_cast<size_t>(std::min(
      {static_cast<double>(layers), std::ceil(room * static_cast<double>(layers) / in_layers), kLongEnough / token}));
  uint32_t rows = kFewTokens;
  Seconds prompt = network.encoder ? kLongEnough : one.time_of(rows);
  if (prompt < kLongEnough) prompt = one.time_of(rows = kManyTokens);
  speed.prefill = one.scaled(rows, prompt, in_layers);
  one.free();
  if (network.encoder) speed.prefill = encoder_speed(choice, network, *network.encoder, control);
  if (count < 2) return speed;

  TimeTrial many(*choice.device, decoder.first_layers(count), frames, control);
  speed.decode = many.scaled(1, many.time_of(1), in_all);
  if (prompt * count < 2 * kLongEnough) speed.prefill = many.scaled(rows, many.time_of(rows), in_layers);
  many.free();
  return speed;
}

}  // namespace surefoot
