#include "verify/verify.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "checkpoint/bad_file.h"
#include "models/decoder.h"
#include "verify/checksum.h"
#include "verify/prompt.h"
#include "verify/runner.h"
#include "verify/trace.h"

namespace surefoot::verification {
namespace {

// The noise of each op alone, since the start of its block, and, in the last block only, since the start of the model.
enum Track : size_t { kOpTrack, kBlockTrack, kModelTrack };

// The first row and the row count of a step, among the rows of both.
std::pair<size_t, size_t> rows_of_step(size_t step, size_t rows) {
  return step == 0 ? std::pair{size_t{0}, rows - 1} : std::pair{rows - 1, size_t{1}};
}

// With no graph, since a device that lacks an op is to be reported on and not passed over.
Choice start_strictly(DeviceRequest request, const Events& events) {
  request.strict = true;
  request.order = names_in(request).front();
  return choose_device(request, Graph{}, events);
}

// One walk through a model. The baseline's result of each op is fed to the ops after it, on both sides.
class Verifier {
 public:
  // The baseline is `other` or `trace`, whichever is there.
  struct Parties {
    Runner& device;
    Runner* other;
    const Trace* trace;
    TraceWriter* writer;
  };

  Verifier(const Graph& graph, const Steps& steps, Parties parties, const Control& control)
      : graph_(graph), steps_(steps), parties_(parties), control_(control) {
    arithmetic_ = arithmetic_of(parties.device.verdict().info);
    other_rounds_ = parties.other != nullptr && parties.other->verdict().id != "reference";
    if (!other_rounds_) return;
    // One estimate that holds for both devices costs half as much as one for each.
    const Arithmetic other = arithmetic_of(parties.other->verdict().info);
    arithmetic_ = {arithmetic_.bytes || other.bytes, arithmetic_.halves || other.halves};
  }

  std::vector<Finding> run() && {
    uint64_t total = 1;  // The last is the whole model's run.
    for (const sfp_op& op : graph_.ops()) total += weight_bytes_of(op);
    uint64_t done = 0;
    control_.report(done, total);
    for (const Block block : blocks_of(graph_)) {
      if (block.last + 1 == graph_.ops().size()) {
        Estimate& input = known_.at(block.first - 1);
        input.variances.push_back(drift_.variances_of(input.values));
      }
      for (sfp_id id = block.first; id <= block.last; ++id) {
        check_op(id);
        done += weight_bytes_of(graph_.op({id}));
        control_.report(done, total);
      }
      check_block(block);
    }
    check_model();
    control_.report(total, total);
    return std::move(findings_);
  }

 private:
  [[nodiscard]] uint64_t weight_bytes_of(const sfp_op& op) const {
    uint64_t bytes = 0;
    for (const sfp_id weight : op.weights) bytes += weight == SFP_NONE ? 0 : bytes_of(graph_.weights()[weight]);
    return bytes;
  }

  void check_op(sfp_id id) {
    const sfp_op& op = graph_.op({id});
    if (op.kind == SFP_OP_KV_WRITE) {
      check_probe(trials_.of_stored_values(id));
      check_probe(trials_.of_stored_keys(id));
      return;
    }
    const auto known = [&](sfp_id input) { return input == SFP_NONE ? nullptr : &known_.at(input); };
    Operands operands{known(op.inputs[0]), known(op.inputs[1])};
    if (op.kind == SFP_OP_ATTENTION) {
      const sfp_op& write = graph_.op({writer_for(graph_, id)});
      operands.keys = known(write.inputs[0]);
      operands.values = known(write.inputs[1]);
    }
    Estimate result = check_alone(trials_.of_op(id), operands);
    std::ranges::fill(result.variances[kOpTrack].values, 0.0F);
    known_.emplace(id, std::move(result));
    if (op.kind == SFP_OP_ATTENTION) check_probe(trials_.of_deep_attention(id));
  }

  void check_probe(const Probe& probe) {
    check_alone(probe.trial, {.x = &probe.queries, .keys = &probe.keys, .values = &probe.values});
  }

  Estimate check_alone(const Trial& trial, const Operands& operands) {
    const size_t tracks = operands.x != nullptr ? operands.x->variances.size() : kBlockTrack + 1;
    Estimate result = Estimate::exact(baseline_of(trial), tracks);
    add_noise(trial.job.graph, trial.job.graph.op(trial.job.result), operands, arithmetic_, control_, result);
    file(trial.label, parties_.device.run(trial, true), result.values,
         tolerances_from(result.variances[kOpTrack], Reach::kOneOp));
    return result;
  }

  void check_block(Block block) {
    Estimate& result = known_.at(block.last);
    if (block.first != block.last) {
      const Trial trial = trials_.of_block(block);
      file(trial.label, parties_.device.run(trial, true), result.values,
           tolerances_from(result.variances[kBlockTrack], Reach::kManyOps));
    }
    drift_.add(result.values, result.variances[kBlockTrack]);
    std::ranges::fill(result.variances[kBlockTrack].values, 0.0F);
    std::erase_if(known_, [&](const auto& entry) { return entry.first != block.last; });
    parties_.device.free_weights();
    if (parties_.other != nullptr) parties_.other->free_weights();
  }

  void check_model() {
    constexpr uint64_t kRoomToWork = uint64_t{64} << 20;
    const Trial trial = trials_.of_model();
    const uint64_t needed = graph_.weight_bytes() + (kMaxTokens * graph_.cache_bytes_per_token()) + kRoomToWork;
    Outcome outcome{.absence = Absence{false, "the whole model does not fit in the device's memory"}};
    try {
      if (needed <= parties_.device.verdict().info.free_bytes) outcome = parties_.device.run(trial, false);
    } catch (const Error& error) {
      if (error.status() != SF_ERROR_OUT_OF_MEMORY) throw;
    }
    const Estimate& logits = known_.begin()->second;
    file(trial.label, outcome, logits.values, tolerances_from(logits.variances[kModelTrack], Reach::kManyOps));
  }

  Matrix baseline_of(const Trial& trial) {
    const sfp_op& op = trial.job.graph.op(trial.job.result);
    Matrix values{op.columns};
    if (parties_.trace != nullptr) {
      Label label = trial.label;
      for (size_t step = 0; step < kStepNames.size(); ++step) {
        label.step = kStepNames[step];
        const size_t rows = rows_of_step(step, steps_.rows(op.rows)).second;
        values.append(parties_.trace->read(label, rows, op.columns).baseline.values);
      }
    } else {
      Outcome outcome = parties_.other->run(trial, false);
      if (outcome.absence) {
        fail(SF_ERROR_DEVICE, "{} cannot be compared with: {}", parties_.other->verdict().id, outcome.absence->reason);
      }
      values = std::move(outcome.values);
    }
    if (!std::ranges::all_of(values.values, [](float value) { return std::isfinite(value); })) {
      fail(SF_ERROR_NUMERIC, "{} gave NaN or infinity at {}, so there is nothing to compare with; {}",
           parties_.trace != nullptr ? "the trace" : parties_.other->verdict().id, trial.label.name,
           other_rounds_ ? "verify that device first" : "the model's weights are probably damaged");
    }
    return values;
  }

  void file(Label label, const Outcome& outcome, const Matrix& baseline, const Matrix& tolerances) {
    for (size_t step = 0; step < kStepNames.size(); ++step) {
      const auto [first, rows] = rows_of_step(step, baseline.rows());
      label.step = kStepNames[step];
      Record record{.label = label, .absence = outcome.absence, .baseline = baseline.slice(first, rows)};
      if (!outcome.absence) {
        record.kernels = outcome.kernels[step];
        record.values = outcome.values.slice(first, rows);
        record.tolerances = tolerances.slice(first, rows);
      }
      if (parties_.writer != nullptr) parties_.writer->add(record);
      findings_.push_back(judge(record, counterpart_of(record)));
    }
  }

  [[nodiscard]] Record counterpart_of(const Record& record) const {
    const Matrix& baseline = record.baseline;
    if (parties_.trace != nullptr) return parties_.trace->read(record.label, baseline.rows(), baseline.columns);
    return {.label = record.label,
            .baseline = Matrix(),
            .values = baseline,
            .tolerances = other_rounds_ ? record.tolerances : Matrix::zeros(baseline.rows(), baseline.columns)};
  }

  const Graph& graph_;
  const Steps& steps_;
  Parties parties_;
  const Control& control_;
  Arithmetic arithmetic_;
  bool other_rounds_ = false;  // The reference counts as exact.
  Known known_;
  Drift drift_;
  Trials trials_{graph_, steps_, known_};
  std::vector<Finding> findings_;
};

void validate_options(const Options& options) {
  validate(options.device);
  if (options.against && options.against->empty()) fail(SF_ERROR_ARGUMENT, "the device to compare with has no name");
  if (options.save && options.save->empty()) fail(SF_ERROR_ARGUMENT, "the file to save the trace in has no name");
  if (options.against) validate({.order = *options.against});
  if (!options.against_trace) return;
  if (options.against) fail(SF_ERROR_ARGUMENT, "compare with a device or with a trace, not with both");
  if (std::error_code absent; options.save && equivalent(*options.save, *options.against_trace, absent)) {
    fail(SF_ERROR_ARGUMENT, "the new trace would replace the one to compare with; save it under another name");
  }
  if (options.prompt) fail(SF_ERROR_ARGUMENT, "a trace brings its own tokens, so no prompt can be given with one");
}

Steps steps_in(const Trace& trace, uint32_t embeddings) {
  const std::vector<int32_t>& tokens = trace.subject().tokens;
  if (tokens.size() < kMinTokens || tokens.size() > kMaxTokens ||
      std::ranges::any_of(tokens, [&](int32_t token) { return static_cast<uint32_t>(token) >= embeddings; })) {
    refuse(SF_ERROR_CORRUPT, trace.path(), "the trace's tokens are not a prompt for this model");
  }
  return {tokens};
}

}  // namespace

Report verify_model(const std::filesystem::path& path, const Options& options) {
  validate_options(options);
  const Control& control = options.control;
  const Checkpoint checkpoint = open_checkpoint(path);
  const Graph graph = build_decoder(checkpoint, options.quantize).graph;
  std::optional<Trace> trace;
  std::optional<TraceWriter> writer;
  if (options.against_trace) trace.emplace(*options.against_trace);
  if (options.save) writer.emplace(*options.save);

  Subject subject{.model = checkpoint.name};
  if (options.quantize) subject.quantize = info(*options.quantize).name;
  if (trace || writer) subject.fingerprint = fingerprint_of(graph, control);
  if (trace) trace->require_model(subject);
  const Steps steps =
      trace ? steps_in(*trace, checkpoint.config.vocabulary) : steps_for(options.prompt, checkpoint, graph);

  Runner device(start_strictly(options.device, control.events), control);
  std::optional<Runner> other;
  if (!trace) {
    DeviceRequest request = options.device;
    request.order = options.against.value_or("reference");
    other.emplace(start_strictly(request, control.events), control);
  }
  subject.device = device.verdict().id;
  subject.device_name = device.verdict().name;
  subject.baseline = trace ? trace->subject().baseline : other->verdict().id;
  subject.tokens = steps.tokens;

  const Verifier::Parties parties{device, other ? &*other : nullptr, trace ? &*trace : nullptr,
                                  writer ? &*writer : nullptr};
  Report report{subject, trace ? trace->subject().device : subject.baseline, trace ? to_utf8(trace->path()) : "",
                Verifier(graph, steps, parties, control).run()};
  if (writer) writer->finish(subject);
  return report;
}

Report compare_traces(const std::filesystem::path& path, const std::filesystem::path& against) {
  const Trace ours(path);
  const Trace theirs(against);
  theirs.require_model(ours.subject());
  const auto refuse_pair = [&](std::string_view cause) {
    fail(SF_ERROR_UNSUPPORTED, "{} and {} cannot be compared, as {}; save one of them with --against the other",
         to_utf8(path), to_utf8(against), cause);
  };
  if (ours.subject().tokens != theirs.subject().tokens) refuse_pair("they are of different prompts");

  Report report{ours.subject(), theirs.subject().device, to_utf8(against)};
  for (const Label& label : theirs.labels()) {
    const Record other = theirs.read(label);
    const Record record = ours.read(label, other.baseline.rows(), other.baseline.columns);
    if (record.baseline.values != other.baseline.values) {
      refuse_pair(formatted("their ops were fed different inputs, by {} and by {}, from {} on", ours.subject().baseline,
                            theirs.subject().baseline, label.name));
    }
    report.findings.push_back(judge(record, other));
  }
  return report;
}

}  // namespace surefoot::verification
