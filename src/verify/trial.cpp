#include "verify/trial.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <numeric>

#include "base/error.h"
#include "graph/subgraph.h"

namespace surefoot::verification {
namespace {

// Each kind of trial has pages of its own, so that a write that is lost finds another layer's data in its place and
// not the right answer from the trial before.
constexpr uint32_t kTrialPages = kMaxTokens / SFP_PAGE_TOKENS;
constexpr uint32_t kBlockPages = 0;
constexpr uint32_t kOpPages = kTrialPages;
constexpr uint32_t kValuePages = 2 * kTrialPages;
constexpr uint32_t kKeyPages = 3 * kTrialPages;
constexpr uint32_t kDeepPages = 4 * kTrialPages;

// The prefill then crosses a page at position 512, and the decode step is long enough to be split among workers.
constexpr uint32_t kHistory = 509;

std::string kind_name(sfp_op_kind kind) {
  constexpr std::array kNames = {"input",  "embed",    "rms_norm",  "linear", "gated_linear", "gate",
                                 "rope",   "kv_write", "attention", "select", "layer_norm",   "softmax",
                                 "matmul", "binary",   "position",  "taps",   "gain"};
  static_assert(kNames.size() == SFP_OP_GAIN + 1);
  return kNames.at(kind);
}

// An op that is not named for a layer belongs to one if there is a named op both before and after it.
std::optional<uint32_t> layer_of(std::span<const sfp_op> ops, sfp_id id) {
  constexpr std::string_view kPrefix = "blk.";
  const auto is_named = [&](const sfp_op& op) { return std::string_view(op.name).starts_with(kPrefix); };
  const auto next = std::find_if(ops.begin() + id, ops.end(), is_named);
  if (next == ops.end() || std::none_of(ops.begin(), ops.begin() + id + 1, is_named)) return std::nullopt;
  uint32_t layer = 0;
  std::from_chars(next->name + kPrefix.size(), std::end(next->name), layer);
  return layer;
}

std::vector<sfp_id> ops_of(Block block) {
  std::vector<sfp_id> ops(block.last + 1 - block.first);
  std::iota(ops.begin(), ops.end(), block.first);
  return ops;
}

// Queries that score each position's key exactly 1 above the key before it, so that the mix of the two positions'
// values depends on every feature in which the keys differ.
Matrix telling_queries(const Matrix& keys, size_t head_size) {
  Matrix queries = Matrix::zeros(keys.rows(), keys.columns);
  for (size_t head = keys.columns; head < keys.values.size(); head += head_size) {
    const auto difference = [&](size_t i) { return double{keys.values[i]} - keys.values[i - keys.columns]; };
    double squares = 0;
    for (size_t i = head; i < head + head_size; ++i) squares += difference(i) * difference(i);
    if (squares < 1e-6) continue;
    for (size_t i = head; i < head + head_size; ++i) queries.values[i] = static_cast<float>(difference(i) / squares);
  }
  return queries;
}

// Rows of `source` in a scrambled order. With `turned`, their columns are rotated too, so that no two pages are alike
// even on average.
Matrix made_up_history(const Matrix& source, bool turned) {
  Matrix history = Matrix::zeros(kHistory, source.columns);
  for (uint32_t position = 0; position < kHistory; ++position) {
    const std::span<const float> row = source.row(((position * 2654435761U) >> 16) % source.rows());
    const auto turn = static_cast<ptrdiff_t>(turned ? position / 16 % row.size() : 0);
    std::ranges::rotate_copy(row, row.begin() + turn, history.row(position).begin());
  }
  return history;
}

}  // namespace

std::vector<Block> blocks_of(const Graph& graph, Block pass) {
  const std::span<const sfp_op> ops = graph.ops();
  std::vector<sfp_id> last_readers(ops.size());
  for (sfp_id id = 0; id < ops.size(); ++id) {
    for (const sfp_id input : ops[id].inputs) {
      if (input != SFP_NONE) last_readers[input] = id;
    }
  }
  std::vector<Block> blocks;
  sfp_id first = pass.first;
  sfp_id needed_until = 0;  // By any op before this one.
  for (sfp_id id = pass.first; id <= pass.last; ++id) {
    const sfp_op_kind kind = ops[id].kind;
    const bool is_norm = kind == SFP_OP_RMS_NORM || kind == SFP_OP_LAYER_NORM;
    const bool leads_on = (is_norm && ops[id].inputs[1] == SFP_NONE) || kind == SFP_OP_GAIN || kind == SFP_OP_INPUT;
    if (id == pass.last || (needed_until <= id && !leads_on)) {
      blocks.push_back({std::exchange(first, id + 1), id});
    }
    needed_until = std::max(needed_until, last_readers[id]);
  }
  return blocks;
}

Trial Trials::of_op(sfp_id op) const {
  std::vector<sfp_id> ops = {op};
  if (model_.op({op}).kind == SFP_OP_ATTENTION) ops.insert(ops.begin(), model_.writer_for({op}).index);
  return {.label = label_for(op), .job = job_for(ops, kOpPages)};
}

Trial Trials::of_block(Block block) const {
  Trial trial{.label = label_for(block.last, ".fused"), .job = job_for(ops_of(block), kBlockPages)};
  trial.label.scope = "block";
  trial.label.weights.clear();
  return trial;
}

Trial Trials::of_pass(Block pass) const {
  Trial trial = of_block(pass);
  trial.label.name = pass.last + 1 == model_.ops().size() ? "logits" : "encoder";
  trial.label.scope = "model";
  return trial;
}

Probe Trials::of_stored_values(sfp_id write) const {
  const Matrix& keys = input_of(write, 0);
  Probe made = probe(write, Matrix::zeros(keys.rows(), keys.columns), {.window = 1}, kValuePages);
  made.trial.label = label_for(write, ".values");
  return made;
}

Probe Trials::of_stored_keys(sfp_id write) const {
  const uint32_t head_size = model_.view().cache_layers[model_.op({write}).layer].head_size;
  Probe made = probe(write, telling_queries(input_of(write, 0), head_size), {.window = 2}, kKeyPages);
  made.trial.label = label_for(write, ".keys");
  return made;
}

Probe Trials::of_deep_attention(sfp_id attention) const {
  const sfp_op& op = model_.op({attention});
  const sfp_id write = model_.writer_for({attention}).index;
  Matrix keys = made_up_history(input_of(write, 0), false);
  Matrix values = made_up_history(input_of(write, 1), true);
  if (op.over_frames != 0) return of_many_frames(attention, std::move(keys), std::move(values));

  Probe made = probe(write, input_of(attention, 0), {op.scale, op.window, op.cap}, kDeepPages);
  made.trial.label = label_for(attention, ".deep");
  made.trial.job.batches = steps_.batches(kDeepPages, kHistory);
  Job& history = made.trial.history.emplace(writing(write, keys, values));
  for (uint32_t first = 0; first < kHistory; first += kMaxTokens) {
    history.batches.push_back(
        batch_of(std::vector<int32_t>(std::min(kMaxTokens, kHistory - first)), kDeepPages, first));
  }
  keys.append(input_of(write, 0).values);
  values.append(input_of(write, 1).values);
  made.keys = Estimate::exact(std::move(keys));
  made.values = Estimate::exact(std::move(values));
  return made;
}

// The queries count as tokens even where they are frames, since they are fewer than the keys.
Probe Trials::of_many_frames(sfp_id attention, Matrix keys, Matrix values) const {
  const Matrix& queries = input_of(attention, 0);
  Job job = writing(model_.writer_for({attention}).index, keys, values);
  const ValueId input = job.graph.input("queries", static_cast<uint32_t>(queries.columns));
  job.result = job.graph.attention_over_frames("attention", input, 0, model_.op({attention}).scale);
  job.graph.keep(job.result);
  job.inputs.push_back(queries);
  job.batches = Steps{steps_.tokens}.batches(kBlockPages);
  add_frames(job.batches, kDeepPages, kHistory);
  return {Trial{.label = label_for(attention, ".deep"), .job = std::move(job)}, Estimate::exact(queries),
          Estimate::exact(std::move(keys)), Estimate::exact(std::move(values))};
}

Job Trials::job_for(const std::vector<sfp_id>& ops, uint32_t first_page) const {
  Job job{.batches = steps_.batches(first_page)};
  Subgraph part(model_);
  std::map<sfp_id, ValueId> copies = {{SFP_NONE, {}}};
  for (const sfp_id id : ops) {
    const sfp_op& op = model_.op({id});
    if (op.kind == SFP_OP_INPUT) continue;
    for (const sfp_id input : op.inputs) {
      if (copies.contains(input)) continue;
      copies[input] = part.input_like({input});
      job.inputs.push_back(known_.at(input).values);
    }
    job.result = part.copy({id}, copies[op.inputs[0]], copies[op.inputs[1]]);
    copies[id] = job.result;
  }
  job.graph = std::move(part.graph());
  job.graph.keep(job.result);
  return job;
}

Label Trials::label_for(sfp_id id, const char* suffix) const {
  const sfp_op& op = model_.op({id});
  const Format type = op.kind == SFP_OP_KV_WRITE ? Format{model_.view().cache_layers[op.layer].format} : Format::kF32;
  return {.name = formatted("{}{}", op.name, suffix),
          .scope = "op",
          .op = kind_name(op.kind),
          .type = std::string(info(type).name),
          .weights =
              std::string(op.weights[0] != SFP_NONE ? info(Format{model_.weights()[op.weights[0]].format}).name : ""),
          .layer = layer_of(model_.ops(), id)};
}

const Matrix& Trials::input_of(sfp_id op, size_t index) const {
  return known_.at(model_.op({op}).inputs[index]).values;
}

Job Trials::writing(sfp_id write, Matrix keys, Matrix values) const {
  const sfp_op& op = model_.op({write});
  Subgraph part(model_);
  const ValueId key_input = part.input_like({op.inputs[0]});
  const ValueId value_input = part.input_like({op.inputs[1]});
  part.copy({write}, key_input, value_input);
  // Or a later result could take their place in memory, and hold the values though nothing wrote it.
  part.graph().keep(value_input);
  return {.graph = std::move(part.graph()), .inputs = {std::move(keys), std::move(values)}};
}

Probe Trials::probe(sfp_id write, Matrix queries, Scoring scoring, uint32_t first_page) const {
  const Matrix& keys = input_of(write, 0);
  const Matrix& values = input_of(write, 1);
  Job job = writing(write, keys, values);
  const ValueId input = job.graph.input("queries", static_cast<uint32_t>(queries.columns));
  job.result = job.graph.attention("attention", input, 0, scoring.scale, scoring.window, scoring.cap);
  job.graph.keep(job.result);
  job.inputs.push_back(queries);
  job.batches = steps_.batches(first_page);
  return {Trial{.label = Label(), .job = std::move(job)}, Estimate::exact(std::move(queries)), Estimate::exact(keys),
          Estimate::exact(values)};
}

}  // namespace surefoot::verification
