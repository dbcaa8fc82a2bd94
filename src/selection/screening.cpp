#include "selection/screening.h"

#include <algorithm>
#include <cmath>
#include <random>

#include "graph/subgraph.h"
#include "selection/bare_program.h"
#include "selection/samples.h"
#include "verify/comparison.h"
#include "verify/tolerance.h"

namespace surefoot {
namespace {

using verification::Estimate;
using verification::Matrix;

// The rows of each step: for the large tiles, the small ones, and the kernels of few rows and of one.
constexpr std::array<uint32_t, 4> kStepRows = {100, 13, 3, 1};
constexpr uint32_t kAllRows = 117;

// Where rows do not depend on each other, the reference computes only this many, and the device gets them over and
// over. Every row of its results is so checked at little cost.
constexpr uint32_t kDistinctRows = 7;

int32_t sampled_token(const Graph& graph, size_t row) {
  return graph.weights().empty() ? 0 : static_cast<int32_t>((row * 19) % graph.weights().front().rows);
}

Graph with_every_result_kept(const Graph& graph) {
  Subgraph copy(graph);
  for (sfp_id id = 0; id < graph.ops().size(); ++id) {
    const sfp_op& op = graph.op({id});
    copy.copy({id}, {op.inputs[0]}, {op.inputs[1]});
    if (op.kind != SFP_OP_KV_WRITE && op.kind != SFP_OP_INPUT) copy.graph().keep({id});
  }
  return std::move(copy.graph());
}

std::string op_text(const Graph& graph, const sfp_op& op) {
  if (op.weights[0] == SFP_NONE) return op.name;
  return formatted("{} with {} weights", op.name, info(Format{graph.weights()[op.weights[0]].format}).name);
}

double distance_between(std::span<const float> a, std::span<const float> b) {
  double difference = 0;
  double size = 0;
  for (size_t i = 0; i < a.size(); ++i) {
    difference += std::pow(double{a[i]} - b[i], 2);
    size += std::pow(double{a[i]}, 2);
  }
  return difference == 0 ? 0 : std::sqrt(difference / size);
}

// Each logit is the row's own, or is left out and smaller than the `best` largest.
bool is_shortlist_of(std::span<const float> listed, std::span<const float> row, uint32_t best) {
  std::vector<float> ranked(row.begin(), row.end());
  std::ranges::nth_element(ranked, ranked.begin() + best - 1, std::greater());
  return std::ranges::equal(listed, row, [floor = ranked[best - 1]](float given, float whole) {
    return given == whole || (given == -INFINITY && whole < floor);
  });
}

}  // namespace

struct KernelScreening::Sample {
  Graph graph;
  uint32_t period = 0;        // Row i of the device's is row i % period of these.
  std::vector<Matrix> exact;  // For each op, with one row more, which tolerances take for a step of its own.

  // Each step has all of them.
  [[nodiscard]] uint32_t frames() const {
    return std::ranges::count(graph.ops(), SFP_ROW_PER_FRAME, &sfp_op::rows) > 0 ? period + 1 : 0;
  }

  // False if the model's weights are not finite, which no device is to be blamed for.
  bool compute(Device& reference, const Control& control) {
    const auto knows_its_place = [](const sfp_op& op) {
      return op.kind == SFP_OP_KV_WRITE || op.kind == SFP_OP_POSITION || op.kind == SFP_OP_TAPS;
    };
    period = std::ranges::any_of(graph.ops(), knows_its_place) ? kAllRows : kDistinctRows;
    const uint32_t rows = period + 1;
    BareProgram program(reference, with_every_result_kept(graph), rows, rows, control);
    program.set_frames(frames(), true);
    std::minstd_rand random(1);
    std::normal_distribution<float> normal;
    for (sfp_id id = 0; id < graph.ops().size(); ++id) {
      Matrix& values = exact.emplace_back(Matrix::zeros(rows, graph.op({id}).columns));
      if (graph.op({id}).kind != SFP_OP_INPUT) continue;
      for (float& value : values.values) value = normal(random);
      program.write({id}, values.values);
    }
    std::vector<int32_t> tokens(rows);
    for (size_t row = 0; row < rows; ++row) tokens[row] = sampled_token(graph, row);
    program.run(tokens, 0);
    for (sfp_id id = 0; id < graph.ops().size(); ++id) {
      const sfp_op_kind kind = graph.op({id}).kind;
      if (kind != SFP_OP_INPUT && kind != SFP_OP_KV_WRITE) program.read({id}, exact[id].values);
      if (!all_finite(exact[id].values)) return false;
    }
    program.free();
    return true;
  }

  [[nodiscard]] std::vector<Matrix> tolerances(verification::Arithmetic arithmetic, const Control& control) const {
    std::vector<Estimate> estimates;
    estimates.reserve(exact.size());
    std::vector<Matrix> allowed;
    allowed.reserve(exact.size());
    const auto at = [&](sfp_id id) { return id == SFP_NONE ? nullptr : &estimates[id]; };
    verification::Operands operands;
    for (const sfp_op& op : graph.ops()) {
      Estimate& estimate = estimates.emplace_back(Estimate::exact(exact[estimates.size()]));
      operands.x = at(op.inputs[0]);
      operands.y = at(op.inputs[1]);
      if (op.kind == SFP_OP_KV_WRITE) {
        operands.keys = operands.x;
        operands.values = operands.y;
      } else if (op.kind != SFP_OP_INPUT) {
        add_noise(graph, op, operands, arithmetic, control, estimate);
      }
      allowed.push_back(tolerances_from(estimate.variances[0], verification::Reach::kManyOps));
    }
    return allowed;
  }

  [[nodiscard]] std::vector<float> in_step(const std::vector<Matrix>& all, sfp_id id, uint32_t first,
                                           uint32_t rows) const {
    const Matrix& values = all[id];
    if (graph.op({id}).rows == SFP_ROW_PER_FRAME) return values.values;
    Matrix taken{values.columns};
    for (uint32_t row = first; row < first + rows; ++row) taken.append(values.row(row % period));
    return std::move(taken.values);
  }

  void check(const Choice& gpu, const Control& control) const {
    const std::vector<Matrix> allowed = tolerances(verification::arithmetic_of(gpu.verdict.info), control);
    BareProgram program(*gpu.device, graph, kStepRows.front(), kAllRows + 1, control);
    program.set_frames(frames(), true);
    uint32_t first = 0;
    for (const uint32_t rows : kStepRows) {
      std::vector<int32_t> tokens(rows);
      for (uint32_t row = 0; row < rows; ++row) tokens[row] = sampled_token(graph, (first + row) % period);
      for (sfp_id id = 0; id < exact.size(); ++id) {
        if (graph.op({id}).kind == SFP_OP_INPUT) program.write({id}, in_step(exact, id, first, rows));
      }
      program.run(tokens, first);
      for (sfp_id id = 0; id < exact.size(); ++id) {
        if (graph.op({id}).is_result == 0) continue;
        const std::vector<float> expected = in_step(exact, id, first, rows);
        std::vector<float> actual(expected.size());
        program.read({id}, actual);
        const verification::Comparison found =
            verification::compare(actual, expected, in_step(allowed, id, first, rows));
        if (found.beyond == 0) continue;
        throw DeviceFailure(SF_ERROR_DEVICE, "wrong_results",
                            formatted("it got {} wrong on {} row{}: {} of {} values, such as {:.4g} for {:.4g}",
                                      op_text(graph, graph.op({id})), rows, rows > 1 ? "s" : "", found.beyond,
                                      actual.size(), found.worst.actual, found.worst.expected));
      }
      first += rows;
    }
    program.free();
  }
};

KernelScreening::KernelScreening(const Graph& model, const DeviceRequest& request) {
  const Control control{request.cancel};
  DeviceRequest reference_only = request;
  reference_only.order = "reference";
  reference_only.strict = true;
  std::vector<Event> untold;
  const Choice reference = choose_device(reference_only, Graph(), Events::into(untold));
  for (Graph& graph : samples_of(model)) {
    Sample sample{std::move(graph)};
    if (sample.compute(*reference.device, control)) samples_.push_back(std::move(sample));
  }
}

KernelScreening::~KernelScreening() = default;

void KernelScreening::check(const Choice& gpu, const Control& control) const {
  for (const Sample& sample : samples_) {
    if (!gpu.device->objection_to(sample.graph)) sample.check(gpu, control);
  }
}

void screen_programs(const Network& network, Pipeline& pipeline, const Control& control) {
  // Sound kernels round differently, by a few hundredths at most, and a lost dispatch changes everything.
  constexpr double kFarthest = 0.5;
  constexpr uint32_t kTokens = 10;
  const uint32_t logit_count = pipeline.logit_count();
  Profile unwanted;
  // An encoder is given one page of frames, in each step that starts a sequence.
  const uint32_t frames = network.encoder ? SFP_PAGE_TOKENS : 0;
  std::vector<float> sound;
  Cargo cargo;
  if (network.encoder) {
    sound = made_up_values(size_t{frames} * network.graph.op(network.encoder->inputs[0]).columns);
    for (const ValueId input : network.encoder->inputs) cargo.inputs.emplace_back(input, sound);
    pipeline.add_page(1);
  }
  const auto step = [&](uint32_t first, uint32_t end, bool one_at_a_time, sfp_shortlist shortlist = {}) {
    Batch batch{
        .spans = {{0, end - first, first, 0}}, .pages = {0}, .outputs = {end - first - 1}, .timed = one_at_a_time};
    batch.shortlist = shortlist;
    if (frames > 0) {
      batch.pages.push_back(1);
      batch.frames = {frames, 1, first == 0 ? 1U : 0U};
    }
    for (uint32_t at = first; at < end; ++at)
      batch.tokens.push_back(static_cast<int32_t>((1 + (at * 37)) % logit_count));
    std::vector<float> logits(logit_count);
    pipeline.run(batch, logits, control, unwanted, cargo);
    return logits;
  };
  const auto require = [](bool holds, const char* fault) {
    if (!holds) throw DeviceFailure(SF_ERROR_DEVICE, "wrong_results", fault);
  };

  pipeline.add_page(0);
  const std::vector<float> whole = step(0, kTokens, false);
  const std::vector<float> prefill = step(0, kTokens - 1, false);
  const std::vector<float> decode = step(kTokens - 1, kTokens, false);
  require(prefill == step(0, kTokens - 1, true),
          "its recorded prefill differs from the same kernels run one at a time");
  require(decode == step(kTokens - 1, kTokens, true),
          "its recorded decode differs from the same kernels run one at a time");
  require(distance_between(whole, decode) < kFarthest, "its decode and its prefill disagree on the model's logits");
  const sfp_shortlist best = {std::min(40U, logit_count), logit_count};
  require(network.encoder || is_shortlist_of(step(kTokens - 1, kTokens, false, best), decode, best.best),
          "its shortlist of the largest logits differs from the whole row");
}

}  // namespace surefoot
