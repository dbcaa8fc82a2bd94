#include "verify/verify.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "base/file_system.h"
#include "checkpoint/bad_file.h"
#include "models/network.h"
#include "verify/checksum.h"
#include "verify/prompt.h"
#include "verify/runner.h"
#include "verify/trace.h"

namespace surefoot::verification {
namespace {

// The noise of each op alone, since the start of its block, and, in the last block only, since the start of the model.
enum Track : size_t { kOpTrack, kBlockTrack, kModelTrack };

// The first row and the row count of each step in which a trial has a result, among the rows of all.
std::vector<std::pair<size_t, size_t>> rows_by_step(const Trial& trial, const Steps& steps) {
  const sfp_rows kind = trial.job.graph.op(trial.job.result).rows;
  const size_t rows = steps.rows(kind);
  if (kind == SFP_ROW_PER_FRAME) return {{0, rows}};
  return {{0, rows - 1}, {rows - 1, 1}};
}

// In the range of a spectrogram, with ridges that drift across its bands.
Matrix made_up_sound(size_t rows, size_t columns, uint32_t seed) {
  Matrix sound = Matrix::zeros(rows, columns);
  for (uint32_t i = 0; i < sound.values.size(); ++i) {
    const size_t ridge = ((i % columns) + (i / columns * 5)) % 48;
    sound.values[i] = (static_cast<float>(ridge + (((i + seed) * 2654435761U) >> 28)) / 40) - 0.5F;
  }
  return sound;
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

  Verifier(const Network& network, const Steps& steps, Parties parties, const Control& control)
      : graph_(network.graph),
        encoded_(network.encoder ? network.encoder->output.index : SFP_NONE),
        steps_(steps),
        parties_(parties),
        control_(control) {
    arithmetic_ = arithmetic_of(parties.device.verdict().info);
    other_rounds_ = parties.other != nullptr && parties.other->verdict().id != "reference";
    if (!other_rounds_) return;
    // One estimate that holds for both devices costs half as much as one for each.
    const Arithmetic other = arithmetic_of(parties.other->verdict().info);
    arithmetic_ = {arithmetic_.bytes || other.bytes, arithmetic_.halves || other.halves,
                   arithmetic_.words || other.words};
  }

  std::vector<Finding> run() && {
    for (const sfp_op& op : graph_.ops()) total_ += weight_bytes_of(op);
    control_.report(done_, total_);
    if (encoded_ != SFP_NONE) check_pass({0, encoded_});
    check_pass({encoded_ != SFP_NONE ? encoded_ + 1 : 0, static_cast<sfp_id>(graph_.ops().size() - 1)});
    control_.report(total_, total_);
    return std::move(findings_);
  }

 private:
  // A whole model, or its encoder or decoder.
  void check_pass(Block pass) {
    drift_ = {};
    for (const Block block : blocks_of(graph_, pass)) {
      if (block.last == pass.last) {
        Estimate& input = known_.at(block.first - 1);
        input.variances.push_back(drift_.variances_of(input.values));
      }
      for (sfp_id id = block.first; id <= block.last; ++id) {
        check_op(id);
        done_ += weight_bytes_of(graph_.op({id}));
        control_.report(done_, total_);
      }
      check_block(block);
    }
    check_whole(pass);
  }

  [[nodiscard]] uint64_t weight_bytes_of(const sfp_op& op) const {
    uint64_t bytes = 0;
    for (const sfp_id weight : op.weights) bytes += weight == SFP_NONE ? 0 : bytes_of(graph_.weights()[weight]);
    return bytes;
  }

  void check_op(sfp_id id) {
    const sfp_op& op = graph_.op({id});
    if (op.kind == SFP_OP_INPUT) {
      known_.emplace(id, Estimate::exact(made_up_sound(steps_.rows(op.rows), op.columns, id), kBlockTrack + 1));
      return;
    }
    if (op.kind == SFP_OP_KV_WRITE) {
      if (op.rows == SFP_ROW_PER_FRAME) return;  // Its attention reads all of it back, and can read no part alone.
      check_probe(trials_.of_stored_values(id));
      check_probe(trials_.of_stored_keys(id));
      return;
    }
    const auto known = [&](sfp_id input) { return input == SFP_NONE ? nullptr : &known_.at(input); };
    Operands operands{known(op.inputs[0]), known(op.inputs[1])};
    if (op.kind == SFP_OP_ATTENTION) {
      const sfp_op& write = graph_.op(graph_.writer_for({id}));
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
    file(trial, parties_.device.run(trial, true), result.values,
         tolerances_from(result.variances[kOpTrack], Reach::kOneOp));
    return result;
  }

  void check_block(Block block) {
    Estimate& result = known_.at(block.last);
    if (block.first != block.last) {
      const Trial trial = trials_.of_block(block);
      file(trial, parties_.device.run(trial, true), result.values,
           tolerances_from(result.variances[kBlockTrack], Reach::kManyOps));
    }
    drift_.add(result.values, result.variances[kBlockTrack]);
    std::ranges::fill(result.variances[kBlockTrack].values, 0.0F);
    std::erase_if(known_, [&](const auto& entry) {
      return entry.first != block.last && entry.first != encoded_ && graph_.op({entry.first}).kind != SFP_OP_INPUT;
    });
    parties_.device.free_weights();
    if (parties_.other != nullptr) parties_.other->free_weights();
  }

  void check_whole(Block pass) {
    constexpr uint64_t kRoomToWork = uint64_t{64} << 20;
    const Trial trial = trials_.of_pass(pass);
    const uint64_t needed =
        trial.job.graph.weight_bytes() + (kMaxTokens * graph_.cache_bytes_per_token()) + kRoomToWork;
    Outcome outcome{.absence = Absence{false, "the whole model does not fit in the device's memory"}};
    try {
      if (needed <= parties_.device.verdict().info.free_bytes) outcome = parties_.device.run(trial, false);
    } catch (const Error& error) {
      if (error.status() != SF_ERROR_OUT_OF_MEMORY) throw;
    }
    Estimate& result = known_.at(pass.last);
    file(trial, outcome, result.values, tolerances_from(result.variances[kModelTrack], Reach::kManyOps));
    result.variances.pop_back();
    parties_.device.free_weights();
  }

  Matrix baseline_of(const Trial& trial) {
    const sfp_op& op = trial.job.graph.op(trial.job.result);
    Matrix values{op.columns};
    if (parties_.trace != nullptr) {
      Label label = trial.label;
      for (size_t step = 0; const auto& [first, rows] : rows_by_step(trial, steps_)) {
        label.step = kStepNames.at(step++);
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

  void file(const Trial& trial, const Outcome& outcome, const Matrix& baseline, const Matrix& tolerances) {
    Label label = trial.label;
    const std::vector<std::pair<size_t, size_t>> parts = rows_by_step(trial, steps_);
    for (size_t step = 0; step < parts.size(); ++step) {
      const auto [first, rows] = parts[step];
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
  sfp_id encoded_;  // The encoder's result, if there is one.
  const Steps& steps_;
  Parties parties_;
  const Control& control_;
  Arithmetic arithmetic_;
  bool other_rounds_ = false;  // The reference counts as exact.
  uint64_t done_ = 0;
  uint64_t total_ = 1;  // The last is the whole model's run.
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
  if (options.save && is_same_file(*options.save, *options.against_trace)) {
    fail(SF_ERROR_ARGUMENT, "the new trace would replace the one to compare with; save it under another name");
  }
  if (options.prompt) fail(SF_ERROR_ARGUMENT, "a trace brings its own tokens, so no prompt can be given with one");
}

Steps steps_in(const Trace& trace, const Checkpoint& checkpoint) {
  const uint32_t embeddings = checkpoint.config.vocabulary;
  const std::vector<int32_t>& tokens = trace.subject().tokens;
  if (tokens.size() < kMinTokens || tokens.size() > most_tokens_for(checkpoint) ||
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
  const std::optional<Format> quantize = options.conversion.format_for(checkpoint);
  const Network network = build_network(checkpoint, options.conversion, options.kv_cache);
  const Graph& graph = network.graph;
  std::optional<Trace> trace;
  std::optional<TraceWriter> writer;
  if (options.against_trace) trace.emplace(*options.against_trace);
  if (options.save) writer.emplace(*options.save);

  Subject subject{.model = checkpoint.name};
  if (quantize) subject.quantize = info(*quantize).name;
  if (trace || writer) subject.fingerprint = fingerprint_of(graph, control);
  if (trace) trace->require_model(subject);
  Steps steps = trace ? steps_in(*trace, checkpoint) : steps_for(options.prompt, checkpoint, graph);
  steps.hears = network.encoder.has_value();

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
                Verifier(network, steps, parties, control).run()};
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
